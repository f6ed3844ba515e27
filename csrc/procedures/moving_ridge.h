/* The elastic net where its ridge moves along the curve, as it can on a relative grid.
 *
 * The solution is then rational in t, of high degree. It is followed in short cells, in each of
 * which a Taylor polynomial of degree 4 represents it to about 1e-9. A new ridge needs a new
 * factor, which is dear. So one factor gives a long series, from which those of many cells follow.
 */
#ifndef SEL_MOVING_RIDGE_H
#define SEL_MOVING_RIDGE_H

#include "homotopy.h"

enum { SEL_ORDERS = SEL_DOTS, SEL_LONG_ORDERS = 16 };

/* Series in t - origin, where the factor has the ridge at the origin. */
typedef struct {
    double origin, limit; /* the last t that it is wanted for */
    double reach;         /* how far from the origin it holds */
    double ridge[SEL_LONG_ORDERS], weight[SEL_PARTS][SEL_LONG_ORDERS];
    int orders;            /* that have been found for the present support, or 0 */
    SEL_LIST(double) coef; /* a row of the factor's stride for each order */
} sel_long_series;

/* Series in t - origin. */
typedef struct {
    double origin, noise;
    double weight[SEL_PARTS][SEL_ORDERS], bound[SEL_ORDERS];
    double *coef[SEL_ORDERS], *corr[SEL_ORDERS];
    SEL_LIST(double) storage;
    sel_long_series whole;
} sel_expansion;

typedef void sel_expansion_report(void *data, const sel_homotopy *homotopy, double lo, double hi);

/* Whether numerator(t) / denominator(t) changes by more than rounding on the interval. */
bool sel_ratio_varies(const double *numerator, const sel_curve *curve, sel_interval interval);

/* Like sel_homotopy_follow, with the ridge ridge(t) / denominator(t). */
void sel_expansion_follow(sel_expansion *expansion, sel_homotopy *homotopy,
                          const sel_motion *motion, const double *ridge, double from, double to,
                          sel_expansion_report *report, void *data);

/* For a report: take from the set the points where a column with a finite width is out of
 * bounds, and give the held-out mean squared error. */
void sel_expansion_exclude(const sel_expansion *expansion, const sel_homotopy *homotopy,
                           const double *width2, sel_set *set);
sel_quartic sel_expansion_error(const sel_expansion *expansion, sel_homotopy *homotopy);

#endif
