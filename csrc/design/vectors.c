#include "vectors.h"

#include <math.h>
#include <string.h>

/* Between polls for an interrupt, a pass takes CHUNK_ROWS rows for each time that a row fits in
 * CHUNK_WIDTH entries, and once more. */
enum { CHUNK_ROWS = 64, CHUNK_WIDTH = 500000 };

/* Training rows that are listed for one call of the kernel. */
enum { LISTED_ROWS = 256 };

/* View 0 is X'v = sum_f X_f'v_f, over folds that cover the rows. View f is X'v - X_f'v_f - s_v s_X
 * over the rows that it and its pool hold out, where the product of the shifts centres both on the
 * training means. A pool comes after its fold, so it is still X_f'v_f when the fold reads it. */
void sel_complete_views(const sel_design *d, const double *shift, size_t shift_step, double *cross)
{
    if (d->stored_views == 1) return;
    for (int view = 2; view <= d->covering; view++)
        d->kernels->add_multiple(cross, view == 2 ? cross + d->length : cross, 1,
                                 cross + (size_t)view * d->length, d->length);
    for (int view = 1; view < d->views; view++) {
        size_t pool = (size_t)sel_pool(d, view);
        double *own = cross + (size_t)view * d->length;
        const double *vectors[] = {cross, own, sel_fold_shift(d, view), cross + pool * d->length};
        double weights[] = {1, -1, -sel_shift_in(shift, shift_step, view), -1};
        d->kernels->combine(own, vectors, weights, pool ? 4 : 3, d->length, false, NULL);
    }
}

/* Add the products on some rows at an offset in each `cross`. */
static void add_products(sel_context *context, const sel_design *d, const sel_vectors *v,
                         sel_rows rows, size_t offset)
{
    double *out[SEL_BUNDLE];
    for (int b = 0; b < v->count; b++) out[b] = v->cross[b] + offset;
    /* A few milliseconds at a time, in multiples of the kernel's own blocks. */
    size_t chunk = CHUNK_ROWS * (1 + CHUNK_WIDTH / d->length);
    for (size_t done = 0; done < rows.count; done += chunk) {
        sel_rows part = sel_some_rows(rows, done, chunk);
        size_t origin = part.list ? 0 : part.first;
        d->kernels->products(sel_row(d, origin), d->stride, part.list, part.count, d->length,
                             v->values + origin * v->step, v->step, v->offset, v->count, out);
        sel_spend(context, part.count * d->length * (size_t)v->count);
    }
}

/* A row is read once for each view that holds it out, or for view 0 if only that is stored. */
void sel_products(sel_context *context, const sel_design *d, const sel_vectors *v)
{
    for (int view = sel_first_summed(d); view < d->stored_views; view++) {
        size_t offset = (size_t)view * d->length;
        for (int b = 0; b < v->count; b++)
            memset(v->cross[b] + offset, 0, d->length * sizeof(double));
        add_products(context, d, v, sel_own_rows(d, view), offset);
    }
    for (int b = 0; b < v->count; b++)
        sel_complete_views(d, v->shift[b], v->shift_step, v->cross[b]);
}

/* The training rows' products, less s_v s_X. Runs may be short, so they are joined in lists. */
void sel_view_products(sel_context *context, const sel_design *d, int view, const sel_vectors *v)
{
    int64_t list[LISTED_ROWS];
    sel_rows listed = {list, 0, 0};
    for (int b = 0; b < v->count; b++) memset(v->cross[b], 0, d->length * sizeof(double));
    for (sel_rows run = {0}; (run = sel_training_run(d, view, run.first + run.count)).count;)
        for (size_t k = 0; k < run.count; k++) {
            list[listed.count++] = (int64_t)(run.first + k);
            if (listed.count < LISTED_ROWS) continue;
            add_products(context, d, v, listed, 0);
            listed.count = 0;
        }
    add_products(context, d, v, listed, 0);
    for (int b = 0; b < v->count && view; b++)
        d->kernels->add_multiple(v->cross[b], v->cross[b],
                                 -sel_shift_in(v->shift[b], v->shift_step, view),
                                 sel_fold_shift(d, view), d->length);
}

/* X'v - s_v s_X - sum_i v_i X[i, :], over the fold's rows i. */
void sel_leave_out(const sel_design *d, int view, const double *v, double shift,
                   const double *total, double *out)
{
    sel_rows own = sel_own_rows(d, view);
    d->kernels->add_multiple(out, total, -shift, sel_fold_shift(d, view), d->length);
    for (size_t k = 0; k < own.count; k++) {
        size_t i = sel_row_at(own, k);
        d->kernels->add_multiple(out, out, -v[i], sel_row(d, i), d->length);
    }
}

double *sel_bundle_open(sel_context *context, const sel_design *d, sel_bundle *bundle, size_t count)
{
    SEL_RESERVE(context, bundle, count * sel_vector_size(d));
    return sel_bundle_data(d, bundle, 0);
}

/* s_v = (the product with the intercept's column, on the rows left out) / sqrt(training weight).
 * With an intercept, v must be centred on all rows. */
void sel_bundle_shift(const sel_design *d, sel_bundle *bundle, size_t index)
{
    double *data = sel_bundle_data(d, bundle, index), *shift = data + d->rows;
    for (int view = 1; view < d->views; view++) {
        sel_rows own = sel_own_rows(d, view);
        double sum = 0;
        for (size_t k = 0; k < own.count && d->intercept; k++)
            sum += sel_root(d, sel_row_at(own, k)) * data[sel_row_at(own, k)];
        shift[view - 1] = sum;
    }
    for (int view = 1; view < d->views; view++)
        shift[view - 1] = (shift[view - 1] + sel_shift_in(shift, 1, sel_pool(d, view))) /
                          sqrt(sel_training_weight(d, view));
}

void sel_bundle_close(sel_context *context, const sel_design *d, sel_bundle *bundle, size_t first,
                      size_t count)
{
    for (size_t end = first + count; first < end;) {
        sel_vectors v = {.values = bundle->at, .step = 1, .shift_step = 1};
        for (; v.count < SEL_BUNDLE && first < end; v.count++, first++) {
            double *data = sel_bundle_data(d, bundle, first);
            sel_bundle_shift(d, bundle, first);
            v.offset[v.count] = (size_t)(data - bundle->at);
            v.cross[v.count] = sel_bundle_block(d, bundle, first);
            v.shift[v.count] = data + d->rows;
        }
        sel_products(context, d, &v);
    }
}
