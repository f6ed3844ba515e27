#include "walk.h"

#include <math.h>
#include <string.h>

#include "backward.h"
#include "screen.h"

/* Above this many columns, a scan of a node costs more than the crossings that a long look finds.
 */
enum { LOOK_FAR_COLUMNS = 1000 };

sel_walker *sel_walker_open(sel_gram *gram, const sel_procedure *procedure, sel_stepper stepper)
{
    const sel_design *d = gram->design;
    sel_walker *w = SEL_NEW(gram->context, sel_walker, 1);
    *w = (sel_walker){.stepper = stepper, .procedure = procedure};
    sel_factor_init(&w->factor, gram, NULL);
    /* Every trace adds the same long runs of columns: a wide term's, or going backward all. */
    w->factor.remembers = procedure->direction == SEL_BACKWARD;
    if (sel_has_groups(d) || w->factor.remembers) sel_factor_use_memo(&w->factor);
    w->member = SEL_NEW(gram->context, uint8_t, (size_t)d->terms);
    w->wanted = SEL_NEW(gram->context, int8_t, d->columns);
    w->row = SEL_NEW(gram->context, double, 2 * d->length);
    w->unit_widths = w->row + d->length;
    for (size_t j = 0; j < d->length; j++) w->unit_widths[j] = j < d->columns ? 1 : INFINITY;
    return w;
}

static sel_context *context_of(const sel_walker *w) { return w->factor.gram->context; }

static int depth_of(const sel_walker *w, int candidate)
{
    return w->procedure->fewest_steps + candidate;
}

/* The node for a depth. One from which no term can enter needs no correlations. */
static sel_node *node_at(sel_walker *w, int depth)
{
    if ((size_t)depth == w->nodes.count) {
        const sel_procedure *p = w->procedure;
        sel_node *node = SEL_NEW(context_of(w), sel_node, 1);
        bool adds = p->direction != SEL_BACKWARD && depth < depth_of(w, p->candidates - 1);
        sel_residual_init(&node->residual, &w->factor, adds ? 3 + w->stepper.with_signs : 0, true);
        SEL_PUSH(context_of(w), &w->nodes, node);
    }
    return w->nodes.at[depth];
}

sel_field sel_node_field(const sel_walker *w, const sel_node *node)
{
    double *const *corr = node->residual.corr;
    return (sel_field){.count = w->factor.vectors,
                       .part = {corr[0], corr[1], corr[2], corr[3]},
                       .width2 = node->residual.blocks,
                       .length = w->factor.design->length};
}

void sel_walker_sync(sel_walker *w, const sel_node *node)
{
    sel_factor *f = &w->factor;
    const sel_entry *entries = node->entries.at;
    int size = (int)node->entries.count, same = 0;
    if (w->keeps_log) sel_undo_removals(w, node);
    /* The columns that already lead the factor stay. Of the rest, those not wanted with the same
     * sign (held as sign + 2) leave, and those missing enter. */
    while (same < size && same < f->size && entries[same].column == f->columns[same] &&
           entries[same].sign == f->signs[same])
        same++;
    for (int k = same; k < size; k++) w->wanted[entries[k].column] = (int8_t)(entries[k].sign + 2);
    for (int k = f->size - 1; k >= same; k--) {
        int column = f->columns[k];
        if (w->wanted[column] == f->signs[k] + 2) continue;
        sel_factor_remove(f, k);
        if (w->keeps_log) sel_log_removal(w, column, k);
    }
    for (int k = same; k < size; k++) w->wanted[entries[k].column] = 0;
    for (int k = same; k < size; k++)
        if (f->position[entries[k].column] < 0)
            sel_factor_add(f, entries[k].column, entries[k].sign, true);
}

/* Add those of a term's columns that add rank. Returns where the newest residual is. */
static sel_residual *add_term(sel_walker *w, int term, int sign, sel_residual *from,
                              sel_residual *to)
{
    const sel_design *d = w->factor.design;
    if (sel_term_width(d, term) >= SEL_WIDE_TERM)
        return sel_residual_add_wide(to, from, &w->factor, term, w->row) ? to : from;
    for (int j = (int)d->term_start[term]; j < d->term_start[term + 1]; j++) {
        if (w->factor.position[j] >= 0 || !sel_factor_add(&w->factor, j, sign, false)) continue;
        sel_residual_add(to, from, &w->factor, w->row);
        from = to;
    }
    return from;
}

/* Take a term's columns out. `to` becomes the residual without them. */
static void remove_term(sel_walker *w, int term, sel_residual *from, sel_residual *to)
{
    sel_factor *f = &w->factor;
    const sel_design *d = f->design;
    for (int64_t j = d->term_start[term + 1]; j-- > d->term_start[term];) {
        if (f->position[j] < 0) continue;
        sel_residual_remove(to, from, f, f->position[j], w->row);
        from = to;
    }
    if (from != to) {
        sel_residual_copy(to, from, f);
        return;
    }
    /* The remaining terms' aliased columns may now add rank. */
    for (int other = 0; other < d->terms; other++)
        if (w->member[other]) add_term(w, other, 0, to, to);
}

/* Note the factor's columns in the node, and its held-out error along the curve. */
static void finish_node(sel_walker *w, sel_node *node, uint64_t model, uint64_t state)
{
    const sel_factor *f = &w->factor;
    SEL_RESERVE(context_of(w), &node->entries, f->size);
    node->entries.count = (size_t)f->size;
    for (int k = 0; k < f->size; k++) node->entries.at[k] = (sel_entry){f->columns[k], f->signs[k]};
    node->error = sel_residual_error(&node->residual, f, f->vectors, &f->curve->motion);
    node->model = model;
    node->state = state;
    node->until = -INFINITY;
}

/* Fetch the columns of X'X that the term needs, with its likeliest successors in the same pass. */
static void load_term(sel_walker *w, int term, const sel_node *node, double t)
{
    sel_gram *gram = w->factor.gram;
    const sel_design *d = gram->design;
    int columns[SEL_BUNDLE], count = 0;
    if (sel_has_groups(d)) {
        for (int j = (int)d->term_start[term]; j < d->term_start[term + 1] && count < SEL_BUNDLE;
             j++)
            columns[count++] = j;
        sel_gram_load(gram, w->trace->view, columns, count);
    } else if (!*sel_gram_slot(gram, w->trace->view, term)) {
        sel_field field = sel_node_field(w, node);
        sel_probe probe = sel_probe_at(&w->trace->curve->motion, t);
        sel_gram_anticipate(gram, w->trace->view, term, &field, &probe);
    }
}

/* Least squares does not depend on the order of entry, so neither does the state. */
static uint64_t state_after(const sel_walker *w, const sel_node *node)
{
    sel_move move = node->move;
    uint64_t state = node->state ^ sel_signed_key(move.term, move.sign);
    /* When a term loses rank in a fold, the held-out predictions depend on the order so far. */
    bool ordered = w->trace->view && move.rank < sel_term_width(w->factor.design, move.term);
    return ordered ? state ^ sel_key(node->state) : state;
}

/* Make the node's move. The child is marked unbuilt meanwhile, in case of an interrupt. */
static void build_child(sel_walker *w, sel_node *node, sel_node *child, uint64_t state, double t)
{
    sel_move move = node->move;
    sel_residual *from = &node->residual, *to = &child->residual;
    child->state = 0;
    if (!move.removes)
        sel_gram_prefetch(w->factor.gram, w->trace->view,
                          (int)w->factor.design->term_start[move.term]);
    sel_walker_sync(w, node);
    if (w->keeps_log) {
        int position = w->factor.position[move.term];
        sel_residual_remove(to, from, &w->factor, position, w->row);
        sel_log_removal(w, move.term, position);
        sel_weigh_child(w, node, child);
    } else if (move.removes) {
        remove_term(w, move.term, from, to);
    } else {
        if (to->corr[0]) load_term(w, move.term, node, t);
        if (add_term(w, move.term, move.sign, from, to) != to) {
            /* It was chosen for its rank, so at the edge of aliasing it still enters. */
            sel_factor_add(&w->factor, (int)w->factor.design->term_start[move.term], move.sign,
                           true);
            sel_residual_add(to, from, &w->factor, w->row);
        }
    }
    finish_node(w, child, node->model ^ sel_signed_key(move.term, 0), state);
}

/* A barred term passes for one that is in already, so it is never offered. */
static void bar_terms(sel_walker *w, sel_node *root)
{
    const sel_design *d = w->factor.design;
    for (int term = -1; (term = sel_next_term(d, w->procedure->barred, 1, term)) >= 0;) {
        w->member[term] = true;
        if (root->residual.blocks && !sel_has_groups(d)) root->residual.blocks[term] = INFINITY;
    }
}

/* The node with the kept terms or, going backward, with all. Kept terms come first, so that of
 * two aliased terms it is the other that adds no rank. */
static void build_root(sel_walker *w)
{
    const sel_design *d = w->factor.design;
    const sel_trace *trace = w->trace;
    sel_node *root = node_at(w, 0);
    sel_factor_begin(&w->factor, trace->curve, trace->view, w->stepper.with_signs);
    sel_residual_begin(&root->residual, &w->factor);

    uint64_t model = 0;
    bool backward = w->procedure->direction == SEL_BACKWARD;
    if (backward) memset(w->member, 1, (size_t)d->terms);
    else memcpy(w->member, w->procedure->kept, (size_t)d->terms);
    for (int kept = 1; kept >= !backward; kept--)
        for (int term = -1; (term = sel_next_term(d, w->procedure->kept, kept, term)) >= 0;) {
            add_term(w, term, 0, &root->residual, &root->residual);
            model ^= sel_signed_key(term, 0);
            if (trace->mode == SEL_OBSERVE && !trace->view)
                SEL_PUSH(context_of(w), &trace->outcome->order, ((sel_pick){term, 0}));
        }
    if (w->procedure->barred) bar_terms(w, root);
    sel_backward_begin(w, root);
    finish_node(w, root, model, sel_key(UINT32_MAX) ^ model);
}

/* Record the node as the answer of every candidate from one depth to another. */
static void record(sel_walker *w, const sel_node *node, int shallowest, int deepest, double lo,
                   double hi)
{
    const sel_trace *trace = w->trace;
    if (trace->mode == SEL_SAME_MODEL && node->model != trace->goal->model) return;
    if (trace->mode == SEL_SAME_TERM && !sel_has_required(trace->goal, w->member)) return;
    int first = shallowest - w->procedure->fewest_steps;
    if (first < trace->first) first = trace->first;
    for (int k = first; k <= trace->last && depth_of(w, k) <= deepest; k++)
        sel_table_record(trace->table, trace->view, k, lo, hi, &node->error);
}

/* Add a move to the outcome: to the view's path and, on all rows, to the order of entry. */
static void observe(sel_walker *w, sel_move move, uint64_t state)
{
    sel_outcome *outcome = w->trace->outcome;
    sel_path_append(context_of(w), outcome, w->trace->view, state);
    if (w->trace->view || move.term < 0) return;
    if (!move.removes) {
        SEL_PUSH(context_of(w), &outcome->order, ((sel_pick){move.term, move.sign}));
        return;
    }
    size_t kept = 0;
    for (size_t k = 0; k < outcome->order.count; k++)
        if (outcome->order.at[k].term != move.term)
            outcome->order.at[kept++] = outcome->order.at[k];
    outcome->order.count = kept;
}

/* Whether the move, which leads to `state` (0 for a stop), can still give the outcome. */
static bool admits(sel_walker *w, int depth, sel_move move, uint64_t state)
{
    const sel_trace *trace = w->trace;
    switch (trace->mode) {
    case SEL_OBSERVE: observe(w, move, state); return true;
    case SEL_SAME_PATH:
        return sel_path_has(trace->goal->outcome, trace->view, depth, state);
        /* Going one way, a term that enters or leaves against the model is never put right. */
    case SEL_SAME_MODEL:
        return move.term < 0 || w->procedure->direction == SEL_BOTH ||
               trace->goal->member[move.term] != move.removes;
    default: return true;
    }
}

/* Once a fold's model spans the curve's direction, the residual only changes scale along it. If
 * the observed response passed through the same node, every later move is the observed one. */
static bool rejoins_observed(const sel_walker *w, int depth, const sel_node *node)
{
    const sel_trace *trace = w->trace;
    return trace->view && trace->curve->motion.degree && depth &&
           sel_path_has(trace->goal->outcome, trace->view, depth - 1, node->state) &&
           sel_only_rescales(trace->curve, &node->residual.training) &&
           sel_only_rescales(trace->curve, &node->residual.held_out);
}

/* The held-out errors are the observed ones times the square of the residual's scale. */
static void record_observed(sel_walker *w, int first, double lo, double hi)
{
    const sel_trace *trace = w->trace;
    for (int k = first > trace->first ? first : trace->first; k <= trace->last; k++) {
        double observed =
            trace->goal->outcome->fold_error[sel_table_cell(trace->table, trace->view, k)];
        sel_quartic error = sel_rescaled(trace->curve, observed);
        sel_table_record(trace->table, trace->view, k, lo, hi, &error);
    }
}

/* Whether no later move can change if the required variables are in: going forward once they
 * are, and going backward once they are not. */
static bool is_settled(const sel_walker *w)
{
    sel_direction direction = w->procedure->direction;
    return w->trace->mode == SEL_SAME_TERM && direction != SEL_BOTH &&
           sel_has_required(w->trace->goal, w->member) == (direction == SEL_FORWARD);
}

/* Whether the walk has had this node's model before, and so would go round for ever. That depends
 * on the way here, so it is no part of the node's own move. */
static bool closes_cycle(const sel_walker *w, int depth)
{
    for (int k = depth - 2; k >= 0 && w->procedure->direction == SEL_BOTH; k -= 2)
        if (w->nodes.at[k]->model == w->nodes.at[depth]->model) return true;
    return false;
}

/* Trace everything below a node on [lo, hi], where the procedure passes through that node. */
static void visit(sel_walker *w, int depth, double lo, double hi)
{
    sel_node *node = w->nodes.at[depth];
    int deepest = depth_of(w, w->trace->last), stalls = 0;
    if (rejoins_observed(w, depth, node)) {
        record_observed(w, depth - w->procedure->fewest_steps, lo, hi);
        return;
    }
    if (is_settled(w) || closes_cycle(w, depth)) {
        record(w, node, depth, deepest, lo, hi);
        return;
    }
    record(w, node, depth, depth, lo, hi);
    for (double end; depth < deepest && lo < hi; lo = end) {
        if (!(node->until > lo)) {
            w->stepper.decide(w, node, lo);
            node->until = sel_ensure_progress(context_of(w), lo, node->until, &stalls);
            sel_spend(context_of(w), 8 * w->factor.design->block_length);
        }
        end = sel_min(hi, node->until);
        sel_move move = node->move;
        uint64_t state = move.term < 0 ? 0 : state_after(w, node);
        if (!admits(w, depth, move, state)) continue;
        if (move.term < 0) {
            record(w, node, depth + 1, deepest, lo, end);
            continue;
        }
        sel_node *child = node_at(w, depth + 1);
        w->member[move.term] = !move.removes;
        if (child->state != state) build_child(w, node, child, state, lo);
        visit(w, depth + 1, lo, end);
        w->member[move.term] = move.removes;
    }
}

void sel_walk(void *walker, const sel_trace *trace)
{
    sel_walker *w = walker;
    const sel_set *domain = trace->domain;
    w->trace = trace;
    for (size_t depth = 0; depth < w->nodes.count; depth++) w->nodes.at[depth]->state = 0;
    build_root(w);
    for (size_t i = 0; i < domain->count; i++) {
        w->limit =
            domain->at[w->factor.design->length > LOOK_FAR_COLUMNS ? domain->count - 1 : i].hi;
        visit(w, 0, domain->at[i].lo, domain->at[i].hi);
    }
}
