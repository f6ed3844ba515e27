/* The exact lasso or elastic net solution, followed as its response and penalty move.
 *
 * With the signed support fixed, coefficients and correlations are the curve's parts less the
 * penalty times the sign part. The support changes where a correlation reaches the penalty or a
 * coefficient reaches zero. */
#ifndef SEL_HOMOTOPY_H
#define SEL_HOMOTOPY_H

#include "residual.h"
#include "rows.h"
#include "screen.h"
#include "watch.h"

typedef struct {
    sel_factor factor;
    sel_residual residual;
    const double *eligible; /* each column's squared weight, or infinity if it may not enter */
    double *width2;         /* the same, and infinity for those in the factor or aliased with it */
    const uint8_t *kept;
    uint8_t *member; /* by column: kept, or in the support */
    double *row;
    SEL_LIST(int) aliased;
    uint64_t model, state; /* the hashes of the support, without and with signs */

    /* On wide data a large support's correlations cost too much to keep. From this size on, the
     * factor works by rows, and these take the place of `residual`. */
    int rows_from;
    sel_row_residual rows;
    sel_watch watch;
} sel_homotopy;

/* How a stretch with one signed support is reported. */
typedef void sel_report(void *data, const sel_homotopy *homotopy, const sel_motion *motion,
                        double lo, double hi);

void sel_homotopy_init(sel_homotopy *homotopy, sel_gram *gram, const double *penalty,
                       const uint8_t *kept);

/* The solution at an infinite penalty: the kept columns alone. */
void sel_homotopy_begin(sel_homotopy *homotopy, const sel_curve *curve, int view,
                        const double *eligible);

/* Keep a column that is not in the support out, until the next beginning. */
static inline void sel_homotopy_bar(sel_homotopy *h, int column) { h->width2[column] = INFINITY; }

/* Until the next beginning the caller will not read `residual`, so it need not be kept. */
void sel_homotopy_allow_rows(sel_homotopy *homotopy);

/* The held-out mean squared error along a motion; zero on all rows. */
sel_quartic sel_homotopy_error(const sel_homotopy *homotopy, const sel_motion *motion);

void sel_homotopy_copy(sel_homotopy *to, const sel_homotopy *from);

/* The correlations, with or without the sign part. */
sel_field sel_homotopy_field(const sel_homotopy *homotopy, int parts);

/* The motion along the curve with the given penalty, a polynomial in t. */
sel_motion sel_homotopy_motion(const sel_curve *curve, const double *penalty);

/* Let a column enter, or leave if it is in the support. */
void sel_homotopy_pivot(sel_homotopy *homotopy, sel_crossing crossing, const sel_motion *motion);

/* Count a pivot, and widen the noise level if pivots keep coming without progress. */
double sel_homotopy_guard(const sel_homotopy *homotopy, double noise, bool progress, int *stalled);

/* Follow the solution from one value of the motion's parameter to another. If they are equal,
 * pivot until the solution is right there. */
void sel_homotopy_follow(sel_homotopy *homotopy, const sel_motion *motion, double from, double to,
                         sel_report *report, void *data);

/* The motion down the penalties at the curve's point t. Its parameter is minus the penalty. */
sel_motion sel_homotopy_descent(const sel_homotopy *homotopy, double t);

/* Just after a beginning: the penalty at which the first column enters on such a descent. */
double sel_homotopy_top(const sel_homotopy *homotopy, const sel_motion *descent);

/* Move from the solution at one penalty to that at a lower one, at the curve's point t. */
void sel_homotopy_lower(sel_homotopy *homotopy, double t, double from, double to, double ridge);

#endif
