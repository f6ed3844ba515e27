#include "moving_ridge.h"

#include <math.h>

enum { DEGREE = SEL_ORDERS - 1 };

/* A cell's width, as a share of the series' radius of convergence. */
static const double CELL = 0.008;
/* On the line a cell may be up to this many times as wide, while the series' next term stays below
 * the noise level. The poles are at minus the eigenvalues of G, often far from a small ridge. */
static const double WIDEST_CELL = 25;
/* The ridge is held still where it changes this many times as fast as the curve itself. */
static const double FASTEST_RIDGE = 1e4;

/* A long series is wanted for at most this share of its radius of convergence. */
static const double LONG_SHARE = 0.25;

bool sel_ratio_varies(const double *numerator, const sel_curve *curve, sel_interval interval)
{
    double ratio[3];
    for (int i = 0; i < 3; i++) {
        double t = interval.lo + 0.5 * i * (interval.hi - interval.lo);
        ratio[i] = sel_poly_at(numerator, 2, t) / sel_poly_at(curve->denominator, 2, t);
    }
    return fabs(ratio[1] - ratio[0]) + fabs(ratio[2] - ratio[0]) > 1e-10 * ratio[0];
}

/* A quadratic in t, as a series in t - origin. */
static void series_of(const double *quadratic, double origin, int orders, double *series)
{
    for (int k = 0; k < orders; k++) series[k] = k < 3 ? quadratic[k] : 0;
    sel_poly_shift(series, 2, origin);
}

/* Divide the ridge's series by the denominator's. */
static void ridge_series(const sel_curve *curve, const double *ridge, double origin, int orders,
                         double *series)
{
    double denominator[3];
    series_of(curve->denominator, origin, 3, denominator);
    series_of(ridge, origin, orders, series);
    for (int k = 0; k < orders; k++) {
        for (int i = 1; i <= k && i < 3; i++) series[k] -= denominator[i] * series[k - i];
        series[k] /= denominator[0];
    }
}

/* The reciprocal of the radius of convergence, by the root test. The solution's poles are where the
 * ridge is at most 0, and the denominator's. Sets `still` where the penalty is all but zero. The
 * ridge must then be held still, or the cells would never get past. */
static double rate_at(const sel_curve *curve, const double *ridge, double origin, bool *still)
{
    double series[SEL_ORDERS], rate = 0;
    ridge_series(curve, ridge, origin, SEL_ORDERS, series);
    for (int k = 1; k < SEL_ORDERS; k++)
        if (series[k] || !series[0])
            rate = sel_max(pow(fabs(series[k] / series[0]), 1.0 / k), rate);
    double own = curve->count == 3 ? 1 / sqrt(1 + origin * origin) : 1 / (1 + fabs(origin));
    *still = !(rate < FASTEST_RIDGE * own);
    if (*still) return FASTEST_RIDGE * own;
    return sel_max(rate, curve->count == 3 ? own : own / WIDEST_CELL);
}

/* Expand the problem at the origin, and return the cell's width. */
static double open_cell(sel_expansion *e, sel_factor *f, const sel_motion *motion,
                        const double *ridge, double origin, double to)
{
    bool still;
    double cell = CELL / rate_at(f->curve, ridge, origin, &still);
    e->origin = origin;
    series_of(motion->bound, origin, SEL_ORDERS, e->bound);
    for (int a = 0; a < SEL_PARTS; a++)
        series_of(motion->weight[a], origin, SEL_ORDERS, e->weight[a]);

    sel_long_series *s = &e->whole;
    if (!still && sel_min(to, origin + cell) <= s->origin + s->reach) return cell;
    s->origin = origin;
    s->limit = sel_min(to, origin + (still ? 1 : LONG_SHARE / CELL) * cell);
    s->orders = 0;
    ridge_series(f->curve, ridge, origin, SEL_LONG_ORDERS, s->ridge);
    for (int k = 1; k < SEL_LONG_ORDERS && still; k++) s->ridge[k] = 0;
    for (int a = 0; a < SEL_PARTS; a++)
        series_of(motion->weight[a], origin, SEL_LONG_ORDERS, s->weight[a]);
    if (f->ridge != s->ridge[0]) sel_factor_set_ridge(f, s->ridge[0]);
    return cell;
}

/* A large ridge shrinks the coefficients, but their signs still decide. So they are measured, as in
 * the test for a drop, times 1 + the ridge. */
static double scaled_norm(const sel_factor *f, const double *coef)
{
    double squares = 0;
    for (int k = 0; k < f->size; k++)
        squares += pow((1 + sel_ridge(f, f->columns[k])) * coef[k], 2);
    return sqrt(squares);
}

/* Match powers in (G + ridge(t)) coef(t) = rhs(t), until a term stays below the noise level. */
static void find_long_series(sel_long_series *s, sel_factor *f)
{
    SEL_RESERVE(f->gram->context, &s->coef, (SEL_LONG_ORDERS + 1) * f->stride);
    double *rhs = s->coef.at + SEL_LONG_ORDERS * f->stride;
    size_t size = (size_t)f->size, length = sel_padded(size);
    double wanted = s->limit - s->origin, term = 0, power = 1;
    for (int k = 0; k < SEL_LONG_ORDERS; k++, power *= wanted) {
        /* (G + ridge_0 w^2) coef_k = rhs_k - sum_{m >= 1} ridge_m w^2 coef_{k - m} */
        double *coef = s->coef.at + (size_t)k * f->stride;
        memset(rhs, 0, length * sizeof *rhs);
        for (int m = 1; m <= k; m++)
            if (s->ridge[m])
                f->design->kernels->add_multiple(rhs, rhs, -s->ridge[m],
                                                 coef - (size_t)m * f->stride, length);
        for (size_t i = 0; i < size; i++) rhs[i] *= pow(sel_penalty(f, f->columns[i]), 2);
        for (int a = 0; a < f->parts && k < 3; a++)
            f->design->kernels->add_multiple(rhs, rhs, s->weight[a][k], f->rhs[a], length);
        f->design->kernels->solve(coef, f->spare, f->inverse, f->stride, f->size, rhs);
        s->orders = k + 1;
        term = power * scaled_norm(f, coef);
        if (k >= DEGREE && term <= f->curve->noise) break;
    }
    s->reach = wanted;
    if (term > f->curve->noise)
        s->reach *= sel_max(CELL / LONG_SHARE, pow(f->curve->noise / term, 1.0 / (s->orders - 1)));
}

/* The cell's coefficient of order k is sum_m C(m, k) d^(m - k) coef_m, at the distance d. */
static void shift_series(const sel_long_series *s, const sel_factor *f, double origin, int k,
                         double *out)
{
    const double *vectors[SEL_LONG_ORDERS];
    double weights[SEL_LONG_ORDERS + 1] = {1};
    for (int m = k; m < s->orders; m++) {
        vectors[m - k] = s->coef.at + (size_t)m * f->stride;
        weights[m - k + 1] = weights[m - k] * (origin - s->origin) * (m + 1) / (m + 1 - k);
    }
    f->design->kernels->combine(out, vectors, weights, s->orders - k, sel_padded((size_t)f->size),
                                false, NULL);
}

/* Find the cell's series of the coefficients and of the correlations. */
static void expand(sel_expansion *e, sel_homotopy *h)
{
    sel_factor *f = &h->factor;
    const sel_design *d = f->design;
    if (!e->whole.orders) find_long_series(&e->whole, f);
    SEL_RESERVE(f->gram->context, &e->storage, SEL_ORDERS * (f->stride + d->length));
    for (int k = 0; k < SEL_ORDERS; k++) {
        double *corr = e->corr[k] = e->storage.at + (size_t)k * (f->stride + d->length);
        double *coef = e->coef[k] = corr + d->length;
        shift_series(&e->whole, f, e->origin, k, coef);
        double weights[SEL_PARTS] = {-1, e->weight[0][k], e->weight[1][k], e->weight[2][k]};
        if (f->by_rows) {
            sel_rows_left(f, weights + 1, coef, h->rows.along[k]);
            continue;
        }
        /* corr_k = X'y_k - G coef_k */
        sel_gram_combine(f->gram, f->view, f->columns, coef, f->size, corr, NULL);
        const double *vectors[SEL_PARTS] = {corr, f->cross[0], f->cross[1], f->cross[2]};
        d->kernels->combine(corr, vectors, weights, 1 + f->vectors, d->length, false, NULL);
    }
    if (f->by_rows) sel_watch_look(&h->watch, h->rows.along, e->bound, DEGREE);
}

/* How far from the origin the series holds, by the first term that it leaves out. */
static double trusted_width(const sel_expansion *e, sel_factor *f, double cell)
{
    if (f->curve->count == 3) return cell;
    shift_series(&e->whole, f, e->origin, SEL_ORDERS, f->work);
    double next = scaled_norm(f, f->work);
    if (!(next > 0)) return WIDEST_CELL * cell;
    return sel_max(cell,
                   sel_min(pow(f->curve->noise / next, 1.0 / SEL_ORDERS), WIDEST_CELL * cell));
}

/* As sel_excess_along. Returns false if it is surely negative up to t = origin + reach. */
static bool excess_of(const sel_expansion *e, double *const *series, size_t index, double factor,
                      double width, double reach, double *excess)
{
    double most = 0;
    for (int k = DEGREE; k >= 0; k--) {
        excess[k] = factor * series[k][index] - width * e->bound[k];
        most = most * reach + (k ? fabs(excess[k]) : excess[k]);
    }
    excess[0] -= 2 * e->noise;
    return most > 0;
}

/* The first column to pass the bound, among all of them or those that are near. */
static sel_crossing first_exit(const sel_expansion *e, const sel_homotopy *h, double from,
                               double to)
{
    const sel_factor *f = &h->factor;
    const sel_watch *w = &h->watch;
    double *const *corr = f->by_rows ? w->corr : e->corr;
    size_t count = f->by_rows ? w->near.count : f->design->columns;
    sel_crossing crossing = {to, -1, 0};
    double excess[SEL_ORDERS], least_bound = 0;
    for (int k = DEGREE; k >= 0; k--)
        least_bound = least_bound * to + (k ? -fabs(e->bound[k]) : e->bound[k]);
    /* The most that each |correlation| can be, in one pass that clears nearly every column. */
    double *restrict most = h->row;
    for (size_t i = 0; i < count; i++) {
        double sum = 0;
        for (int k = DEGREE; k >= 0; k--) sum = sum * to + fabs(corr[k][i]);
        most[i] = sum;
    }
    for (size_t i = 0; i < count; i++) {
        int j = f->by_rows ? w->near.at[i] : (int)i;
        if (most[i] < least_bound * f->penalty[j] || h->width2[j] == INFINITY) continue;
        for (int sign = -1; sign <= 1; sign += 2)
            if (excess_of(e, corr, i, sign, f->penalty[j], crossing.at, excess))
                sel_advance_crossing(&crossing, excess, DEGREE, e->noise, from, j, sign);
    }
    return crossing;
}

/* The next pivot, with times measured from the origin. */
static sel_crossing next_crossing(const sel_expansion *e, sel_homotopy *h, double from, double to)
{
    const sel_factor *f = &h->factor;
    sel_crossing crossing = first_exit(e, h, from, to);
    double excess[SEL_ORDERS];
    for (int k = 0; k < f->size; k++) {
        int j = f->columns[k], sign = f->signs[k];
        sel_crossing drop = {crossing.at, -1, 0};
        if (sign &&
            excess_of(e, e->coef, (size_t)k, -sign * (1 + sel_ridge(f, j)), 0, drop.at, excess) &&
            sel_advance_crossing(&drop, excess, DEGREE, e->noise, from, j, sign))
            crossing = sel_earlier(crossing, drop);
    }
    if (!f->by_rows || !sel_watch_cover(&h->watch, from, crossing.at)) return crossing;
    return sel_earlier(crossing, first_exit(e, h, from, crossing.at));
}

void sel_expansion_follow(sel_expansion *e, sel_homotopy *h, const sel_motion *motion,
                          const double *ridge, double from, double to, sel_expansion_report *report,
                          void *data)
{
    e->noise = 10 * h->factor.curve->noise; /* about the series' own error */
    e->whole.reach = -INFINITY;
    /* Within a cell the series is taken again after each pivot, about the same origin. */
    while (from < to) {
        double cell = open_cell(e, &h->factor, motion, ridge, from, to), end = to, done = 0;
        for (int stalled = 0; from < end;) {
            expand(e, h);
            end = sel_min(end, e->origin + trusted_width(e, &h->factor, cell));
            end = sel_min(end, e->whole.origin + e->whole.reach);
            if (!(from < end)) break;
            sel_crossing crossing = next_crossing(e, h, done, end - e->origin);
            double next = crossing.column < 0 ? end : sel_min(end, e->origin + crossing.at);
            if (next > from) report(data, h, from, next);
            e->noise = sel_homotopy_guard(h, e->noise, next > from, &stalled);
            done = crossing.at;
            crossing.at = from = next;
            if (crossing.column < 0) continue;
            sel_homotopy_pivot(h, crossing, motion);
            e->whole.orders = 0;
        }
    }
}

void sel_expansion_exclude(const sel_expansion *e, const sel_homotopy *h, const double *width2,
                           sel_set *set)
{
    sel_interval all = set->at[0];
    double excess[SEL_ORDERS];
    for (size_t j = 0; j < h->factor.design->columns && set->count; j++)
        for (int sign = -1; sign <= 1 && width2[j] < INFINITY; sign += 2)
            if (excess_of(e, e->corr, j, sign, h->factor.penalty[j], all.hi - e->origin, excess))
                sel_remove_positive(h->factor.gram->context, set, excess, DEGREE, e->origin, all.lo,
                                    all.hi);
}

sel_quartic sel_expansion_error(const sel_expansion *e, sel_homotopy *h)
{
    sel_factor *f = &h->factor;
    if (!f->view) return (sel_quartic){{0}};
    if (f->by_rows) {
        sel_quartic error = sel_rows_error(&h->rows, f, DEGREE);
        sel_poly_shift(error.c, DEGREE, -e->origin);
        return error;
    }
    size_t size = (size_t)f->size;
    double scale = 1 / sel_held_out_weight(f->design, f->view);
    sel_quartic change = {{0}};
    for (int k = 0; k < SEL_ORDERS; k++) {
        /* |y - X coef|^2 = |y|^2 + coef' (X'X coef - 2 X'y) */
        const double *product = sel_factor_held_out_times(f, e->coef[k], false);
        for (int m = 0; k + m < SEL_ORDERS; m++) {
            change.c[k + m] += sel_dot(e->coef[m], product, size);
            for (int a = 0; a < f->vectors; a++)
                change.c[k + m] -=
                    2 * e->weight[a][k] * sel_dot(e->coef[m], f->held_out_rhs[a], size);
        }
    }
    sel_poly_shift(change.c, DEGREE, -e->origin);
    /* Add |y|^2 on the held-out rows, which is the error of the empty model. */
    sel_residual empty = {0};
    sel_residual_begin(&empty, f);
    sel_quartic error = sel_residual_error(&empty, f, f->vectors, &f->curve->motion);
    for (int k = 0; k < SEL_ORDERS; k++) error.c[k] += scale * change.c[k];
    return error;
}
