#include "columns.h"

/* A vector of length 1 is rounded to whole multiples of 1 / WHOLE. By Cauchy-Schwarz, a product of
 * two then stays within 32 bits. */
static const double WHOLE = 32000;

/* Columns that are rounded in one sweep over the rows: a few cache lines of each. */
enum { STRIP = 32 };

static int16_t nearest(double x) { return (int16_t)(x + copysign(0.5, x)); }

static void round_columns(sel_columns *c)
{
    const sel_design *d = c->design;
    size_t height = c->rounded_height =
        (d->rows + SEL_WHOLE_PAD - 1) / SEL_WHOLE_PAD * SEL_WHOLE_PAD;
    c->rounded = sel_grow(c->context, NULL, d->columns + 1, height * sizeof(int16_t));
    for (size_t first = 0; first < d->columns; first += STRIP) {
        for (size_t i = 0; i < d->rows; i++)
            for (size_t j = first; j < sel_fewer(first + STRIP, d->columns); j++)
                c->rounded[j * height + i] = nearest(WHOLE * sel_row(d, i)[j]);
        sel_spend(c->context, STRIP * d->rows);
    }
}

sel_columns *sel_columns_open(sel_context *context, const sel_design *d)
{
    sel_columns *c = SEL_NEW(context, sel_columns, 1);
    *c = (sel_columns){context, d, .height = sel_padded(d->rows), .view = -1};
    c->storage = sel_resize(context, NULL, d->columns, c->height * sizeof(double));
    c->copy = SEL_NEW(context, const double *, d->columns);
    c->training = SEL_NEW(context, double, 2 * c->height);
    c->masked = c->training + c->height;
    round_columns(c);
    return c;
}

static const double *column_at(sel_columns *c, int column)
{
    if (c->copy[column]) return c->copy[column];
    double *copy = c->storage + c->count++ * c->height;
    for (size_t i = 0; i < c->height; i++)
        copy[i] = i < c->design->rows ? sel_row(c->design, i)[column] : 0;
    return c->copy[column] = copy;
}

static const double *const *columns_at(sel_columns *c, const int *list, size_t count)
{
    SEL_RESERVE(c->context, &c->listed, count);
    for (size_t k = 0; k < count; k++) c->listed.at[k] = column_at(c, list[k]);
    sel_spend(c->context, count * c->height);
    return c->listed.at;
}

void sel_keep_training(sel_columns *c, int view, const double *v, double *out)
{
    if (view != c->view) {
        memset(c->training, 0, c->height * sizeof(double));
        for (sel_rows run = sel_training_run(c->design, view, 0); run.count;
             run = sel_training_run(c->design, view, run.first + run.count))
            for (size_t k = 0; k < run.count; k++) c->training[sel_row_at(run, k)] = 1;
        c->view = view;
    }
    for (size_t i = 0; i < c->height; i++) out[i] = c->training[i] * v[i];
}

void sel_columns_dot(sel_columns *c, const int *list, size_t count, double *const *v, int vectors,
                     double *const *out)
{
    c->design->kernels->dots(columns_at(c, list, count), count, c->height, v, vectors, out);
}

/* Rounding moves a unit vector by at most e = sqrt(rows) / (2 WHOLE), and so a product of two by
 * at most 2 e + e^2. */
sel_rounding sel_columns_rough_dot(sel_columns *c, const int *list, size_t count, const double *v,
                                   int32_t *out)
{
    const sel_design *d = c->design;
    double norm = sqrt(sel_dot(v, v, d->rows)), scale = norm > 0 ? WHOLE / norm : 0;
    double moved = sqrt((double)d->rows) / (2 * WHOLE);
    int16_t *own = c->rounded + d->columns * c->rounded_height;
    for (size_t i = 0; i < d->rows; i++) own[i] = nearest(scale * v[i]);
    d->kernels->whole_dots(c->rounded, c->rounded_height, list, count, own, out);
    sel_spend(c->context, count * d->rows);
    return (sel_rounding){norm / (WHOLE * WHOLE), norm * moved * (2 + moved)};
}

/* Centring on the training means takes the product of the shifts off. */
void sel_columns_entries(sel_columns *c, int view, int column, const int *list, int count,
                         double *out)
{
    sel_keep_training(c, view, column_at(c, column), c->masked);
    sel_columns_dot(c, list, (size_t)count, &c->masked, 1, &out);
    if (!view) return;
    const double *shift = sel_fold_shift(c->design, view);
    for (int k = 0; k < count; k++) out[k] -= shift[column] * shift[list[k]];
}

/* A vector's mean on training rows of weight m is -shift / sqrt(m). */
void sel_centre_in_view(const sel_columns *c, int view, const double *v, double shift, double *out)
{
    const sel_design *d = c->design;
    double offset = shift / sqrt(sel_training_weight(d, view));
    for (size_t i = 0; i < d->rows; i++) out[i] = offset * sel_root(d, i);
    for (size_t i = 0; i < d->rows && v; i++) out[i] += v[i];
    for (size_t i = d->rows; i < c->height; i++) out[i] = 0;
}

void sel_columns_combine(sel_columns *c, int view, const int *list, const double *weights,
                         int count, double *out, const sel_rank_one *then)
{
    double shift = 0;
    for (int k = 0; k < count && view; k++)
        shift += weights[k] * sel_fold_shift(c->design, view)[list[k]];
    sel_centre_in_view(c, view, NULL, shift, out);
    c->design->kernels->combine(out, columns_at(c, list, (size_t)count), weights, count, c->height,
                                true, then);
}
