#include "fit.h"

#include <math.h>

/* A round multiplies the error by about the rounding unit times the condition number of G, which
 * the limit on aliasing keeps well below 1. */
enum { MAX_ROUNDS = 3 };

enum { ROW_BLOCK = 16 }; /* rows that are read twice while they are in cache */

/* Refinement stops when it moves the fit by 1e-12 of the residual's length: this is the square. */
static const double CONVERGED = 1e-24;

/* d = n - rank, where the intercept counts towards the rank. */
int sel_fit_residual_df(const sel_fit *fit)
{
    const sel_design *d = fit->factor.design;
    return (int)d->rows - d->intercept - fit->factor.size;
}

/* Once the fit is saturated every further column is aliased, so its products are not computed. */
static void add_columns(sel_fit *fit, const int *columns, int count, bool passing)
{
    sel_factor *f = &fit->factor;
    fit->width += count;
    if (sel_fit_residual_df(fit) <= 0) return;
    bool large = f->size >= SEL_AHEAD_SIZE && count >= SEL_PAD;
    if (!(large && passing)) sel_gram_load(f->gram, 0, columns, count);
    if (large) sel_look_ahead(f, f->size / SEL_PAD * SEL_PAD, columns, count, passing);
    for (int k = 0; k < count && sel_fit_residual_df(fit) > 0; k++)
        sel_factor_add(f, columns[k], 0, false);
    f->ahead.count = 0; /* the panel has no products with the columns that come next */
}

void sel_fit_build(sel_fit *fit, sel_gram *gram, const uint8_t *leading, const uint8_t *member)
{
    const sel_design *d = gram->design;
    if (!fit->residual) {
        sel_factor_init(&fit->factor, gram, NULL);
        fit->residual = sel_resize(gram->context, NULL, d->rows, sizeof(double));
    }
    sel_factor_begin(&fit->factor, NULL, 0, false);
    fit->member = member;
    fit->width = fit->has_shadows = 0;
    fit->leverage.count = fit->hat.count = 0;
    /* The first leading_rank directions span the leading terms, and y's other coordinates are
     * what the rest add. */
    for (int leads = 1; leads >= 0; leads--) {
        int columns[SEL_PANEL], count = 0;
        /* A fit of all the terms would fill the Gram cache, in every view, for one use. */
        bool passing = !leads && !gram->complete && sel_next_term(d, member, 0, -1) < 0;
        for (int term = -1; (term = sel_next_term(d, member, 1, term)) >= 0;)
            for (int64_t j = d->term_start[term];
                 leading[term] == leads && j < d->term_start[term + 1]; j++) {
                columns[count++] = (int)j;
                if (count < SEL_PANEL) continue;
                add_columns(fit, columns, count, passing);
                count = 0;
            }
        add_columns(fit, columns, count, passing);
        if (leads) fit->leading_rank = fit->factor.size;
    }
    size_t stride = fit->factor.stride;
    SEL_RESERVE(gram->context, &fit->storage, 3 * stride);
    fit->coef = fit->storage.at;
    fit->work = fit->coef + stride;
    fit->coordinates = fit->work + stride;
}

/* out = X'y on the factor's columns. */
static void find_products(const sel_factor *f, sel_vector y, double *restrict out)
{
    const sel_design *d = f->design;
    for (int k = 0; k < f->size; k++) out[k] = y.cross ? y.cross[f->columns[k]] : 0;
    for (size_t i = 0; i < d->rows && !y.cross; i++)
        for (int k = 0; k < f->size; k++) out[k] += y.data[i] * sel_row(d, i)[f->columns[k]];
}

/* Q = X W' has orthonormal columns, and Q'y = W X'y. */
void sel_fit_project(sel_fit *fit, sel_vector y)
{
    const sel_factor *f = &fit->factor;
    find_products(f, y, fit->work);
    f->design->kernels->lower_times(fit->coordinates, f->inverse, f->stride, f->size, fit->work);
}

/* Write the residual y - X b, and its products with the factor's columns to `out`. */
static void measure_by_column(sel_fit *fit, const double *y, double *restrict out)
{
    const sel_factor *f = &fit->factor;
    const sel_design *d = f->design;
    for (int k = 0; k < f->size; k++) out[k] = 0;
    for (size_t i = 0; i < d->rows; i++) {
        double residual = y[i] - sel_row_dot(d, i, f->columns, fit->coef, f->size);
        for (int k = 0; k < f->size; k++) out[k] += residual * sel_row(d, i)[f->columns[k]];
        fit->residual[i] = residual;
        if (i % ROW_BLOCK == 0) sel_spend(f->gram->context, 8 * ROW_BLOCK * (size_t)f->size);
    }
}

/* The same from whole rows, which is quicker for a fit that has a good share of the columns. */
static void measure_by_row(sel_fit *fit, const double *y, double *out)
{
    sel_factor *f = &fit->factor;
    const sel_design *d = f->design;
    SEL_RESERVE(f->gram->context, &f->scratch, 2 * d->length);
    double *coef = memset(f->scratch.at, 0, 2 * d->length * sizeof *coef), *sum = coef + d->length;
    for (int k = 0; k < f->size; k++) coef[f->columns[k]] = fit->coef[k];
    for (size_t first = 0; first < d->rows; first += ROW_BLOCK) {
        size_t count = sel_fewer(ROW_BLOCK, d->rows - first);
        const double *rows[ROW_BLOCK];
        double *residual = fit->residual + first;
        for (size_t i = 0; i < count; i++) rows[i] = sel_row(d, first + i);
        d->kernels->dots(rows, count, d->length, &coef, 1, &residual);
        for (size_t i = 0; i < count; i++) residual[i] = y[first + i] - residual[i];
        d->kernels->combine(sum, rows, residual, (int)count, d->length, true, NULL);
        sel_spend(f->gram->context, 2 * count * d->length);
    }
    for (int k = 0; k < f->size; k++) out[k] = sum[f->columns[k]];
}

void sel_fit_solve(sel_fit *fit, sel_vector y)
{
    sel_factor *f = &fit->factor;
    const sel_design *d = f->design;
    double *restrict correction = fit->work;
    find_products(f, y, fit->coef);
    sel_factor_solve(f, fit->coef, fit->coef);

    /* b += G^-1 X'(y - X b), with the residual from the rows. The correction moves the fit by |W
     * X'(y - X b)|, the norm of `spare`. */
    for (int round = 0; round < MAX_ROUNDS; round++) {
        (4 * (size_t)f->size > d->length ? measure_by_row : measure_by_column)(fit, y.data,
                                                                               correction);
        fit->rss = sel_dot(fit->residual, fit->residual, d->rows);
        sel_factor_solve(f, correction, correction);
        for (int k = 0; k < f->size; k++) fit->coef[k] += correction[k];
        if (sel_dot(f->spare, f->spare, (size_t)f->size) <= CONVERGED * fit->rss) break;
    }
}

/* Put Q' = W X' in the panel, for as many of SEL_PANEL rows from `first` as there are. Returns
 * their number. */
static size_t rotate_rows(sel_fit *fit, size_t first)
{
    const sel_factor *f = &fit->factor;
    const sel_design *d = f->design;
    size_t count = sel_fewer(SEL_PANEL, d->rows - first), size = (size_t)f->size;
    SEL_RESERVE(f->gram->context, &fit->panel, sel_fit_rank(fit) * SEL_PANEL);
    for (size_t i = 0; i < SEL_PANEL; i++) {
        size_t own = first + sel_fewer(i, count - 1);
        const double *row = sel_row(d, own);
        for (size_t k = 0; k < size; k++) fit->panel.at[k * SEL_PANEL + i] = row[f->columns[k]];
        if (d->intercept)
            fit->panel.at[size * SEL_PANEL + i] = sel_root(d, own) / sqrt((double)d->rows);
    }
    d->kernels->lower_times_panel(fit->panel.at, f->inverse, f->stride, f->size);
    sel_spend(f->gram->context, SEL_PANEL * size * size);
    return count;
}

/* h_i = |Q_i|^2 */
const double *sel_fit_leverage(sel_fit *fit)
{
    const sel_design *d = fit->factor.design;
    SEL_RESERVE(fit->factor.gram->context, &fit->leverage, d->rows);
    while (fit->leverage.count < d->rows) {
        size_t count = rotate_rows(fit, fit->leverage.count);
        double sum[SEL_PANEL] = {0};
        for (size_t k = 0; k < sel_fit_rank(fit); k++)
            for (size_t i = 0; i < SEL_PANEL; i++)
                sum[i] += fit->panel.at[k * SEL_PANEL + i] * fit->panel.at[k * SEL_PANEL + i];
        memcpy(fit->leverage.at + fit->leverage.count, sum, count * sizeof *sum);
        fit->leverage.count += count;
    }
    return fit->leverage.at;
}

const double *sel_fit_basis(sel_fit *fit)
{
    size_t rank = sel_fit_rank(fit), total = fit->factor.design->rows * rank;
    SEL_RESERVE(fit->factor.gram->context, &fit->hat, total);
    while (fit->hat.count < total)
        for (size_t i = 0, count = rotate_rows(fit, fit->hat.count / rank); i < count; i++)
            for (size_t k = 0; k < rank; k++)
                fit->hat.at[fit->hat.count++] = fit->panel.at[k * SEL_PANEL + i];
    return fit->hat.at;
}
