/* The lasso and the elastic net: a grid of penalties, each traced along a curve.
 *
 * On a view of n rows the objective is |y - X b|^2 / 2 + penalty sum_j w_j |b_j| + ridge
 * sum_j (w_j b_j)^2 / 2, with penalty = n alpha l1_ratio and ridge = n alpha (1 - l1_ratio). */
#include <math.h>
#include <string.h>

#include "floors.h"
#include "homotopy.h"
#include "lasso_weights.h"
#include "membership.h"
#include "moving_ridge.h"

/* Below this share of |y|, a saturated fit's correlations are rounding. A fold gives only its
 * error, which can bear more of that. */
static const double LEAST_PENALTY = 1e-8, LEAST_FOLD_PENALTY = 1e-9;

/* A stretch of the curve on which the grid's unit, times the denominator, is one polynomial. */
typedef struct {
    double lo, hi, unit[3];
} sel_stretch;

typedef struct {
    const sel_procedure *procedure;
    const sel_trace *trace;
    double *penalty;          /* each standardized column's weight in the L1 norm */
    double *eligible;         /* their squares, with infinity for a column that never enters */
    double *inside, *outside; /* the same for the observed support alone, and for the rest */
    /* The anchor goes down the grid at a stretch's start, and the runner goes along from it. */
    sel_homotopy anchor, runner;
    sel_expansion expansion;
    sel_membership membership;
    sel_floors *floors; /* NULL until they are wanted */
    SEL_LIST(sel_stretch) stretches;
    sel_set allowed;
    int candidate;
} sel_lasso;

static void *open_lasso(sel_gram *gram, const sel_procedure *procedure)
{
    const sel_design *d = gram->design;
    sel_lasso *l = SEL_NEW(gram->context, sel_lasso, 1);
    l->procedure = procedure;
    l->penalty = SEL_NEW(gram->context, double, 4 * d->length);
    l->eligible = l->penalty + d->length;
    l->inside = l->eligible + d->length;
    l->outside = l->inside + d->length;
    sel_lasso_weights(d, procedure, l->penalty, l->eligible);
    sel_homotopy_init(&l->anchor, gram, l->penalty, procedure->kept);
    sel_homotopy_init(&l->runner, gram, l->penalty, procedure->kept);
    return l;
}

static sel_context *context_of(const sel_lasso *l) { return l->anchor.factor.gram->context; }

/* Divide the domain into stretches. A relative grid's unit is max |X'y| / (n l1_ratio). */
static void find_stretches(sel_lasso *l)
{
    const sel_trace *trace = l->trace;
    const sel_curve *curve = trace->curve;
    const sel_design *d = l->anchor.factor.design;
    bool moves = l->procedure->relative && !trace->frozen;
    if (moves) sel_homotopy_begin(&l->anchor, curve, 0, l->eligible);
    sel_field field = sel_homotopy_field(&l->anchor, curve->count);
    double scale = curve->y_scale / ((double)d->rows * l->procedure->l1_ratio);

    int stalls = 0;
    l->stretches.count = 0;
    for (size_t i = 0; i < trace->domain->count; i++)
        for (sel_interval rest = trace->domain->at[i]; rest.lo < rest.hi;) {
            sel_stretch stretch = {rest.lo, rest.hi, {0}};
            double unit = l->procedure->relative && !moves ? trace->goal->outcome->alpha_unit : 1;
            for (int k = 0; k < 3; k++) stretch.unit[k] = unit * curve->denominator[k];
            /* The maximum is one column's correlation until another takes the lead. */
            if (moves) {
                sel_leader top = sel_find_leader(d->kernels, &field, curve, rest.lo, rest.hi);
                stretch.hi = sel_min(
                    rest.hi, sel_ensure_progress(context_of(l), rest.lo, top.until, &stalls));
                for (int k = 0; k < 3 && top.column >= 0; k++)
                    stretch.unit[k] = scale * top.motion.bound[k];
            }
            SEL_PUSH(context_of(l), &l->stretches, stretch);
            rest.lo = stretch.hi;
        }
}

/* On all rows only the observed support matters. It is the solution exactly where it solves the
 * problem restricted to its own columns and no other column is out of bounds. */
static bool is_restricted(const sel_trace *trace)
{
    return !trace->view && (trace->mode == SEL_SAME_MODEL || trace->mode == SEL_SAME_PATH);
}

static void restrict_columns(sel_lasso *l)
{
    const sel_design *d = l->anchor.factor.design;
    for (size_t j = 0; j < d->length; j++) {
        bool member = j < d->columns && l->trace->goal->member[j];
        l->inside[j] = member ? l->eligible[j] : INFINITY;
        l->outside[j] = member ? INFINITY : l->eligible[j];
    }
}

/* Whether the solution is one that the trace records. */
static bool matches(const sel_lasso *l, const sel_homotopy *h)
{
    const sel_trace *trace = l->trace;
    switch (trace->mode) {
    case SEL_SAME_TERM: return sel_has_required(trace->goal, h->member);
    case SEL_SAME_MODEL: return h->model == trace->goal->model;
    case SEL_SAME_PATH: /* on all rows, only the chosen penalty was observed */
        return sel_path_has(trace->goal->outcome, trace->view, trace->view ? l->candidate : 0,
                            h->state);
    default: return true;
    }
}

/* Take from `allowed` the points of [lo, hi] at which a column outside is out of bounds. */
static void exclude_outsiders(sel_lasso *l, const sel_homotopy *h, const sel_motion *motion,
                              double lo, double hi)
{
    const sel_kernels *kernels = h->factor.design->kernels;
    sel_field field = sel_homotopy_field(h, h->factor.parts);
    field.width2 = l->outside;
    double floor = 3 * l->trace->curve->noise;
    /* |correlation| - penalty is convex in the motion's weights, so a column that is within bounds
     * at each control point is so throughout. */
    sel_probe probes[3] = {sel_probe_at(motion, lo)};
    int count = 1 + sel_control_probes(motion, lo, hi, probes + 1);
    for (int i = 0; i < count; i++)
        for (size_t j = 0; l->allowed.count && (j = kernels->next_suspect(&field, probes + i, 1,
                                                                          floor, j)) < field.length;
             j++)
            for (int sign = -1; sign <= 1 && field.width2[j] < INFINITY; sign += 2) {
                double excess[3];
                sel_excess_along(&field, motion, j, sign, floor, excess);
                sel_remove_positive(context_of(l), &l->allowed, excess, 2, 0, lo, hi);
            }
}

static void record_allowed(sel_lasso *l, const sel_quartic *error)
{
    for (size_t i = 0; i < l->allowed.count; i++)
        sel_table_record(l->trace->table, l->trace->view, l->candidate, l->allowed.at[i].lo,
                         l->allowed.at[i].hi, error);
}

static void allow(sel_lasso *l, double lo, double hi)
{
    SEL_RESERVE(context_of(l), &l->allowed, 1);
    l->allowed.at[0] = (sel_interval){lo, hi};
    l->allowed.count = 1;
}

/* Record a stretch of one signed support, as far as it meets the goal. */
static void report(void *data, const sel_homotopy *h, const sel_motion *motion, double lo,
                   double hi)
{
    sel_lasso *l = data;
    if (!matches(l, h)) return;
    allow(l, lo, hi);
    if (is_restricted(l->trace)) exclude_outsiders(l, h, motion, lo, hi);
    sel_quartic error = sel_homotopy_error(h, motion);
    record_allowed(l, &error);
}

static void report_expansion(void *data, const sel_homotopy *h, double lo, double hi)
{
    sel_lasso *l = data;
    if (!matches(l, h)) return;
    allow(l, lo, hi);
    if (is_restricted(l->trace)) sel_expansion_exclude(&l->expansion, h, l->outside, &l->allowed);
    sel_quartic error = sel_expansion_error(&l->expansion, &l->runner);
    record_allowed(l, &error);
}

/* Under rounding a fold can fall short of saturation, so half of the way there counts. */
static bool fold_is_lost(const sel_factor *f, double penalty)
{
    size_t rows = sel_training_rows(f->design, f->view);
    if (f->design->columns + f->design->intercept <= rows || 2 * (size_t)f->size < rows)
        return false;
    double heaviest = 0;
    for (int k = 0; k < f->size; k++) heaviest = sel_max(heaviest, f->penalty[f->columns[k]]);
    return heaviest > 0 && penalty * heaviest < LEAST_FOLD_PENALTY;
}

/* Write the solution at the observed response to the outcome. Each coefficient is that of least
 * squares on the support, less penalty (X'X)^-1 signs. */
static void observe(sel_lasso *l, const sel_motion *motion, double unit)
{
    const sel_factor *f = &l->anchor.factor;
    sel_outcome *outcome = l->trace->outcome;
    sel_path_append(context_of(l), outcome, f->view, l->anchor.state);
    outcome->alpha_unit = unit;
    if (f->view) {
        outcome->limited |= fold_is_lost(f, motion->bound[0]);
        return;
    }
    /* In a saturated fit the correlations are of the penalty's size, so it must exceed noise. */
    bool saturated = (size_t)(f->size + f->design->intercept) >= f->design->rows;
    for (int j = -1; (j = sel_next_term(f->design, l->procedure->kept, 1, j)) >= 0;)
        if (f->position[j] < 0) SEL_PUSH(context_of(l), &outcome->order, ((sel_pick){j, 0}));
    for (int k = 0; k < f->size; k++) {
        sel_pick pick = {f->columns[k], f->coef[0][k] - motion->bound[0] * f->coef[1][k]};
        SEL_PUSH(context_of(l), &outcome->order, pick);
        outcome->limited |= saturated && f->signs[k] &&
                            motion->bound[0] * f->penalty[f->columns[k]] < LEAST_PENALTY;
    }
}

/* Under SEL_SAME_PATH, later candidates matter only where this one matched. */
static sel_interval still_open(const sel_lasso *l, sel_interval open)
{
    const sel_table *table = l->trace->table;
    size_t cell = sel_table_cell(table, l->trace->view, l->candidate), i = table->head[cell];
    while (i && table->pieces.at[i].hi <= open.lo) i = table->pieces.at[i].next;
    if (!i) return (sel_interval){0, 0};
    return (sel_interval){sel_max(open.lo, table->pieces.at[i].lo),
                          table->pieces.at[table->tail[cell]].hi};
}

/* An alpha's penalty and ridge on a stretch, times the curve's denominator. The L1 penalty is
 * in y's units, and the ridge in none. */
typedef struct {
    double penalty[3], ridge[3];
} penalties;

static penalties penalties_for(const sel_lasso *l, const sel_stretch *stretch, double alpha)
{
    const sel_procedure *p = l->procedure;
    alpha *= sel_training_weight(l->anchor.factor.design, l->trace->view);
    penalties own;
    for (int k = 0; k < 3; k++) {
        own.penalty[k] = alpha * p->l1_ratio * stretch->unit[k] / l->trace->curve->y_scale;
        own.ridge[k] = alpha * (1 - p->l1_ratio) * stretch->unit[k];
    }
    return own;
}

static penalties penalties_on(const sel_lasso *l, const sel_stretch *stretch)
{
    return penalties_for(l, stretch, l->procedure->alphas[l->candidate]);
}

/* Trace `count` adjacent stretches. Lower the penalty at the first one's start, and from each
 * candidate follow a copy of that solution to the last one's end. */
static void trace_run(sel_lasso *l, const sel_stretch *stretches, size_t count)
{
    const sel_trace *trace = l->trace;
    const sel_curve *curve = trace->curve;
    double previous = INFINITY, t = stretches->lo;
    sel_interval open = {t, stretches->hi};
    bool moving_ridge =
        l->procedure->l1_ratio < 1 && sel_ratio_varies(stretches->unit, curve, open);
    sel_homotopy_begin(&l->anchor, curve, trace->view,
                       is_restricted(trace) ? l->inside : l->eligible);
    if (!is_restricted(trace)) sel_homotopy_allow_rows(&l->anchor);

    for (l->candidate = trace->first; l->candidate <= trace->last && open.lo < open.hi;
         l->candidate++) {
        penalties own = penalties_on(l, stretches);
        sel_motion motion = sel_homotopy_motion(curve, own.penalty);
        double start = sel_poly_at(own.penalty, 2, t);
        sel_homotopy_lower(&l->anchor, t, previous, start,
                           sel_poly_at(own.ridge, 2, t) / sel_poly_at(curve->denominator, 2, t));
        previous = start;

        if (!curve->motion.degree) {
            report(l, &l->anchor, &motion, open.lo, open.hi);
            if (trace->mode == SEL_OBSERVE) observe(l, &motion, stretches->unit[0]);
            continue;
        }
        /* What lies before the open part is not needed again, so the anchor moves up. */
        if (open.lo > t && !moving_ridge) {
            sel_homotopy_follow(&l->anchor, &motion, t, open.lo, NULL, NULL);
            t = open.lo;
            previous = sel_poly_at(own.penalty, 2, t);
        }
        bool last = l->candidate == trace->last && !moving_ridge;
        sel_homotopy *runner = last ? &l->anchor : &l->runner;
        if (!last) sel_homotopy_copy(runner, &l->anchor);
        if (moving_ridge)
            sel_expansion_follow(&l->expansion, runner, &motion, own.ridge, t, open.hi,
                                 report_expansion, l);
        else sel_homotopy_follow(runner, &motion, open.lo, open.hi, report, l);
        for (const sel_stretch *next = stretches + 1; next < stretches + count; next++) {
            motion = sel_homotopy_motion(curve, penalties_on(l, next).penalty);
            sel_homotopy_follow(runner, &motion, next->lo, next->hi, report, l);
        }
        if (trace->mode == SEL_SAME_PATH) open = still_open(l, open);
    }
}

/* Where all that is asked is whether one column is in the lasso, there may be no need to walk. */
static bool trace_membership(sel_lasso *l)
{
    const sel_trace *trace = l->trace;
    if (trace->mode != SEL_SAME_TERM || trace->curve->count != 2 || l->procedure->l1_ratio < 1)
        return false;
    const sel_variable *required = trace->goal->required.at;
    if (trace->goal->required.count != 1 || required->stop > required->start + 1) return false;

    const sel_stretch *first = l->stretches.at, *end = first + l->stretches.count;
    double least = INFINITY;
    l->candidate = trace->last;
    for (const sel_stretch *s = first; s < end; s++) {
        penalties own = penalties_on(l, s);
        least = sel_min(
            least, sel_min(sel_poly_at(own.penalty, 1, s->lo), sel_poly_at(own.penalty, 1, s->hi)));
    }
    if (!sel_find_membership(&l->membership, &l->anchor, trace->curve, l->eligible, required->start,
                             (sel_interval){first->lo, end[-1].hi}, least))
        return false;
    for (l->candidate = trace->first; l->candidate <= trace->last; l->candidate++) {
        l->allowed.count = 0;
        for (const sel_stretch *s = first; s < end; s++)
            sel_add_membership(&l->membership, penalties_on(l, s).penalty, s->lo, s->hi,
                               &l->allowed);
        record_allowed(l, &(sel_quartic){{0}});
    }
    return true;
}

/* The penalty is continuous from one stretch to the next, so a solution can go straight on. A ridge
 * that moves cannot, and a path closes one stretch at a time. */
static void trace_lasso(void *scratch, const sel_trace *trace)
{
    sel_lasso *l = scratch;
    l->trace = trace;
    if (l->procedure->barred)
        sel_lasso_weights(l->anchor.factor.design, l->procedure, l->penalty, l->eligible);
    if (is_restricted(trace)) restrict_columns(l);
    find_stretches(l);
    if (trace_membership(l)) return;
    bool joins = l->procedure->l1_ratio == 1 && trace->mode != SEL_SAME_PATH;
    const sel_stretch *all = l->stretches.at;
    for (size_t first = 0, end; first < l->stretches.count; first = end) {
        end = first + 1;
        while (joins && end < l->stretches.count && all[end].lo == all[end - 1].hi) end++;
        trace_run(l, all + first, end - first);
    }
}

static int record_floors(void *scratch, const sel_trace *trace)
{
    sel_lasso *l = scratch;
    sel_gram *gram = l->anchor.factor.gram;
    if (trace->curve->count != 2 || l->procedure->l1_ratio < 1) return trace->last + 1;
    if (!l->floors) l->floors = sel_floors_open(gram, l->procedure, l->penalty, l->eligible);
    int first = l->floors ? sel_floors_begin(l->floors, trace) : trace->last + 1;
    if (first > trace->last) return first;
    l->trace = trace;
    find_stretches(l);
    for (const sel_stretch *s = l->stretches.at; s < l->stretches.at + l->stretches.count; s++)
        sel_floors_record(l->floors, (sel_interval){s->lo, s->hi}, penalties_for(l, s, 1).penalty);
    return first;
}

const sel_method sel_lasso_method = {"lasso", open_lasso, trace_lasso, .penalized = true,
                                     .floors = record_floors};
