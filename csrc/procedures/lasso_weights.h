/* The columns' weights in the penalty of the lasso and of the square-root lasso. */
#ifndef SEL_LASSO_WEIGHTS_H
#define SEL_LASSO_WEIGHTS_H

#include "procedure.h"

/* Write each standardized column's weight in the L1 norm, and its square, with infinity for a
 * column that never enters. Both have the design's padded length, and `penalty` starts zeroed. */
void sel_lasso_weights(const sel_design *design, const sel_procedure *procedure, double *penalty,
                       double *eligible);

#endif
