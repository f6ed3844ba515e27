#include "factor.h"

#include <math.h>
#include <string.h>

#include "blocks.h"

enum { VECTORS = 3 * SEL_PARTS + 3 }; /* of length `stride`, ahead of the two matrices */

enum { ROW_KNOWN = -2 }; /* for a place in the panel: only held-out products are needed */

static double *row_of(const sel_factor *f, double *matrix, int k)
{
    return matrix + (size_t)k * f->stride;
}

/* One allocation, in rows of `stride`: three for each part, three of scratch, then W and, with
 * folds, the held-out Gram matrix. */
static void lay_out(sel_factor *f, double *storage, int capacity)
{
    f->storage = storage;
    f->capacity = capacity;
    f->stride = (size_t)capacity + SEL_PAD; /* the kernels reach past a row's padding */
    for (int a = 0; a < SEL_PARTS; a++) {
        f->rhs[a] = row_of(f, storage, 3 * a);
        f->held_out_rhs[a] = row_of(f, storage, 3 * a + 1);
        f->coef[a] = row_of(f, storage, 3 * a + 2);
    }
    f->coordinates = row_of(f, storage, VECTORS - 3);
    f->work = row_of(f, storage, VECTORS - 2);
    f->spare = row_of(f, storage, VECTORS - 1);
    f->inverse = row_of(f, storage, VECTORS);
    f->held_out = row_of(f, f->inverse, capacity);
}

/* Copy everything that is indexed by position. */
static void copy_numbers(sel_factor *to, const sel_factor *from)
{
    size_t bytes = sel_padded((size_t)from->size) * sizeof(double);
    for (int k = 0; k < 3 * from->parts; k++)
        memcpy(row_of(to, to->storage, k), row_of(from, from->storage, k), bytes);
    for (int k = 0; k < from->size; k++) {
        bytes = sel_padded((size_t)k + 1) * sizeof(double);
        memcpy(row_of(to, to->inverse, k), row_of(from, from->inverse, k), bytes);
        if (sel_keeps_held_out(from))
            memcpy(row_of(to, to->held_out, k), row_of(from, from->held_out, k), bytes);
    }
}

void sel_factor_reserve(sel_factor *f, int size)
{
    if (size <= f->capacity) return;
    sel_context *context = f->gram->context;
    size_t capacity = sel_padded((size_t)size);
    size_t rows = VECTORS + (f->design->folds ? 2 : 1) * capacity;
    f->columns = sel_grow(context, f->columns, capacity, sizeof(int));
    f->signs = sel_grow(context, f->signs, capacity, sizeof(int));
    if (f->keys) f->keys = sel_grow(context, f->keys, capacity, sizeof *f->keys);
    sel_factor old = *f;
    lay_out(f, SEL_NEW(context, double, rows *(capacity + SEL_PAD)), (int)capacity);
    if (old.size) copy_numbers(f, &old);
    sel_free(context, old.storage);
}

/* Growing by half keeps all the copying within a constant times the final size. */
static void reserve(sel_factor *f, int size)
{
    if (size > f->capacity) sel_factor_reserve(f, size + size / 2 + 8);
}

/* The diagonals of the terms' blocks. */
static double *column_norms(sel_context *context, const sel_design *d)
{
    double *norm2 = SEL_NEW(context, double, (size_t)d->views * d->length);
    for (size_t view = 0; view < (size_t)d->views; view++) {
        const double *block = d->blocks + view * d->block_length;
        double *out = norm2 + view * d->length;
        for (int term = 0; term < d->terms; term++)
            for (int a = 0, width = sel_term_width(d, term); a < width; a++, block += width)
                *out++ = block[a];
    }
    return norm2;
}

void sel_factor_init(sel_factor *f, sel_gram *gram, const double *penalty)
{
    const sel_design *d = gram->design;
    *f = (sel_factor){.gram = gram, .design = d, .penalty = penalty};
    f->position = sel_resize(gram->context, NULL, d->columns, sizeof(int));
    memset(f->position, -1, d->columns * sizeof(int));
    f->norm2 = sel_has_groups(d) ? column_norms(gram->context, d) : d->blocks;
    if (d->views > d->stored_views)
        f->cross_storage = SEL_NEW(gram->context, double, 3 * d->length);
    reserve(f, 1);
}

void sel_factor_use_memo(sel_factor *f)
{
    f->keys = SEL_NEW(f->gram->context, uint64_t, (size_t)f->capacity);
}

static void empty(sel_factor *f)
{
    f->ahead.count = 0;
    while (f->size) f->position[f->columns[--f->size]] = -1;
}

void sel_factor_begin(sel_factor *f, const sel_curve *curve, int view, bool with_signs)
{
    const sel_design *d = f->design;
    empty(f);
    f->curve = curve;
    f->view = view;
    f->ridge = 0;
    f->by_rows = false;
    f->vectors = curve ? curve->count : 0;
    f->parts = f->vectors + with_signs;
    /* In a view that is not stored, X'v follows from the total and the fold's rows. */
    for (int a = 0; a < f->vectors; a++) {
        const sel_vector *v = &curve->vector[a];
        if (view < d->stored_views) {
            f->cross[a] = v->cross + (size_t)view * d->length;
        } else {
            double *out = f->cross_storage + (size_t)a * d->length;
            sel_leave_out(d, view, v->data, v->shift[view - 1], v->cross, out);
            f->cross[a] = out;
        }
    }
}

/* From the rows themselves, on the training rows or the held-out ones: out = X'X v over the
 * first `count` columns. Returns |X v|^2. A column is centred on the training means by adding
 * shift / sqrt(training rows): `offset` does that for X v, and the last loop for X'. */
static double measure(const sel_factor *f, const double *v, int count, bool training, double *out)
{
    const sel_design *d = f->design;
    const double *shift = f->view ? sel_fold_shift(d, f->view) : NULL;
    double root = sqrt(sel_training_weight(d, f->view)), offset = 0, sum = 0, squares = 0;
    for (int k = 0; k < count; k++) {
        out[k] = 0;
        if (shift) offset += v[k] * shift[f->columns[k]] / root;
    }
    sel_rows rows = training ? sel_training_run(d, f->view, 0) : sel_own_rows(d, f->view);
    while (rows.count) {
        for (size_t m = 0; m < rows.count; m++) {
            size_t i = sel_row_at(rows, m);
            double value = sel_row_dot(d, i, f->columns, v, count) + offset * sel_root(d, i);
            for (int k = 0; k < count; k++) out[k] += value * sel_row(d, i)[f->columns[k]];
            sum += value * sel_root(d, i);
            squares += value * value;
            sel_spend(f->gram->context, 4 * (size_t)count);
        }
        rows = training ? sel_training_run(d, f->view, rows.first + rows.count) : (sel_rows){0};
    }
    for (int k = 0; k < count && shift; k++) out[k] += sum * shift[f->columns[k]] / root;
    return squares;
}

/* One step of iterative refinement on the probed column's residual X v. Returns its squared
 * norm, which inner products alone would give with too few digits. X v should be orthogonal to
 * the factor's columns A. With g = X_A'X v from the rows, v loses G^-1 g, and the squared norm
 * loses |W g|^2, which the solve leaves in `spare`. A ridge acts as one more row for each
 * column. */
static double refine(sel_factor *f, double *v)
{
    int size = f->size;
    double norm2 = measure(f, v, size + 1, true, f->work);
    for (int k = 0; k <= size; k++) {
        f->work[k] += sel_ridge(f, f->columns[k]) * v[k];
        norm2 += sel_ridge(f, f->columns[k]) * v[k] * v[k];
    }
    sel_factor_solve(f, f->work, f->work);
    for (int k = 0; k < size; k++) v[k] -= f->work[k];
    return norm2 - sel_dot(f->spare, f->spare, (size_t)size);
}

/* For the unit vector q = X direction, a vector v has gain q'v = direction . X'v. Its RSS falls
 * by the square of that when q enters. */
static void set_direction(sel_factor *f, const double *direction, int count)
{
    f->direction = direction;
    for (int a = 0; a < f->parts; a++) f->gain[a] = sel_dot(direction, f->rhs[a], (size_t)count);
}

double sel_held_out_cross(const sel_factor *f, int vector, int column)
{
    const sel_design *d = f->design;
    const sel_vector *v = &f->curve->vector[vector];
    size_t in_pool = (size_t)sel_pool(d, f->view) * d->length + (size_t)column;
    return v->cross[in_pool] - f->cross[vector][column] +
           sel_held_out_factor(d, f->view) * sel_gap(d, f->view, d->shift + column, d->length) *
               sel_gap(d, f->view, v->shift, 1);
}

/* Write the column's own products at the next position, and return its squared norm. Its
 * products with the factor's columns go to `work`. The norm includes the ridge. */
static double enter_products(sel_factor *f, int column, int sign, int place)
{
    const sel_design *d = f->design;
    int size = f->size, view = f->view;
    double norm2 = sel_norms(f)[column];
    double *held_out = sel_keeps_held_out(f) ? row_of(f, f->held_out, size) : NULL;
    f->columns[size] = column;
    f->signs[size] = sign;
    if (f->by_rows) sel_columns_entries(f->gram->columns, view, column, f->columns, size, f->work);
    else if (place == ROW_KNOWN ? view : place < 0 || !sel_products_ahead(f, place, size, f->work))
        sel_gram_entries(f->gram, view, column, f->columns, size, f->work, held_out);
    for (int a = 0; a < f->vectors; a++) f->rhs[a][size] = f->cross[a][column];
    /* The lasso's equations are G b = X'y - lambda s w, for signs s and penalty weights w. So b
     * is y's coefficients less lambda times those of this part, whose right-hand side is s w. */
    if (f->parts > f->vectors) {
        f->rhs[f->vectors][size] = sign * sel_penalty(f, column);
        f->held_out_rhs[f->vectors][size] = 0;
    }
    if (held_out) {
        /* held out = pool - training + (their weights' ratio) times the two gaps. */
        size_t in_pool = (size_t)sel_pool(d, view) * d->length + (size_t)column;
        double gap = sel_gap(d, view, d->shift + column, d->length),
               scaled = sel_held_out_factor(d, view) * gap;
        held_out[size] = 0.5 * (f->norm2[in_pool] - norm2 + scaled * gap);
        for (size_t k = (size_t)size + 1; k % SEL_PAD; k++) held_out[k] = 0;
        for (int a = 0; a < f->vectors; a++)
            f->held_out_rhs[a][size] = sel_held_out_cross(f, a, column);
    }
    return norm2 + sel_ridge(f, column);
}

/* `place` is the column's in the panel ahead, or -1. */
static inline bool probe(sel_factor *f, int column, int sign, bool known, int place)
{
    const sel_kernels *kernels = f->design->kernels;
    int size = f->size;
    reserve(f, size + 1);
    double *v = row_of(f, f->inverse, size), rest = enter_products(f, column, sign, place);

    /* X v is minus the column's residual on the others, and `rest` its squared norm. For the
     * column x: c = W X'x are its coordinates, b = W'c its coefficients, v = (b, -1), and rest =
     * |x|^2 - |c|^2. */
    if (place >= 0) {
        sel_finish_ahead(f, place, f->work, f->coordinates, v);
    } else {
        kernels->solve(v, f->coordinates, f->inverse, f->stride, size, f->work);
    }
    rest -= sel_dot(f->coordinates, f->coordinates, (size_t)size);
    f->inflation = 1 + sel_dot(v, v, (size_t)size);
    v[size] = -1;
    for (size_t k = (size_t)size + 1; k % SEL_PAD; k++) v[k] = 0;
    sel_spend(f->gram->context, (size_t)size * (size_t)size);

    /* rest / |v|^2 is a Rayleigh quotient of the enlarged G, so it bounds the least eigenvalue
     * from above. The rounding error of `rest` is also in proportion to |v|^2, which is the
     * inflation. */
    double least = known ? 0 : SEL_ALIASED * f->inflation;
    f->fragile = rest < SEL_FRAGILE * f->inflation;
    /* A column below half the limit is aliased whatever its last digits are, and is not refined. */
    if (f->fragile && (known || rest > 0.5 * least)) rest = refine(f, v);
    if (!(rest > least)) {
        if (known) sel_fail(f->gram->context, SEL_UNSTABLE);
        return false;
    }
    /* W's new row is (-b, 1) / sqrt(rest), as in Gram-Schmidt. */
    double scale = -1 / sqrt(rest);
    for (int k = 0; k <= size; k++) v[k] *= scale;
    set_direction(f, v, size + 1);
    return true;
}

bool sel_factor_probe(sel_factor *f, int column, int sign, bool known)
{
    return probe(f, column, sign, known, f->keys ? -1 : sel_place_ahead(&f->ahead, column));
}

/* G^-1 = W'W is the sum of its rows' outer products. So the coefficients G^-1 rhs change by gain
 * times direction when a row is added (sign 1) or taken away (sign -1). */
static void move_coefficients(sel_factor *f, double sign)
{
    for (int a = 0; a < f->parts; a++) {
        double *restrict coef = f->coef[a], gain = sign * f->gain[a];
        for (int k = 0; k < f->size; k++) coef[k] += gain * f->direction[k];
    }
}

/* The probe has already written the new row of W and of the held-out Gram matrix. */
static void append(sel_factor *f)
{
    int last = f->size++;
    f->position[f->columns[last]] = last;
    for (int a = 0; a < f->parts; a++) f->coef[a][last] = 0;
    move_coefficients(f, 1);
}

/* As a probe does, in O(size), given the row of W that it would find. */
static void recall(sel_factor *f, int column, int sign, const double *row)
{
    reserve(f, f->size + 1);
    enter_products(f, column, sign, ROW_KNOWN);
    double *v = row_of(f, f->inverse, f->size);
    set_direction(f, memcpy(v, row, sel_padded((size_t)f->size + 1) * sizeof *v), f->size + 1);
    f->fragile = false;
}

void sel_factor_restore(sel_factor *f, int column, const double *direction)
{
    double *row = f->coordinates;
    for (int k = 0; k < f->size; k++) row[k] = direction[f->columns[k]];
    row[f->size] = direction[column];
    for (size_t k = (size_t)f->size + 1; k % SEL_PAD; k++) row[k] = 0;
    recall(f, column, 0, row);
    if (f->keys) f->keys[f->size] = 0;
    append(f);
}

/* A wide term's column in the panel ahead, which is made of it and those after it if need be. The
 * rows that the panel accounts for follow from the size alone, so a key need not say. */
static int place_in_term(sel_factor *f, int term, int column)
{
    if (f->size < SEL_AHEAD_SIZE) return -1;
    int rows = f->size / SEL_PANEL * SEL_PANEL, place = sel_place_ahead(&f->ahead, column);
    if (place >= 0 && f->ahead.rows == rows) return place;
    int columns[SEL_PANEL], count = 0;
    while (count < SEL_PANEL && column < f->design->term_start[term + 1])
        columns[count++] = column++;
    sel_look_ahead(f, rows, columns, count, false);
    return 0;
}

/* Probe by way of the memo. A fragile row is not kept, since `known` decides if it is accepted. */
static bool probe_with_memo(sel_factor *f, int column, int sign, bool known)
{
    sel_memo *memo = &f->gram->memo;
    uint64_t before = f->size ? f->keys[f->size - 1] : sel_view_key(f->view, SEL_ROW_KEY);
    uint64_t key = sel_next_key(before, (uint64_t)column);
    const double *row = sel_memo_find(memo, key);
    if (row) {
        recall(f, column, sign, row);
    } else {
        int term = sel_term_of(f->design, column);
        bool wide = sel_term_width(f->design, term) >= SEL_WIDE_TERM;
        if (!probe(f, column, sign, known, wide ? place_in_term(f, term, column) : -1))
            return false;
        if ((wide || f->remembers) && f->size >= SEL_WIDE_TERM && !f->fragile)
            sel_memo_keep(memo, key, f->direction, sel_padded((size_t)f->size + 1));
    }
    f->keys[f->size] = key;
    return true;
}

bool sel_factor_add(sel_factor *f, int column, int sign, bool known)
{
    bool adds = f->keys ? probe_with_memo(f, column, sign, known)
                        : sel_factor_probe(f, column, sign, known);
    if (adds) append(f);
    return adds;
}

/* The last column appears only in W's last row, which is therefore already what it adds to the
 * others. Any other column needs rotations, at O(size^2). */
void sel_factor_isolate(sel_factor *f, int position)
{
    double *direction = row_of(f, f->inverse, position);
    if (position < f->ahead.rows) f->ahead.count = 0;
    if (position < f->size - 1) {
        direction = f->coordinates;
        if (f->keys) memset(f->keys + position, 0, (size_t)(f->size - position) * sizeof *f->keys);
        f->design->kernels->isolate(f->inverse, f->stride, f->size, position, direction);
    }
    set_direction(f, direction, f->size);
    f->fragile = false;
}

static void close_gap(void *array, size_t item, int position, int size)
{
    char *gap = (char *)array + (size_t)position * item;
    memmove(gap, gap + item, (size_t)(size - position) * item);
}

void sel_factor_discard(sel_factor *f, int position)
{
    move_coefficients(f, -1);
    f->position[f->columns[position]] = -1;
    int size = --f->size;
    if (position == size) return;

    /* W was closed up when the column was isolated. */
    close_gap(f->columns, sizeof(int), position, size);
    close_gap(f->signs, sizeof(int), position, size);
    for (int k = position; k < size; k++) f->position[f->columns[k]] = k;
    for (int k = 0; k < 3 * f->parts; k++)
        close_gap(row_of(f, f->storage, k), sizeof(double), position, size);
    for (int k = position; k < size && sel_keeps_held_out(f); k++) {
        double *row = row_of(f, f->held_out, k), *next = row + f->stride;
        memcpy(row, next, (size_t)position * sizeof *row);
        memcpy(row + position, next + position + 1, (size_t)(k + 1 - position) * sizeof *row);
    }
}

void sel_factor_remove(sel_factor *f, int position)
{
    sel_factor_isolate(f, position);
    sel_factor_discard(f, position);
}

/* A new ridge changes the whole diagonal, which is no update of low rank. */
void sel_factor_set_ridge(sel_factor *f, double ridge)
{
    int size = f->size;
    empty(f);
    f->ridge = ridge;
    for (int k = 0; k < size; k++) sel_factor_add(f, f->columns[k], f->signs[k], true);
}

void sel_factor_copy(sel_factor *to, const sel_factor *from)
{
    sel_factor_begin(to, from->curve, from->view, from->parts > from->vectors);
    reserve(to, from->size);
    copy_numbers(to, from);
    to->ridge = from->ridge;
    to->by_rows = from->by_rows;
    for (int k = 0; k < from->size; k++) {
        to->columns[k] = from->columns[k];
        to->signs[k] = from->signs[k];
        to->position[to->columns[k]] = to->size++;
    }
}

/* (G + ridge)^-1 = W'W. This leaves W rhs in `spare`, and callers use its squared norm, rhs'(G +
 * ridge)^-1 rhs. */
void sel_factor_solve(sel_factor *f, const double *rhs, double *out)
{
    f->design->kernels->lower_times(f->spare, f->inverse, f->stride, f->size, rhs);
    f->design->kernels->transpose_times(out, f->inverse, f->stride, f->size, f->spare, true);
}

const double *sel_factor_held_out_times(sel_factor *f, const double *v, bool from_rows)
{
    if (from_rows) measure(f, v, f->size, false, f->work);
    else f->design->kernels->symmetric_times(f->work, f->held_out, f->stride, f->size, v);
    return f->work;
}
