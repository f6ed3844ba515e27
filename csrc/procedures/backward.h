/* Backward selection among single columns of full rank, in O(size) for each node.
 *
 * Removing column j costs b_j^2 / v_j, for its coefficient b_j and the diagonal v of G^-1. If the
 * removal's direction is q, then b falls by gain times q, and v by q^2. The directions are kept in
 * a log, so that going back up the walk only copies them into the factor again. */
#ifndef SEL_BACKWARD_H
#define SEL_BACKWARD_H

#include "walk.h"

/* Given the root, whose columns are the factor's, set the walker's `keeps_log`. */
void sel_backward_begin(sel_walker *walker, sel_node *root);

/* Just after a column has left the factor from a position. */
void sel_log_removal(sel_walker *walker, int column, int position);

/* Undo removals until the factor has all of a node's columns. */
void sel_undo_removals(sel_walker *walker, const sel_node *node);

/* Give b and v to the node that the last removal led to. */
void sel_weigh_child(sel_walker *walker, const sel_node *node, sel_node *child);

/* List the columns whose removal could cost least at some time from t to the node's `until`, which
 * is brought forward so that they are few. */
void sel_find_contenders(sel_walker *walker, sel_node *node, double t);

/* What a column's removal adds to the residual's inner products. */
sel_form sel_removal_loss(const sel_walker *walker, const sel_node *node, int column);

#endif
