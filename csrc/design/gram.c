#include "gram.h"

#include <limits.h>
#include <math.h>
#include <string.h>

/* One call of BLAS takes about CALL_WORK multiplications, within these bounds on its rows. */
enum { CALL_WORK = 2000000000, FEWEST_ROWS = 256, MOST_ROWS = 4096 };

/* In doubles: an X that the nearest caches hold, a column short enough to prefetch whole, and a
 * cache line. */
enum { CACHED_SIZE = 100000, PREFETCHED_LENGTH = 512, LINE = 8 };

/* The memo has what the slots leave of this, which is within the cap on the slots alone. */
enum { MEMO_BYTES = 192 << 20 };

int sel_gram_capacity(const sel_design *d, size_t bytes)
{
    size_t slots = bytes / (sel_gram_slot_size(d) * sizeof(double));
    /* No more slots than there are columns to keep, and otherwise enough for the columns that
     * one sum uses at once. */
    size_t keys = sel_gram_by_view(d) ? d->columns * (size_t)d->stored_views : d->columns;
    return (int)sel_fewer(keys, slots < SEL_GRAM_CHUNK ? SEL_GRAM_CHUNK : slots);
}

/* BLAS takes 32-bit sizes. */
static int narrow(sel_context *context, size_t size)
{
    if (size > INT_MAX) sel_fail(context, SEL_NO_MEMORY);
    return (int)size;
}

/* The rows side by side, as BLAS needs them: in x itself if they are a run, or else copied. */
static double *adjacent_rows(const sel_design *d, sel_rows rows, double *copy)
{
    if (!rows.list) return d->x + rows.first * d->stride;
    for (size_t k = 0; k < rows.count; k++)
        memcpy(copy + k * d->stride, sel_row(d, sel_row_at(rows, k)), d->columns * sizeof *copy);
    return copy;
}

/* X'X on some rows, with column j in slot j. BLAS reads the row-major X as X', so its upper
 * triangle is our lower one, and the rest follows by symmetry. */
static void fill_view(sel_context *context, const sel_design *d, sel_dsyrk *dsyrk, sel_rows own,
                      double *out)
{
    size_t slot = sel_gram_slot_size(d), square = d->columns * d->columns;
    size_t chunk =
        sel_fewer(MOST_ROWS, FEWEST_ROWS + CALL_WORK / square); /* short enough to interrupt */
    int order = narrow(context, d->columns), lda = narrow(context, d->stride);
    int ldc = narrow(context, slot);
    double one = 1;
    size_t copied = own.list ? sel_fewer(chunk, own.count) : 0;
    double *copy = sel_resize(context, NULL, copied * d->stride, sizeof *copy);
    for (size_t i = 0; i < own.count; i += chunk) {
        sel_rows part = sel_some_rows(own, i, chunk);
        int rows = narrow(context, part.count);
        /* BLAS's beta: the first chunk overwrites the storage, and the rest add to it. */
        double previous = i > 0;
        /* out += X[i : i + rows].T @ X[i : i + rows], one triangle */
        dsyrk("U", "N", &order, &rows, &one, adjacent_rows(d, part, copy), &lda, &previous, out,
              &ldc);
        sel_spend(context, (size_t)rows * square);
    }
    sel_free(context, copy);
    for (size_t j = 0; j < d->columns; j++)
        for (size_t k = j + 1; k < d->length; k++)
            out[j * slot + k] = k < d->columns ? out[k * slot + j] : 0;
}

/* Where the folds partition the rows, one pass over X gives every view. */
static void fill(sel_context *context, const sel_design *d, sel_dsyrk *dsyrk, double *storage)
{
    for (int view = sel_first_summed(d); view < d->stored_views; view++)
        fill_view(context, d, dsyrk, sel_own_rows(d, view), storage + (size_t)view * d->length);
    for (size_t j = 0; j < d->columns; j++)
        sel_complete_views(d, d->shift + j, d->length, storage + j * sel_gram_slot_size(d));
}

sel_status sel_gram_fill(sel_context *context, const sel_design *design, sel_dsyrk *dsyrk,
                         double *storage)
{
    if (SEL_CATCH(context)) return context->status;
    fill(context, design, dsyrk, storage);
    return SEL_OK;
}

void sel_gram_init(sel_gram *gram, sel_context *context, const sel_design *d, double *storage,
                   int capacity, bool complete)
{
    *gram = (sel_gram){.context = context,
                       .design = d,
                       .storage = storage,
                       .capacity = capacity,
                       .complete = complete,
                       .view_keys = sel_gram_by_view(d) ? d->columns : 0};
    size_t taken = sel_fewer((size_t)capacity * sel_gram_slot_size(d) * sizeof(double), MEMO_BYTES);
    gram->memo = (sel_memo){.context = context, .room = MEMO_BYTES - taken};
    gram->slot = SEL_NEW(context, double *, d->columns + (size_t)(d->views - 1) * gram->view_keys);
    gram->owner = SEL_NEW(context, size_t, (size_t)capacity);
    gram->pinned = SEL_NEW(context, uint8_t, (size_t)capacity);
    if (d->views > d->stored_views) gram->held_out = SEL_NEW(context, double, d->rows);
    for (size_t j = 0; complete && j < d->columns; j++)
        gram->slot[j] = storage + j * sel_gram_slot_size(d);
}

/* The oldest slot that is not pinned, emptied. It is pinned in turn, so that one load never
 * evicts its own columns. */
static int free_slot(sel_gram *gram)
{
    int slot;
    do {
        slot = gram->next;
        gram->next = (slot + 1) % gram->capacity;
    } while (gram->pinned[slot]);
    if (gram->owner[slot]) gram->slot[gram->owner[slot] - 1] = NULL;
    gram->owner[slot] = 0;
    gram->pinned[slot] = true;
    return slot;
}

/* X'x for up to SEL_BUNDLE columns x of X itself, in one pass. */
static void compute(sel_gram *gram, int view, const int *columns, int count)
{
    const sel_design *d = gram->design;
    sel_vectors vectors = {
        .values = d->x, .step = d->stride, .shift_step = d->length, .count = count};
    int slots[SEL_BUNDLE];
    for (int b = 0; b < count; b++) {
        slots[b] = free_slot(gram);
        vectors.cross[b] = gram->storage + (size_t)slots[b] * sel_gram_slot_size(d);
        vectors.offset[b] = (size_t)columns[b];
        vectors.shift[b] = d->shift + columns[b];
    }
    if (gram->view_keys) sel_view_products(gram->context, d, view, &vectors);
    else sel_products(gram->context, d, &vectors);
    /* Only now, so that an interrupt leaves no half-made column behind. */
    for (int b = 0; b < count; b++) {
        double **slot = sel_gram_slot(gram, view, columns[b]);
        *slot = vectors.cross[b];
        gram->owner[slots[b]] = (size_t)(slot - gram->slot) + 1;
    }
}

void sel_gram_load(sel_gram *gram, int view, const int *columns, int count)
{
    double *const *slot = sel_gram_slot(gram, view, 0);
    int missing[SEL_GRAM_CHUNK], total = 0;
    for (int k = 0; k < count; k++)
        if (!slot[columns[k]]) missing[total++] = columns[k];
    if (!total) return;

    /* The wanted columns that are already here must outlast the loading of the others. */
    memset(gram->pinned, 0, (size_t)gram->capacity);
    for (int k = 0; k < count; k++)
        if (slot[columns[k]])
            gram->pinned[(size_t)(slot[columns[k]] - gram->storage) /
                         sel_gram_slot_size(gram->design)] = true;
    for (int k = 0; k < total; k += SEL_BUNDLE)
        compute(gram, view, missing + k, total - k < SEL_BUNDLE ? total - k : SEL_BUNDLE);
}

/* Once X is too large for the nearest caches, a pass costs little more for several columns. */
static int columns_per_pass(const sel_design *d)
{
    return d->x_size < CACHED_SIZE ? 2 : SEL_BUNDLE;
}

void sel_gram_anticipate(sel_gram *gram, int view, int column, const sel_field *field,
                         const sel_probe *probe)
{
    const sel_design *d = gram->design;
    double *const *slot = sel_gram_slot(gram, view, 0);
    int wanted = columns_per_pass(d), count = 1, best[SEL_BUNDLE + 1] = {column};
    double score[SEL_BUNDLE + 1] = {INFINITY};
    /* `best` is sorted by score, behind the column asked for. Once it is full, its last score is
     * the bound that a rival must pass. */
    sel_probe cutoff = *probe;
    cutoff.bound = 0;
    for (size_t j = 0; (j = d->kernels->next_suspect(field, &cutoff, 1, 0, j)) < d->columns; j++) {
        if (slot[j] || j == (size_t)column) continue;
        double value = fabs(sel_value_at(field, probe, j)) / sqrt(field->width2[j]);
        int k = count;
        for (; score[k - 1] < value; k--) {
            score[k] = score[k - 1];
            best[k] = best[k - 1];
        }
        score[k] = value;
        best[k] = (int)j;
        if (count < wanted) count++;
        if (count == wanted) cutoff.bound = score[count - 1];
    }
    sel_gram_load(gram, view, best, count);
}

/* Where in a slot the view's column is, or the total from which it follows. */
static size_t view_offset(const sel_gram *gram, int view)
{
    return gram->view_keys || view >= gram->design->stored_views
               ? 0
               : (size_t)view * gram->design->length;
}

const double *sel_gram_column(sel_gram *gram, int view, int column)
{
    if (!*sel_gram_slot(gram, view, column)) sel_gram_load(gram, view, &column, 1);
    return *sel_gram_slot(gram, view, column) + view_offset(gram, view);
}

void sel_gram_prefetch(const sel_gram *gram, int view, int column)
{
    const double *slot = *sel_gram_slot(gram, view, column);
    if (!slot || gram->design->length > PREFETCHED_LENGTH) return;
    for (size_t j = 0; j < gram->design->length; j += LINE)
        __builtin_prefetch(slot + view_offset(gram, view) + j);
}

/* Entries `from` to `to` - 1 of the sum, as it is stored. It goes SEL_GRAM_CHUNK columns at a time,
 * so a model may have more columns than the cache has slots. `then` needs the finished sum. */
static inline double sum_stored(sel_gram *gram, int view, const int *columns, const double *weights,
                                int count, double *out, size_t from, size_t to,
                                const sel_rank_one *then)
{
    double *const *slot = sel_gram_slot(gram, view, 0);
    size_t offset = view_offset(gram, view) + from;
    sel_spend(gram->context, (size_t)(count + 8) * (to - from));
    for (int first = 0;; first += SEL_GRAM_CHUNK) {
        int size = count - first < SEL_GRAM_CHUNK ? count - first : SEL_GRAM_CHUNK;
        const double *vectors[SEL_GRAM_CHUNK];
        for (int k = 0; k < size; k++) {
            if (!slot[columns[first + k]]) sel_gram_load(gram, view, columns + first, size);
            vectors[k] = slot[columns[first + k]] + offset;
        }
        bool done = first + size == count;
        double least = gram->design->kernels->combine(out + from, vectors, weights + first, size,
                                                      to - from, first > 0, done ? then : NULL);
        if (done) return least;
    }
}

/* For v = X[:, columns] weights, `out` is X'v on all rows. Take the fold's rows and the shifts off
 * it, for a view that is not stored. */
static void take_fold_off(sel_gram *gram, int view, const int *columns, const double *weights,
                          int count, double *out)
{
    const sel_design *d = gram->design;
    double shift = 0;
    for (int k = 0; k < count; k++) shift += weights[k] * sel_fold_shift(d, view)[columns[k]];
    sel_rows own = sel_own_rows(d, view);
    for (size_t k = 0; k < own.count; k++)
        gram->held_out[sel_row_at(own, k)] =
            sel_row_dot(d, sel_row_at(own, k), columns, weights, count);
    sel_leave_out(d, view, gram->held_out, shift, out, out);
}

double sel_gram_combine(sel_gram *gram, int view, const int *columns, const double *weights,
                        int count, double *out, const sel_rank_one *then)
{
    const sel_design *d = gram->design;
    bool stored = view < d->stored_views;
    double least =
        sum_stored(gram, view, columns, weights, count, out, 0, d->length, stored ? then : NULL);
    if (stored) return least;
    take_fold_off(gram, view, columns, weights, count, out);
    return d->kernels->combine(out, NULL, NULL, 0, d->length, true, then);
}

void sel_gram_combine_outside(sel_gram *gram, int view, const int *columns, const double *weights,
                              int count, double *out, int term)
{
    const sel_design *d = gram->design;
    size_t start = (size_t)d->term_start[term], stop = (size_t)d->term_start[term + 1];
    sum_stored(gram, view, columns, weights, count, out, 0, sel_padded(start), NULL);
    sum_stored(gram, view, columns, weights, count, out, stop / SEL_PAD * SEL_PAD, d->length, NULL);
    if (view >= d->stored_views) take_fold_off(gram, view, columns, weights, count, out);
    memset(out + start, 0, (stop - start) * sizeof *out);
}

/* By symmetry, entry j is column j of X'X times the weights. */
void sel_gram_combine_others(sel_gram *gram, int view, const int *position, const double *weights,
                             double *out)
{
    const sel_design *d = gram->design;
    if (!gram->spread) gram->spread = SEL_NEW(gram->context, double, d->length);
    for (size_t j = 0; j < d->columns; j++)
        gram->spread[j] = position[j] < 0 ? 0 : weights[position[j]];
    memset(out, 0, d->length * sizeof *out);
    for (int j = 0; j < (int)d->columns;) {
        int others[SEL_GRAM_CHUNK], count = 0;
        const double *vectors[SEL_GRAM_CHUNK];
        double entries[SEL_GRAM_CHUNK], *found = entries;
        for (; j < (int)d->columns && count < SEL_GRAM_CHUNK; j++) {
            others[count] = j;
            count += position[j] < 0;
        }
        sel_gram_load(gram, view, others, count);
        for (int k = 0; k < count; k++) vectors[k] = sel_gram_column(gram, view, others[k]);
        d->kernels->dots(vectors, (size_t)count, d->length, &gram->spread, 1, &found);
        for (int k = 0; k < count; k++) out[others[k]] = entries[k];
        sel_spend(gram->context, (size_t)count * d->length);
    }
}

void sel_gram_in_passing(sel_gram *gram, const int *columns, int count, size_t reach,
                         double *const *out)
{
    const sel_design *d = gram->design;
    size_t offset[SEL_PANEL];
    for (int b = 0; b < count; b++) {
        offset[b] = (size_t)columns[b];
        memset(out[b], 0, reach * sizeof(double));
    }
    for (size_t first = 0; first < d->rows; first += FEWEST_ROWS) {
        size_t rows = sel_fewer(FEWEST_ROWS, d->rows - first);
        const double *x = sel_row(d, first);
        d->kernels->products(x, d->stride, NULL, rows, reach, x, d->stride, offset, count, out);
        sel_spend(gram->context, rows * reach * (size_t)count);
    }
}

/* pool - training = a_f'b_f + s_a s_b - p_a p_b, from the fold's rows and the shifts s in the view
 * and p in its pool. */
static void find_differences(const sel_design *d, int view, int column, const int *columns,
                             int count, double *restrict out)
{
    const double *shift = sel_fold_shift(d, view);
    sel_rows own = sel_own_rows(d, view);
    for (int k = 0; k < count; k++) out[k] = shift[column] * shift[columns[k]];
    for (size_t i = 0; i < own.count; i++) {
        const double *row = sel_row(d, sel_row_at(own, i));
        for (int k = 0; k < count; k++) out[k] += row[column] * row[columns[k]];
    }
    if (!sel_pool(d, view)) return;
    shift = sel_fold_shift(d, sel_pool(d, view));
    for (int k = 0; k < count; k++) out[k] -= shift[column] * shift[columns[k]];
}

/* With gaps g, and a pool of weight n of which m is for training: held out = pool - training +
 * (n / m) g_a g_b. */
void sel_gram_entries(sel_gram *gram, int view, int column, const int *columns, int count,
                      double *training, double *held_out)
{
    const sel_design *d = gram->design;
    double *const *slot = sel_gram_slot(gram, view, 0);
    int pool = sel_pool(d, view);
    size_t offset = view_offset(gram, view), pool_offset = view_offset(gram, pool);
    for (int k = 0; k < count; k++) {
        /* By symmetry either column serves, and the others are seldom missing. */
        if (!slot[column] && !slot[columns[k]])
            sel_gram_load(gram, view, columns + k, count - k < SEL_BUNDLE ? count - k : SEL_BUNDLE);
        const double *entry = slot[column] ? slot[column] + columns[k] : slot[columns[k]] + column;
        training[k] = entry[offset];
        if (offset) held_out[k] = entry[pool_offset] - entry[offset];
    }
    if (!view) return;
    /* Where a slot lacks either the pool or the view, their difference comes from the rows. */
    if (!offset) find_differences(d, view, column, columns, count, held_out);
    if (view >= d->stored_views)
        for (int k = 0; k < count; k++) training[k] -= held_out[k];

    const double *shift = sel_fold_shift(d, view);
    double factor = sel_held_out_factor(d, view) * sel_gap(d, view, d->shift + column, d->length);
    for (int k = 0; k < count; k++)
        held_out[k] += factor * (pool ? sel_gap(d, view, d->shift + columns[k], d->length)
                                      : shift[columns[k]]);
}
