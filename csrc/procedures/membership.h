/* Where on a line the lasso has one given column x, at every penalty at once.
 *
 * Two kinds of line need no walk along them, but only down the penalties:
 * - If u is orthogonal to all the other columns, the lasso without x does not depend on t. Then x
 *   is in where its correlation with that fit's residual passes the penalty.
 * - If u is x itself, then while x is in, t moves its coefficient and nothing else. So x is in
 *   where that coefficient, extended from either end of the line, keeps its sign. */
#ifndef SEL_MEMBERSHIP_H
#define SEL_MEMBERSHIP_H

#include "homotopy.h"

/* From the penalty `top` down to the next margin's, x is in where
 * constant + along t + down penalty > 0. */
typedef struct {
    double top, constant, along, down;
} sel_margin;

typedef SEL_LIST(sel_margin) sel_margins;

typedef struct {
    sel_context *context;
    int column;
    double noise;                   /* what a margin must exceed, as for a crossing in screen.h */
    sel_margins sides[2], *filling; /* x is in where either side says so */
} sel_membership;

/* Find the margins for a range of t, and for penalties down to `least`. Returns false for a line of
 * neither kind. The homotopy is scratch. */
bool sel_find_membership(sel_membership *membership, sel_homotopy *homotopy, const sel_curve *line,
                         const double *eligible, int column, sel_interval range, double least);

/* Add to a set the part of [lo, hi] where x is in, for the penalty[0] + penalty[1] t. */
void sel_add_membership(const sel_membership *membership, const double *penalty, double lo,
                        double hi, sel_set *set);

#endif
