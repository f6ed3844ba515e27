/* Columns of X, each copied into a run of its own when it is first needed. With a few of them at
 * hand, their products with a vector over the rows take no pass over X, and no column of X'X. */
#ifndef SEL_COLUMNS_H
#define SEL_COLUMNS_H

#include "design.h"

typedef struct {
    sel_context *context;
    const sel_design *design;
    size_t height;   /* of a vector over the rows, with its padding */
    double *storage; /* in order of first use, so that only those in use take memory */
    size_t count;
    const double **copy; /* by column, or NULL */
    int view;            /* that `training` is for */
    double *training;    /* by row: 1 if the view trains on it, and else 0 */
    double *masked;
    SEL_LIST(const double *) listed;
    /* Every column, and then one more vector, rounded to 16 bits. */
    size_t rounded_height;
    int16_t *rounded;
} sel_columns;

sel_columns *sel_columns_open(sel_context *context, const sel_design *design);

/* out = v on the view's training rows, and 0 on the others. They may be the same. */
void sel_keep_training(sel_columns *columns, int view, const double *v, double *out);

/* out[b][k] = x_c'v[b] on all rows, for c = list[k] as the kernel `dots` does. */
void sel_columns_dot(sel_columns *columns, const int *list, size_t count, double *const *v,
                     int vectors, double *const *out);

/* x_c'v = unit * out[k] for c = list[k], but for at most `error`. */
typedef struct {
    double unit, error;
} sel_rounding;

/* The same for one vector, roughly, from a quarter of the memory. */
sel_rounding sel_columns_rough_dot(sel_columns *columns, const int *list, size_t count,
                                   const double *v, int32_t *out);

/* The products of `column` with those listed, in the view. */
void sel_columns_entries(sel_columns *columns, int view, int column, const int *list, int count,
                         double *out);

/* out = X[:, list] weights on all rows, centred on the view's training means. For `then`, see
 * `combine`. */
void sel_columns_combine(sel_columns *columns, int view, const int *list, const double *weights,
                         int count, double *out, const sel_rank_one *then);

/* out = v on all rows, centred on the view's training means, given its shift there. */
void sel_centre_in_view(const sel_columns *columns, int view, const double *v, double shift,
                        double *out);

#endif
