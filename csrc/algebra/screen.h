/* Which single column leads, and when another first crosses a moving bound.
 *
 * Ties are settled by hysteresis, not by stepping past a crossing. At a point, the earliest
 * column within one noise level of the best is chosen. It stands until a rival is two noise levels
 * ahead. So every piece has positive length, and columns that tie all along the curve never
 * trade places. */
#ifndef SEL_SCREEN_H
#define SEL_SCREEN_H

#include "curve.h"

typedef struct {
    double at;
    int column, sign; /* the column is -1 if nothing happens */
} sel_crossing;

/* At the same time the least column goes first, which makes pivoting at a point finite (Murty). */
static inline sel_crossing sel_earlier(sel_crossing a, sel_crossing b)
{
    if (a.column < 0 || b.column < 0) return b.column < 0 ? a : b;
    return b.at < a.at || (b.at == a.at && b.column < a.column) ? b : a;
}

sel_probe sel_probe_at(const sel_motion *motion, double t);

/* A column's value along the motion. */
void sel_value_along(const sel_field *field, const sel_motion *motion, size_t column,
                     double *value);

/* sign * value - bound * width - floor for one column: positive where it is out of bounds. */
void sel_excess_along(const sel_field *field, const sel_motion *motion, size_t column, int sign,
                      double floor, double *excess);

/* Write one or two probes. If a convex condition holds at `from` and under each of them, it holds
 * on all of [from, to]: they are the motion's other Bezier control points. Returns their number. */
int sel_control_probes(const sel_motion *motion, double from, double to, sel_probe *probes);

/* Bring a crossing forward if `excess`, with two noise levels already taken off, turns positive
 * before it. A later column does not displace an earlier one that it only ties with. */
bool sel_advance_crossing(sel_crossing *crossing, double *excess, int degree, double noise,
                          double from, int column, int sign);

/* The first column to have |value| > bound * width in [from, to], where none does at `from`. */
sel_crossing sel_first_exit(const sel_kernels *kernels, const sel_field *field,
                            const sel_motion *motion, double noise, double from, double to);

typedef struct {
    int column, sign;  /* the column is -1 if none can lead */
    sel_motion motion; /* the curve's, with the leader's score as its bound */
    double until;
} sel_leader;

/* The column with the greatest |value| / width just after t, and how long it stays so, looking no
 * further than `limit`. */
sel_leader sel_find_leader(const sel_kernels *kernels, const sel_field *field,
                           const sel_curve *curve, double t, double limit);

/* The first sign and column that reach the probe's bound, to within the noise. */
sel_crossing sel_first_at_bound(const sel_kernels *kernels, const sel_field *field,
                                const sel_probe *probe, double noise);

/* The end of a piece that starts at t. If rounding left it no length, it gets one unit in the last
 * place, and twice as many each time that happens in a row. */
double sel_ensure_progress(sel_context *context, double t, double until, int *stalls);

/* Give the leader the score (sign * value + noise) / width as its bound. */
void sel_set_score(sel_leader *leader, const sel_field *field, double noise, double width);

#endif
