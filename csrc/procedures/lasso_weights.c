#include "lasso_weights.h"

#include <float.h>
#include <math.h>

/* To break ties, weights rise by this share from one column to the next, which at most penalties
 * is more than the noise level. From the first to the last they rise by a share in this range. */
static const double TIE_BREAK = 1e-9, LEAST_RISE = 1e-8, MOST_RISE = 5e-7;

/* True for every column of two values, and for no continuous one. */
static bool repeats_values(const sel_design *d, size_t j)
{
    if (d->rows < 3) return true;
    double value[3], rounding = d->root ? 4 * DBL_EPSILON : 0;
    for (size_t i = 0; i < 3; i++) value[i] = sel_row(d, i)[j] / sel_root(d, i);
    for (int i = 0; i < 3; i++)
        if (fabs(value[i] - value[(i + 1) % 3]) <= rounding * fabs(value[i])) return true;
    return false;
}

/* The weight that makes a penalty on our column equal to one on the caller's. */
static double column_weight(const sel_design *d, const sel_procedure *p, size_t j)
{
    if (!p->standardize) return 1 / d->norm[j];
    double weight = 1 / sqrt((double)d->rows), sum = 0, squares = 0;
    if (d->intercept) return weight;
    /* Our column has unit norm, but standardizing divides by the spread about the mean. */
    for (size_t i = 0; i < d->rows; i++) sum += sel_root(d, i) * sel_row(d, i)[j];
    for (size_t i = 0; i < d->rows; i++)
        squares += pow(sel_row(d, i)[j] - sel_root(d, i) * sum / (double)d->rows, 2);
    return squares > SEL_ALIASED ? weight * sqrt(squares) : 1 / d->norm[j];
}

void sel_lasso_weights(const sel_design *d, const sel_procedure *p, double *penalty,
                       double *eligible)
{
    bool pure = p->l1_ratio == 1;
    double rise = sel_max(LEAST_RISE, sel_min(TIE_BREAK * (double)d->columns, MOST_RISE));
    for (size_t j = 0; j < d->length; j++) {
        eligible[j] = INFINITY;
        penalty[j] = 0;
        if (j >= d->columns || p->kept[j] || d->norm[j] == 0) continue;
        if (p->barred && p->barred[j]) continue;
        double weight = column_weight(d, p, j);
        if (p->penalty_factors) weight *= p->penalty_factors[j];
        /* Of two copies, the lasso needs only the one with the lesser weight. */
        if (pure && d->twin[j] >= 0 && weight > (1 - 1e-6) * penalty[d->twin[j]]) continue;
        /* Dummies can make the solution not unique. Uneven weights, rising with the column,
         * single one out, so that every way of reaching a point finds the same. */
        if (pure && repeats_values(d, j))
            weight *=
                1 + rise * ((double)j + (double)(sel_key(j) >> 11) * 0x1p-54) / (double)d->columns;
        penalty[j] = weight;
        eligible[j] = weight * weight;
    }
}
