/* What a factor's fit leaves of each part, on the rows themselves.
 *
 * For a model of s columns, an update costs O(n s), where that of every column's correlation costs
 * O(p s). So this takes the place of a sel_residual on wide data, where few columns are watched. */
#ifndef SEL_ROWS_H
#define SEL_ROWS_H

#include "factor.h"

typedef struct {
    double *part[SEL_PARTS], *scratch;
    double *along[SEL_DOTS]; /* the residual along a motion: its coefficient of each power of t */
} sel_row_residual;

void sel_rows_init(sel_row_residual *rows, const sel_factor *factor);
void sel_rows_copy(sel_row_residual *to, const sel_row_residual *from, const sel_factor *factor);

/* out = sum_a weight[a] v_a - X coef, for the curve's vectors v_a, centred as the view is. */
void sel_rows_left(const sel_factor *factor, const double *weight, const double *coef, double *out);

/* Compute the parts afresh. */
void sel_rows_rebuild(sel_row_residual *rows, const sel_factor *factor);

/* As sel_residual_add and sel_residual_remove. */
void sel_rows_add(sel_row_residual *rows, const sel_factor *factor);
void sel_rows_remove(sel_row_residual *rows, sel_factor *factor, int position);

/* Write `along`. */
void sel_rows_along(const sel_row_residual *rows, const sel_factor *factor,
                    const sel_motion *motion);

/* The held-out mean squared error of `along`, up to t^4, in a fold. */
sel_quartic sel_rows_error(const sel_row_residual *rows, const sel_factor *factor, int degree);

#endif
