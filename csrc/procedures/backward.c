#include "backward.h"

#include <math.h>

#include "gain.h"
#include "screen.h"

/* Where v has been larger than this, updates would cancel too many digits. */
static const double MOST_INFLATION = 100;
/* Costs this close, as a share and in noise levels, are left for the losses to tell apart. */
static const double NEAR_SHARE = 1e-8, NEAR_LEVELS = 100;

static sel_context *context_of(const sel_walker *w) { return w->factor.gram->context; }

/* By column: v, and then b for each of the curve's vectors. */
static double *weight_row(const sel_walker *w, const sel_node *node, int row)
{
    return node->weights.at + (size_t)row * w->factor.design->length;
}

static void make_room(sel_walker *w, sel_node *node)
{
    SEL_RESERVE(context_of(w), &node->weights,
                (size_t)(1 + w->factor.vectors) * w->factor.design->length);
}

static void weigh_afresh(sel_walker *w, sel_node *node)
{
    const sel_factor *f = &w->factor;
    make_room(w, node);
    sel_subspace_weigh(&w->subspace, f);
    node->inflation = 0;
    for (int k = 0; k < f->size; k++) {
        double variance = weight_row(w, node, 0)[f->columns[k]] = w->subspace.coef[f->vectors][k];
        for (int a = 0; a < f->vectors; a++)
            weight_row(w, node, 1 + a)[f->columns[k]] = w->subspace.coef[a][k];
        node->inflation = sel_max(node->inflation, variance);
    }
}

void sel_backward_begin(sel_walker *w, sel_node *root)
{
    const sel_design *d = w->factor.design;
    w->removed.count = 0;
    w->keeps_log = w->procedure->direction == SEL_BACKWARD && !sel_has_groups(d) && !d->margins &&
                   (size_t)w->factor.size == d->columns;
    if (w->keeps_log) weigh_afresh(w, root);
}

static double *logged(const sel_walker *w, size_t index)
{
    return w->directions.at + index * w->factor.design->length;
}

void sel_log_removal(sel_walker *w, int column, int position)
{
    const sel_factor *f = &w->factor;
    SEL_PUSH(context_of(w), &w->removed, column);
    SEL_RESERVE(context_of(w), &w->directions, w->removed.count * f->design->length);
    double *direction =
        memset(logged(w, w->removed.count - 1), 0, f->design->length * sizeof(double));
    for (int k = 0; k < f->size; k++) direction[f->columns[k]] = f->direction[k + (k >= position)];
    direction[column] = f->direction[position];
}

void sel_undo_removals(sel_walker *w, const sel_node *node)
{
    size_t missing = 0;
    for (size_t k = 0; k < node->entries.count; k++)
        missing += w->factor.position[node->entries.at[k].column] < 0;
    while (missing) {
        int column = w->removed.at[--w->removed.count];
        sel_factor_restore(&w->factor, column, logged(w, w->removed.count));
        /* The walker's members may already lack the term that the node removes. */
        missing -= w->member[column] || column == node->move.term;
    }
}

void sel_weigh_child(sel_walker *w, const sel_node *node, sel_node *child)
{
    const sel_factor *f = &w->factor;
    if (node->inflation > MOST_INFLATION) {
        weigh_afresh(w, child);
        return;
    }
    const sel_kernels *kernels = f->design->kernels;
    const double *direction = logged(w, w->removed.count - 1);
    size_t length = f->design->length;
    make_room(w, child);
    child->inflation = node->inflation;
    kernels->add_squares(weight_row(w, child, 0), weight_row(w, node, 0), -1, direction, length);
    for (int a = 0; a < f->vectors; a++)
        kernels->add_multiple(weight_row(w, child, 1 + a), weight_row(w, node, 1 + a), -f->gain[a],
                              direction, length);
}

/* A point of the curve, and the costs there that are clearly less and more than the leader's. */
typedef struct {
    sel_probe probe;
    double less, more;
} checkpoint;

static checkpoint checkpoint_at(const sel_walker *w, const sel_field *field, int leader,
                                sel_probe probe)
{
    double cost = pow(sel_value_at(field, &probe, (size_t)leader), 2) / field->width2[leader];
    double margin = cost * NEAR_SHARE + NEAR_LEVELS * w->trace->curve->noise2;
    return (checkpoint){probe, cost - margin, cost + margin};
}

/* Whether a column's coefficient has the given sign there, and its cost is clearly more. The
 * condition is convex, so if it holds at a stretch's control points it holds throughout. */
static bool is_clear(const sel_field *field, const checkpoint *at, int column, double sign)
{
    double value = sel_value_at(field, &at->probe, (size_t)column);
    return value * sign > 0 && value * value > at->more * field->width2[column];
}

/* Whether it has come to cost clearly less, or has passed through zero. */
static bool has_led(const sel_field *field, const checkpoint *at, int column, double sign)
{
    double value = sel_value_at(field, &at->probe, (size_t)column);
    return value * fabs(value) * copysign(1, sign) < at->less * field->width2[column];
}

static int set_ahead(const sel_walker *w, const sel_field *field, int leader, double t,
                     double until, checkpoint *ahead)
{
    sel_probe probes[2];
    int count = sel_control_probes(&w->trace->curve->motion, t, until, probes);
    for (int i = 0; i < count; i++) ahead[i] = checkpoint_at(w, field, leader, probes[i]);
    return count;
}

/* The free column that costs least at a point, or -1. Each coefficient there goes to `values`. */
static int find_cheapest(const sel_walker *w, const sel_node *node, const sel_field *field,
                         const sel_probe *probe, double *values)
{
    int cheapest = -1;
    double least = INFINITY;
    w->factor.design->kernels->combine(values, field->part, probe->weight, field->count,
                                       field->length, false, NULL);
    for (size_t k = 0; k < node->entries.count; k++) {
        int j = node->entries.at[k].column;
        if (!(values[j] * values[j] < least * field->width2[j]) || w->procedure->kept[j]) continue;
        least = values[j] * values[j] / field->width2[j];
        cheapest = j;
    }
    return cheapest;
}

void sel_find_contenders(sel_walker *w, sel_node *node, double t)
{
    const sel_motion *motion = &w->trace->curve->motion;
    sel_field field = {w->factor.vectors, .width2 = weight_row(w, node, 0),
                       .length = w->factor.design->length};
    for (int a = 0; a < field.count; a++) field.part[a] = weight_row(w, node, 1 + a);
    sel_probe probe = sel_probe_at(motion, t);
    int leader = find_cheapest(w, node, &field, &probe, w->row);
    w->contenders.count = 0;
    if (leader < 0) return;

    checkpoint now = checkpoint_at(w, &field, leader, probe), ahead[2];
    int count = set_ahead(w, &field, leader, t, node->until, ahead);
    for (size_t k = 0; k < node->entries.count; k++) {
        int j = node->entries.at[k].column;
        double coef = w->row[j];
        bool behind = coef * coef > now.more * field.width2[j];
        if (behind && is_clear(&field, ahead, j, coef) &&
            (count < 2 || is_clear(&field, ahead + 1, j, coef)))
            continue;
        if (w->procedure->kept[j]) continue;
        SEL_PUSH(context_of(w), &w->contenders, j);
        /* Halve the stretch while this column has led by its middle. */
        for (double middle;
             behind && t < (middle = 0.5 * (t + node->until)) && middle < node->until;) {
            checkpoint halfway = checkpoint_at(w, &field, leader, sel_probe_at(motion, middle));
            if (!has_led(&field, &halfway, j, coef)) break;
            count = set_ahead(w, &field, leader, t, node->until = middle, ahead);
        }
    }
}

sel_form sel_removal_loss(const sel_walker *w, const sel_node *node, int column)
{
    double component[SEL_PARTS], scale = 1 / sqrt(weight_row(w, node, 0)[column]);
    for (int a = 0; a < w->factor.vectors; a++)
        component[a] = weight_row(w, node, 1 + a)[column] * scale;
    sel_form loss = {{{0}}};
    sel_add_gain(&loss, component, w->factor.vectors);
    return loss;
}
