/* Columns of X'X in every view, computed when first needed and kept in a cache of fixed size. */
#ifndef SEL_GRAM_H
#define SEL_GRAM_H

#include "columns.h"
#include "memo.h"
#include "vectors.h"

typedef void sel_dsyrk(char *uplo, char *trans, int *n, int *k, double *alpha, double *a, int *lda,
                       double *beta, double *c, int *ldc);

typedef struct {
    sel_context *context;
    const sel_design *design;
    double *storage; /* the caller's: `capacity` slots of sel_gram_slot_size doubles */
    int capacity, next;
    bool complete;
    size_t view_keys;     /* the step between views' keys; 0 where a slot holds every view */
    double **slot;        /* by key, or NULL */
    size_t *owner;        /* by slot: its key, plus 1 */
    uint8_t *pinned;      /* by slot */
    double *held_out;     /* by row: scratch for views that are not stored */
    sel_memo memo;        /* for what follows from X'X alone, in memory that the slots leave over */
    double *spread;       /* by column: scratch */
    sel_columns *columns; /* NULL until a factor works by rows */
} sel_gram;

enum { SEL_GRAM_CHUNK = 32 }; /* columns that are in use at once */

/* The columns of a very wide design, and the numbers that a cache of the usual size holds. */
enum { SEL_VERY_WIDE = 8192, SEL_USUAL_CACHE = 1 << 26 };

/* Usually one pass over X gives a column in every view. On a very wide design that would fill
 * memory with views in which the column never enters, so each is computed and kept on its own.
 * Likewise where folds hold each row out r times, unless the cache has room for all of X'X: a
 * column in every view then takes r passes, which is too much to pay again after each eviction. */
static inline bool sel_gram_by_view(const sel_design *d)
{
    bool repeated = (size_t)d->held_out_start[d->views] >= 2 * d->rows;
    bool overflows = d->columns * d->length > SEL_USUAL_CACHE / (size_t)d->stored_views;
    bool very_wide = d->columns > SEL_VERY_WIDE && d->columns > d->rows;
    return d->stored_views > 1 && (very_wide || (repeated && overflows));
}

static inline size_t sel_gram_slot_size(const sel_design *d)
{
    return sel_gram_by_view(d) ? d->length : (size_t)d->stored_views * d->length;
}

static inline double **sel_gram_slot(const sel_gram *gram, int view, int column)
{
    return gram->slot + (size_t)view * gram->view_keys + (size_t)column;
}

/* A column in a stored view. It lasts until another is loaded. */
const double *sel_gram_column(sel_gram *gram, int view, int column);

/* The slots that fit in `bytes`, but no fewer than the cache needs to work. */
int sel_gram_capacity(const sel_design *design, size_t bytes);

/* Compute every column at once, for storage with a slot for each. Not for a cache by view. */
sel_status sel_gram_fill(sel_context *context, const sel_design *design, sel_dsyrk *dsyrk,
                         double *storage);

/* Storage from sel_gram_fill is `complete`. It is only read, so threads may share it. */
void sel_gram_init(sel_gram *gram, sel_context *context, const sel_design *design, double *storage,
                   int capacity, bool complete);

/* Compute those of at most SEL_GRAM_CHUNK columns that are missing, in few passes over X. */
void sel_gram_load(sel_gram *gram, int view, const int *columns, int count);

/* Load `column`, and with it the missing columns of greatest |value| / width in the field, which
 * are likely to be wanted soon and cost little in the same pass. */
void sel_gram_anticipate(sel_gram *gram, int view, int column, const sel_field *field,
                         const sel_probe *probe);

/* Hint that a column is about to be read. */
void sel_gram_prefetch(const sel_gram *gram, int view, int column);

/* out = X'X[:, columns] weights in the view. For `then` and the result, see `combine`. */
double sel_gram_combine(sel_gram *gram, int view, const int *columns, const double *weights,
                        int count, double *out, const sel_rank_one *then);

/* The same with no `then`, where a term's own entries are not wanted. They are set to 0. */
void sel_gram_combine_outside(sel_gram *gram, int view, const int *columns, const double *weights,
                              int count, double *out, int term);

/* The same for a stored view, where only the entries of the columns with a negative `position` are
 * wanted. The others are set to 0. This is the quicker if those columns are the fewer. */
void sel_gram_combine_others(sel_gram *gram, int view, const int *position, const double *weights,
                             double *out);

/* out[b][j] = x_j'x_c on all rows, for at most SEL_PANEL columns c = columns[b] and every j below
 * `reach`, a multiple of SEL_PAD. They come from the rows and take no slots: for columns that are
 * wanted only once. */
void sel_gram_in_passing(sel_gram *gram, const int *columns, int count, size_t reach,
                         double *const *out);

/* The products of `column` with `columns` in the view and, in a fold, on its held-out rows. */
void sel_gram_entries(sel_gram *gram, int view, int column, const int *columns, int count,
                      double *training, double *held_out);

#endif
