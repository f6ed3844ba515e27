#include "gram.h"

#include <limits.h>
#include <math.h>
#include <string.h>

int sel_gram_capacity(const sel_design *d, size_t bytes)
{
    size_t slots = bytes / (sel_gram_slot_size(d) * sizeof(double));
    return (int)sel_fewer(d->columns, slots < SEL_GRAM_CHUNK ? SEL_GRAM_CHUNK : slots);
}

/* BLAS takes 32-bit sizes. */
static int narrow(sel_context *context, size_t size)
{
    if (size > INT_MAX) sel_fail(context, SEL_NO_MEMORY);
    return (int)size;
}

static void fill_view(sel_context *context, const sel_design *d, sel_dsyrk *dsyrk, size_t first,
                      size_t last, double *out)
{
    size_t slot = sel_gram_slot_size(d), square = d->columns * d->columns;
    size_t chunk = sel_fewer(4096, 256 + 2000000000 / square); /* short enough to interrupt */
    int order = narrow(context, d->columns), lda = narrow(context, d->stride);
    int ldc = narrow(context, slot);
    double one = 1;
    for (size_t i = first; i < last; i += chunk) {
        int rows = narrow(context, sel_fewer(chunk, last - i));
        double previous = i > first;
        /* out += X[i : i + rows].T @ X[i : i + rows], one triangle */
        dsyrk("U", "N", &order, &rows, &one, d->x + i * d->stride, &lda, &previous, out, &ldc);
        sel_spend(context, (size_t)rows * square);
    }
    for (size_t j = 0; j < d->columns; j++)
        for (size_t k = j + 1; k < d->length; k++)
            out[j * slot + k] = k < d->columns ? out[k * slot + j] : 0;
}

static void fill(sel_context *context, const sel_design *d, sel_dsyrk *dsyrk, double *storage)
{
    if (d->stored_views == 1) fill_view(context, d, dsyrk, 0, d->rows, storage);
    for (int view = 1; view < d->stored_views; view++)
        fill_view(context, d, dsyrk, (size_t)d->fold_start[view - 1], (size_t)d->fold_start[view],
                  storage + (size_t)view * d->length);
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
    *gram = (sel_gram){.context = context, .design = d, .storage = storage, .capacity = capacity};
    gram->column = SEL_NEW(context, double *, d->columns);
    gram->owner = SEL_NEW(context, int, (size_t)capacity);
    gram->pinned = SEL_NEW(context, uint8_t, (size_t)capacity);
    if (d->folds >= d->stored_views) gram->held_out = SEL_NEW(context, double, d->rows);
    for (; complete && gram->resident < capacity; gram->resident++)
        gram->column[gram->resident] = storage + (size_t)gram->resident * sel_gram_slot_size(d);
}

/* The oldest slot that is not pinned, emptied. */
static int free_slot(sel_gram *gram)
{
    int slot;
    do {
        slot = gram->next;
        gram->next = (slot + 1) % gram->capacity;
    } while (gram->pinned[slot]);
    if (gram->owner[slot]) {
        gram->column[gram->owner[slot] - 1] = NULL;
        gram->owner[slot] = 0;
        gram->resident--;
    }
    gram->pinned[slot] = true;
    return slot;
}

static void compute(sel_gram *gram, const int *columns, int count)
{
    const sel_design *d = gram->design;
    size_t offset[SEL_BUNDLE] = {0};
    const double *shift[SEL_BUNDLE] = {0};
    double *out[SEL_BUNDLE] = {0};
    int slots[SEL_BUNDLE];
    for (int b = 0; b < count; b++) {
        slots[b] = free_slot(gram);
        out[b] = gram->storage + (size_t)slots[b] * sel_gram_slot_size(d);
        offset[b] = (size_t)columns[b];
        shift[b] = d->shift + columns[b];
    }
    sel_products(gram->context, d, d->x, d->stride, offset, shift, d->length, count, out);
    /* Only now, so that an interrupt leaves no half-made column behind. */
    for (int b = 0; b < count; b++) {
        gram->column[columns[b]] = out[b];
        gram->owner[slots[b]] = columns[b] + 1;
    }
    gram->resident += count;
}

void sel_gram_load(sel_gram *gram, const int *columns, int count)
{
    int missing[SEL_GRAM_CHUNK], total = 0;
    for (int k = 0; k < count; k++)
        if (!gram->column[columns[k]]) missing[total++] = columns[k];
    if (!total) return;

    memset(gram->pinned, 0, (size_t)gram->capacity);
    for (int k = 0; k < count; k++) {
        const double *slot = gram->column[columns[k]];
        if (slot)
            gram->pinned[(size_t)(slot - gram->storage) / sel_gram_slot_size(gram->design)] = 1;
    }
    for (int k = 0; k < total; k += SEL_BUNDLE)
        compute(gram, missing + k, total - k < SEL_BUNDLE ? total - k : SEL_BUNDLE);
}

void sel_gram_anticipate(sel_gram *gram, int column, const sel_field *field, const sel_probe *probe)
{
    if (gram->column[column]) return;
    const sel_design *d = gram->design;
    /* While X fits in the processor's cache, each further column costs its full arithmetic. */
    int wanted = d->x_size < 100000 ? 2 : SEL_BUNDLE, count = 1, best[SEL_BUNDLE + 1] = {column};
    double score[SEL_BUNDLE + 1] = {INFINITY};
    sel_probe cutoff = *probe;
    cutoff.bound = 0;
    for (size_t j = 0; (j = d->kernels->next_suspect(field, &cutoff, 1, 0, j)) < d->columns; j++) {
        if (gram->column[j] || j == (size_t)column) continue;
        double value = 0;
        for (int a = 0; a < field->count; a++) value += probe->weight[a] * field->part[a][j];
        value = fabs(value) / sqrt(field->width2[j]);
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
    sel_gram_load(gram, best, count);
}

void sel_gram_combine(sel_gram *gram, int view, const int *columns, const double *weights,
                      int count, double *out)
{
    const sel_design *d = gram->design;
    size_t offset = view < d->stored_views ? (size_t)view * d->length : 0;
    for (int first = 0; first == 0 || first < count; first += SEL_GRAM_CHUNK) {
        int size = count - first < SEL_GRAM_CHUNK ? count - first : SEL_GRAM_CHUNK;
        const double *vectors[SEL_GRAM_CHUNK];
        if ((size_t)gram->resident < d->columns) sel_gram_load(gram, columns + first, size);
        for (int k = 0; k < size; k++) vectors[k] = gram->column[columns[first + k]] + offset;
        d->kernels->combine(out, vectors, weights + first, size, d->length, first > 0);
    }
    sel_spend(gram->context, (size_t)(count + 8) * d->length);
    if (view < d->stored_views) return;

    double shift = 0;
    for (int k = 0; k < count; k++) shift += weights[k] * sel_fold_shift(d, view)[columns[k]];
    for (size_t i = 0; i < sel_held_out_rows(d, view); i++)
        gram->held_out[i] =
            sel_row_dot(d, (size_t)d->fold_start[view - 1] + i, columns, weights, count);
    sel_leave_out(d, view, gram->held_out, shift, out, out);
}

void sel_gram_entries(sel_gram *gram, int view, int column, const int *columns, int count,
                      double *training, double *held_out)
{
    const sel_design *d = gram->design;
    size_t offset = view < d->stored_views ? (size_t)view * d->length : 0;
    for (int k = 0; k < count; k++) {
        /* By symmetry either column serves, and the others are seldom missing. */
        const double *entry = gram->column[column];
        if (entry) {
            entry += columns[k];
        } else {
            if (!gram->column[columns[k]])
                sel_gram_load(gram, columns + k, count - k < SEL_BUNDLE ? count - k : SEL_BUNDLE);
            entry = gram->column[columns[k]];
            entry += column;
        }
        training[k] = entry[offset];
        if (view) held_out[k] = entry[0] - entry[offset];
    }
    if (!view) return;

    const double *shift = sel_fold_shift(d, view);
    double factor = sel_held_out_factor(d, view) * shift[column];
    for (int k = 0; k < count && view >= d->stored_views; k++) {
        held_out[k] = shift[column] * shift[columns[k]];
        for (size_t i = (size_t)d->fold_start[view - 1]; i < (size_t)d->fold_start[view]; i++)
            held_out[k] += sel_row(d, i)[column] * sel_row(d, i)[columns[k]];
        training[k] -= held_out[k];
    }
    for (int k = 0; k < count; k++) held_out[k] += factor * shift[columns[k]];
}
