/* Proven lower bounds on the lasso's held-out error, in a fold whose columns have full rank.
 *
 * Let b be any coefficients, and z any vector with |z_j| <= penalty w_j. With e = X'(y - X b) - z
 * and the gap g = penalty |w b|_1 - b'z, the solution is b + d, where |X d|^2 <= |X d| |e|_* + g
 * and |v|_*^2 = v'G^-1 v. So its held-out sum of squares is at least |r|^2 - 2 |X'r|_* |X d|, for
 * the held-out residual r of b. Here |e|_* is the *slip*, and |X'r|_* the *lever*.
 *
 * Rough solutions are found at the corners of a range of t and of penalties, and interpolated. The
 * bounds hold however rough they are, and cost a small part of a walk through that range. */
#ifndef SEL_FLOORS_H
#define SEL_FLOORS_H

#include "procedure.h"

typedef struct sel_floors sel_floors;

/* NULL for a design on which they would not pay. The arrays are by column, as a homotopy's. */
sel_floors *sel_floors_open(sel_gram *gram, const sel_procedure *procedure, const double *weights,
                            const double *eligible);

/* The first of a trace's candidates from which on floors are likely to lose, going by the observed
 * errors. It is past the last if there is none, or if the view has no floors. */
int sel_floors_begin(sel_floors *floors, const sel_trace *trace);

/* Record those candidates' floors on a stretch where the penalty is alpha (unit[0] + unit[1] t). */
void sel_floors_record(sel_floors *floors, sel_interval stretch, const double *unit);

#endif
