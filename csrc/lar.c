/* Least angle regression. At the common absolute correlation `knot`, an inactive column's
 * correlation is value - knot * tilt, where tilt is its entry in the sign part. So it enters at
 * knot = |value| / (1 + sign(value) tilt), and the greatest such knot comes next. */
#include <math.h>

#include "screen.h"
#include "walk.h"

static sel_leader next_to_enter(const sel_walker *w, const sel_node *node, double t)
{
    const sel_curve *curve = w->trace->curve;
    const sel_kernels *kernels = w->factor.design->kernels;
    sel_field field = sel_node_field(w, node), tilted = field;
    const double *tilt = field.part[tilted.count++];
    tilted.width2 = w->unit_widths;

    sel_leader leader = {-1, 0, curve->motion, w->limit};
    sel_probe probe = sel_probe_at(&curve->motion, t);
    probe.bound = kernels->peak(&field, &probe, tilt, curve->noise);
    probe.weight[field.count] = -probe.bound;
    for (sel_event next = {0, -1, 0}; probe.bound > 0 && leader.column < 0;) {
        next =
            sel_first_at_bound(kernels, &tilted, &probe, curve->noise, (size_t)(next.column + 1));
        if (next.column < 0) sel_fail(w->factor.gram->context, SEL_UNSTABLE);
        if (field.width2[next.column] == INFINITY) continue;
        leader.column = next.column;
        leader.sign = next.sign;
        sel_set_score(&leader, &field, curve->noise,
                      sel_max(1 + next.sign * tilt[next.column], 1e-14));
    }
    for (int k = 0; k < 3; k++) leader.motion.weight[field.count][k] = -leader.motion.bound[k];
    if (curve->motion.degree)
        leader.until =
            sel_first_exit(kernels, &tilted, &leader.motion, curve->noise, t, w->limit).at;
    return leader;
}

void sel_lar_decide(sel_walker *w, sel_node *node, double t)
{
    sel_leader leader = next_to_enter(w, node, t);
    node->move = (sel_move){leader.column, leader.sign, 1, false};
    node->until = leader.until;
}
