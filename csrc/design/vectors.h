/* Vectors over the rows, with their products with the design in each view. */
#ifndef SEL_VECTORS_H
#define SEL_VECTORS_H

#include "design.h"

typedef struct {
    const double *data;
    const double *cross; /* X'v in each stored view */
    const double *shift; /* by view from 1, as for a column */
} sel_vector;

/* Vectors one after another, each a block of sel_vector_size numbers: cross, data and shift. */
typedef SEL_LIST(double) sel_bundle;

static inline size_t sel_cross_size(const sel_design *d)
{
    return (size_t)d->stored_views * d->length;
}

static inline size_t sel_vector_size(const sel_design *d)
{
    return sel_cross_size(d) + sel_padded(d->rows + (size_t)d->views - 1);
}

static inline sel_vector sel_vector_in(const sel_design *d, const double *block)
{
    const double *data = block + sel_cross_size(d);
    return (sel_vector){data, block, data + d->rows};
}

static inline double *sel_bundle_block(const sel_design *d, const sel_bundle *bundle, size_t index)
{
    return bundle->at + index * sel_vector_size(d);
}

static inline double *sel_bundle_data(const sel_design *d, const sel_bundle *bundle, size_t index)
{
    return sel_bundle_block(d, bundle, index) + sel_cross_size(d);
}

static inline sel_vector sel_bundle_at(const sel_design *d, const sel_bundle *bundle, size_t index)
{
    return sel_vector_in(d, sel_bundle_block(d, bundle, index));
}

/* Vector b is values[i * step + offset[b]], and its shift in fold f is shift[b][f * shift_step]. */
typedef struct {
    const double *values, *shift[SEL_BUNDLE];
    size_t step, shift_step, offset[SEL_BUNDLE];
    int count;
    double *cross[SEL_BUNDLE];
} sel_vectors;

/* Write each vector's `cross`: X'v in every stored view, or in one view. */
void sel_products(sel_context *context, const sel_design *design, const sel_vectors *vectors);
void sel_view_products(sel_context *context, const sel_design *design, int view,
                       const sel_vectors *vectors);

/* The first view whose own rows need a pass. Folds that cover the rows give view 0 for nothing. */
static inline int sel_first_summed(const sel_design *d)
{
    return d->stored_views > 1 && d->covering;
}

/* Turn products on each view's own rows, from sel_first_summed on, into the views' products. */
void sel_complete_views(const sel_design *design, const double *shift, size_t shift_step,
                        double *cross);

/* X'v in a view that is not stored, from the total and v, of which only the held-out rows are
 * read. Such a view has no pool of its own. */
void sel_leave_out(const sel_design *design, int view, const double *v, double shift,
                   const double *total, double *out);

/* Make room for `count` vectors, and return where to write the first one's data. */
double *sel_bundle_open(sel_context *context, const sel_design *design, sel_bundle *bundle,
                        size_t count);

/* Find a written vector's shifts. Its products are left to the caller. */
void sel_bundle_shift(const sel_design *design, sel_bundle *bundle, size_t index);

/* Complete some of the vectors written. SEL_BUNDLE of them share a pass over X. */
void sel_bundle_close(sel_context *context, const sel_design *design, sel_bundle *bundle,
                      size_t first, size_t count);

#endif
