/* Stepwise regression. The move with the least n log(RSS) + charge is the one with the least
 * loss = RSS_after exp(price) - RSS, which is a polynomial along the curve. */
#include "stepwise.h"

#include <math.h>

#include "backward.h"
#include "gain.h"
#include "screen.h"

/* Rounding in a gain, as a share of it. A group's comes through a factorization of its block. */
static const double GAIN_NOISE = 1e-11;
/* See sel_set_losses. */
static const double LOWEST_PRICE = -2;

/* `gain` is the change in the residual's inner products, whichever way the move goes. */
static void offer(sel_walker *w, sel_move move, const sel_form *gain)
{
    const sel_curve *curve = w->trace->curve;
    sel_option option = {move, .gain = sel_form_along(gain, curve->count, &curve->motion, 1)};
    SEL_PUSH(w->factor.gram->context, &w->options, option);
}

/* A term's gain and rank from the factor itself, for when its block has too few digits. */
static int gain_by_trial(sel_walker *w, const sel_node *node, int term, sel_form *gain)
{
    sel_factor *f = &w->factor;
    int rank = 0;
    sel_walker_sync(w, node);
    *gain = (sel_form){{{0}}};
    for (int j = (int)f->design->term_start[term]; j < f->design->term_start[term + 1]; j++) {
        if (!sel_factor_add(f, j, 0, false)) continue;
        sel_add_gain(gain, f->gain, f->vectors);
        rank++;
    }
    return rank;
}

/* A term's gain and rank, by the quickest way that has the digits. */
static int gain_of_block(sel_walker *w, const sel_node *node, int term, const double *block,
                         sel_form *gain)
{
    bool wide = sel_dwarfs_model(sel_term_width(w->factor.design, term), node->entries.count);
    if (wide) sel_walker_sync(w, node);
    int rank = wide ? sel_gain_of_wide(&w->factor, &node->residual, term, block, gain)
                    : sel_gain_of_block(&w->factor, &node->residual, term, block, gain);
    return rank == SEL_TOO_FRAGILE ? gain_by_trial(w, node, term, gain) : rank;
}

/* The dimensions of the view's rows that the node's model leaves. */
static int dimensions_left(const sel_walker *w, const sel_node *node)
{
    const sel_design *d = w->factor.design;
    return (int)sel_training_rows(d, w->trace->view) - d->intercept - (int)node->entries.count;
}

/* Offer every term that adds rank, and whose margins are in. */
static void offer_groups(sel_walker *w, const sel_node *node)
{
    const sel_design *d = w->factor.design;
    const double *block = node->residual.blocks;
    for (int term = 0; term < d->terms; term++) {
        sel_form gain = {{{0}}};
        bool closed = w->member[term] || sel_has_margin(d, term, w->member, false);
        int rank = closed ? 0 : gain_of_block(w, node, term, block, &gain);
        /* All that fit the rows exactly gain the whole RSS. Rounding must not decide between them.
         */
        if (rank && rank >= dimensions_left(w, node)) {
            rank = dimensions_left(w, node);
            gain = node->residual.training;
        }
        if (rank) offer(w, (sel_move){term, 0, rank, false}, &gain);
        block += (size_t)sel_term_width(d, term) * (size_t)sel_term_width(d, term);
    }
}

/* Single columns all add one rank, so only the best of them needs a loss. */
static void offer_leader(sel_walker *w, sel_node *node, double t)
{
    sel_field field = sel_node_field(w, node);
    sel_leader leader =
        sel_find_leader(w->factor.design->kernels, &field, w->trace->curve, t, w->limit);
    node->move = (sel_move){leader.column, 0, 1, false};
    node->until = sel_min(node->until, leader.until);
    if (leader.column < 0 || !w->procedure->criterion) return;
    /* The gain is (x'r)^2 / |x|^2, with the model projected out of x. */
    sel_form gain = {{{0}}};
    double component[3];
    for (int a = 0; a < field.count; a++)
        component[a] = field.part[a][leader.column] / sqrt(field.width2[leader.column]);
    sel_add_gain(&gain, component, field.count);
    offer(w, node->move, &gain);
}

void sel_offer_additions(sel_walker *w, sel_node *node, double t)
{
    const sel_design *d = w->factor.design;
    if (sel_has_groups(d) || d->margins || dimensions_left(w, node) == 1) offer_groups(w, node);
    else offer_leader(w, node, t);
}

/* Whether a term in the model contains this one, which then may not leave. */
static bool is_margin(const sel_walker *w, int term)
{
    const sel_design *d = w->factor.design;
    for (int other = -1; d->margins && (other = sel_next_term(d, w->member, 1, other)) >= 0;)
        for (int64_t k = d->margin_start[other]; k < d->margin_start[other + 1]; k++)
            if (d->margins[k] == term) return true;
    return false;
}

static void offer_contenders(sel_walker *w, sel_node *node, double t)
{
    sel_find_contenders(w, node, t);
    for (size_t i = 0; i < w->contenders.count; i++) {
        sel_form loss = sel_removal_loss(w, node, w->contenders.at[i]);
        offer(w, (sel_move){w->contenders.at[i], 0, 1, true}, &loss);
    }
}

/* R's step() drops the last term that adds no rank before any other. */
bool sel_offer_removals(sel_walker *w, sel_node *node, double t)
{
    sel_factor *f = &w->factor;
    if (w->keeps_log) {
        offer_contenders(w, node, t);
        return true;
    }
    sel_walker_sync(w, node);
    sel_subspace_begin(&w->subspace, f, w->member);
    sel_subspace_weigh(&w->subspace, f);
    for (int term = f->design->terms; term--;) {
        if (!w->member[term] || w->procedure->kept[term] || is_margin(w, term)) continue;
        sel_form gain = {{{0}}};
        int rank = sel_subspace_loss(&w->subspace, f, term, &gain);
        if (!rank) {
            node->move = (sel_move){term, 0, 0, true};
            return false;
        }
        offer(w, (sel_move){term, 0, rank, true}, &gain);
    }
    return true;
}

/* Price each option, and return the least price. */
static double set_prices(sel_walker *w, const sel_node *node, sel_price *price)
{
    double least = 0;
    for (sel_option *o = w->options.at, *last = NULL; o < w->options.at + w->options.count;
         last = o++) {
        bool same =
            last && last->move.rank == o->move.rank && last->move.removes == o->move.removes;
        o->price = same ? last->price : o->move.rank ? price(w, node, o->move) : 0;
        least = sel_min(least, o->price);
    }
    return least;
}

void sel_set_losses(sel_walker *w, const sel_node *node, double t, sel_price *price)
{
    const sel_trace *trace = w->trace;
    const sel_curve *curve = trace->curve;
    if (w->procedure->criterion) offer(w, SEL_STOP, &(sel_form){{{0}}});
    sel_quartic rss = sel_form_along(&node->residual.training, curve->count, &curve->motion, 1);
    rss.c[0] += curve->noise2; /* so that an exact fit still prefers the lower rank */
    int room = w->procedure->max_rank -
               (int)(w->factor.design->rows - sel_training_rows(w->factor.design, trace->view)) -
               (int)node->entries.count;
    /* A steep rebate would shrink the gains to rounding. Only differences in price matter, so
     * then all are raised. */
    double surcharge = sel_max(LOWEST_PRICE - set_prices(w, node, price), 0), growth = 0,
           known = NAN;
    size_t count = 0;
    for (size_t i = 0; i < w->options.count; i++) {
        sel_option option = w->options.at[i];
        int sign = option.move.removes ? -1 : 1, change = sign * option.move.rank;
        if (option.price != known)
            growth = expm1(sel_min(option.price + surcharge, SEL_HIGHEST_PRICE));
        known = option.price;
        /* loss = (RSS -+ gain) (1 + growth) - RSS */
        for (int k = 0; k < 5; k++)
            option.loss.c[k] = growth * rss.c[k] - sign * (1 + growth) * option.gain.c[k];
        if (!w->procedure->criterion || change <= 0 || change <= room)
            w->options.at[count++] = option;
        else if (trace->mode == SEL_OBSERVE && !trace->view && sel_poly_at(option.loss.c, 4, t) < 0)
            trace->outcome->limited = true;
    }
    w->options.count = count;
}

/* An option's loss less `levels` times its rounding noise. */
static sel_quartic favoured(const sel_option *option, double levels, const sel_curve *curve)
{
    sel_quartic loss = option->loss;
    for (int k = 0; k < 5; k++) loss.c[k] -= levels * curve->slack * GAIN_NOISE * option->gain.c[k];
    loss.c[0] -= levels * curve->noise2;
    return loss;
}

static bool competes(const sel_option *option, int rank)
{
    return !rank || option->move.rank == rank || option->move.term < 0;
}

/* The least loss, with ties and hysteresis as in screen.h. Stopping is the earliest option. */
const sel_option *sel_least_loss(sel_walker *w, sel_node *node, double t, int rank)
{
    const sel_curve *curve = w->trace->curve;
    const sel_option *first = w->options.at, *end = first + w->options.count, *best = NULL;
    int degree = 2 * curve->motion.degree;
    double least = INFINITY;
    for (const sel_option *o = first; o < end; o++)
        if (competes(o, rank)) least = sel_min(least, sel_poly_at(o->loss.c, degree, t));
    for (const sel_option *o = first; o < end; o++) {
        if (!competes(o, rank)) continue;
        sel_quartic loss = favoured(o, 1, curve);
        double value = sel_min(sel_poly_at(loss.c, degree, t), sel_poly_at(o->loss.c, degree, t));
        if (value <= least && (!best || o->move.term < best->move.term)) best = o;
    }
    if (!best) sel_fail(w->factor.gram->context, SEL_UNSTABLE);

    /* The choice stands until a rival's loss is two noise levels below its own. */
    sel_quartic standing = favoured(best, 2, curve);
    for (const sel_option *o = first; o < end && degree; o++) {
        double lead[5];
        for (int k = 0; k < 5; k++) lead[k] = standing.c[k] - o->loss.c[k];
        if (o != best && competes(o, rank))
            node->until = sel_min(node->until, sel_first_positive(lead, degree, t, node->until));
    }
    return best;
}

static void decide(sel_walker *w, sel_node *node, double t)
{
    sel_direction direction = w->procedure->direction;
    node->move = SEL_STOP;
    node->until = w->limit;
    w->options.count = 0;
    if (direction != SEL_FORWARD && !sel_offer_removals(w, node, t)) return;
    if (direction != SEL_BACKWARD) sel_offer_additions(w, node, t);
    if (!w->options.count) return;
    sel_set_losses(w, node, t, sel_criterion_price);
    node->move = sel_least_loss(w, node, t, 0)->move;
}

static void *open_walker(sel_gram *gram, const sel_procedure *procedure)
{
    return sel_walker_open(gram, procedure, (sel_stepper){decide, .with_signs = false});
}

const sel_method sel_stepwise_method = {"stepwise", open_walker, sel_walk, .penalized = false};
