/* Columns of X'X in every view, computed when first needed and kept in a cache of fixed size. */
#ifndef SEL_GRAM_H
#define SEL_GRAM_H

#include "vectors.h"

typedef void sel_dsyrk(char *uplo, char *trans, int *n, int *k, double *alpha, double *a, int *lda,
                       double *beta, double *c, int *ldc);

typedef struct {
    sel_context *context;
    const sel_design *design;
    double *storage; /* the caller's: `capacity` slots of sel_gram_slot_size doubles */
    int capacity, next, resident;
    double **column; /* by column: its slot, or NULL */
    int *owner;      /* by slot: its column, plus 1 */
    uint8_t *pinned; /* by slot */
    double *held_out;
} sel_gram;

enum { SEL_GRAM_CHUNK = 32 }; /* columns that are in use at once */

static inline size_t sel_gram_slot_size(const sel_design *d)
{
    return (size_t)d->stored_views * d->length;
}

/* The slots that fit in `bytes`, but no fewer than the cache needs to work. */
int sel_gram_capacity(const sel_design *design, size_t bytes);

/* Compute every column at once, for storage with a slot for each. */
sel_status sel_gram_fill(sel_context *context, const sel_design *design, sel_dsyrk *dsyrk,
                         double *storage);

/* Storage from sel_gram_fill is `complete`. It is only read, so threads may share it. */
void sel_gram_init(sel_gram *gram, sel_context *context, const sel_design *design, double *storage,
                   int capacity, bool complete);

/* Compute those of at most SEL_GRAM_CHUNK columns that are missing, in few passes over X. */
void sel_gram_load(sel_gram *gram, const int *columns, int count);

/* Load `column`, and with it the missing columns of greatest |value| / width in the field, which
 * are likely to be wanted soon and cost little in the same pass. */
void sel_gram_anticipate(sel_gram *gram, int column, const sel_field *field,
                         const sel_probe *probe);

/* out = X'X[:, columns] weights in the view. */
void sel_gram_combine(sel_gram *gram, int view, const int *columns, const double *weights,
                      int count, double *out);

/* The products of `column` with `columns` in the view and, in a fold, on its held-out rows. */
void sel_gram_entries(sel_gram *gram, int view, int column, const int *columns, int count,
                      double *training, double *held_out);

#endif
