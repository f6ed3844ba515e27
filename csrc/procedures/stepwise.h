/* The parts of a stepwise decision: offer moves, give each a loss, and take the least. */
#ifndef SEL_STEPWISE_H
#define SEL_STEPWISE_H

#include "criteria.h"

static const sel_move SEL_STOP = {-1, 0, 0, false};

/* Add to the walker's options the terms that may enter just after t. Where only the best of them
 * is offered, the node's move is set to it, and lasts no longer than it is the best. */
void sel_offer_additions(sel_walker *walker, sel_node *node, double t);

/* The same for those that may leave. If one adds no rank, its removal is made the node's move,
 * and the result is false. */
bool sel_offer_removals(sel_walker *walker, sel_node *node, double t);

/* Give each option its loss. Under a criterion, stopping joins them, and those that would leave
 * too few residual degrees of freedom are dropped. */
void sel_set_losses(sel_walker *walker, const sel_node *node, double t, sel_price *price);

/* The option with the least loss just after t, among stopping and the moves of one rank, or of any
 * if `rank` is 0. The node's move lasts no longer than it is the least. */
const sel_option *sel_least_loss(sel_walker *walker, sel_node *node, double t, int rank);

#endif
