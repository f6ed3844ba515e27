/* The square-root lasso: on n rows, the least |y - X b| / sqrt(n) + alpha sum_j w_j |b_j|.
 *
 * That is the lasso at the penalty lambda = a |r|, where r is its own residual and a = alpha
 * sqrt(n). With the signed support fixed, r is the least-squares residual plus lambda times a
 * vector orthogonal to it, whose squared length is q = (s w)' G^-1 (s w). So
 *
 *     lambda^2 = a^2 RSS / (1 - a^2 q),
 *
 * a polynomial along the curve. Each optimality condition compares another polynomial with a
 * multiple of lambda, and squaring makes it one too. */
#include <float.h>
#include <math.h>

#include "homotopy.h"
#include "lasso_weights.h"
#include "law.h"

/* So many noise levels are added to the RSS. Where the fit is exact, lambda is then small but not
 * zero, and the conditions still single out one solution. */
static const double LEAST_RSS = 100;
/* The default alpha selects nothing from pure noise with this chance, if the columns' correlations
 * with the noise are independent. */
static const double CHANCE_OF_NOTHING = 0.5, ALPHA_PRECISION = 1e-13;
/* Bisection alone would have found lambda to rounding by then. */
enum { MOST_ROUNDS = 100 };

typedef struct {
    const sel_trace *trace;
    const uint8_t *kept;
    double alpha, alpha_unit;
    double *penalty, *eligible; /* see sel_lasso_weights */
    sel_homotopy homotopy;
} sel_sqrt_lasso;

/* alpha bounds a column's correlation with the residual. With d dimensions left by the kept
 * columns, that with noise is t / sqrt(t^2 + d - 1) for Student's t on d - 1 degrees of freedom. */
static double default_alpha(const sel_sqrt_lasso *s, const sel_design *d)
{
    double columns = 0, dfd = (double)d->rows - d->intercept - 1;
    for (size_t j = 0; j < d->columns; j++) {
        columns += s->eligible[j] < INFINITY;
        dfd -= s->kept[j];
    }
    sel_law law = sel_standard_law(SEL_STUDENT, 1, sel_max(dfd, 1));
    double each = -expm1(log(CHANCE_OF_NOTHING) / sel_max(columns, 1));
    double t = sel_tail_distance(&law, log(each / 2), ALPHA_PRECISION);
    return t / sqrt(t * t + law.dfd);
}

static void *open_sqrt_lasso(sel_gram *gram, const sel_procedure *procedure)
{
    const sel_design *d = gram->design;
    sel_sqrt_lasso *s = SEL_NEW(gram->context, sel_sqrt_lasso, 1);
    s->kept = procedure->kept;
    s->penalty = SEL_NEW(gram->context, double, 2 * d->length);
    s->eligible = s->penalty + d->length;
    sel_lasso_weights(d, procedure, s->penalty, s->eligible);
    s->alpha_unit = procedure->relative ? default_alpha(s, d) : 1;
    s->alpha = procedure->alphas[0] * s->alpha_unit;
    sel_homotopy_init(&s->homotopy, gram, s->penalty, procedure->kept);
    return s;
}

static bool is_saturated(const sel_factor *f)
{
    return (size_t)(f->size + f->design->intercept) >= sel_training_rows(f->design, f->view);
}

/* The present support's lambda^2, in powers of t - origin. The sign part's form holds -q. If a^2 q
 * reaches 1, no lambda fits the support, and this one is so large that a column leaves. */
static sel_quartic squared_penalty(const sel_sqrt_lasso *s, double origin)
{
    const sel_factor *f = &s->homotopy.factor;
    const sel_form *form = &s->homotopy.residual.training;
    double a2 = s->alpha * s->alpha * sel_training_weight(f->design, f->view);
    double ratio = a2 / sel_max(1 + a2 * form->at[f->vectors][f->vectors], DBL_EPSILON);
    sel_quartic square =
        sel_form_along(form, f->vectors, &f->curve->motion, is_saturated(f) ? 0 : ratio);
    sel_poly_shift(square.c, 4, origin);
    square.c[0] = sel_max(square.c[0], 0) + ratio * LEAST_RSS * f->curve->noise2;
    return square;
}

/* Solve at the point t, and return lambda. The lasso's a |r| / lambda falls as lambda rises, so
 * each support's own lambda says on which side the answer lies, and is the next guess. */
static double solve_at(sel_sqrt_lasso *s, double t)
{
    sel_homotopy *h = &s->homotopy;
    sel_interval bracket = {0, INFINITY};
    double now = INFINITY;
    sel_homotopy_begin(h, s->trace->curve, s->trace->view, s->eligible);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        double own = sqrt(squared_penalty(s, t).c[0]);
        *(own < now ? &bracket.hi : &bracket.lo) = now;
        /* Two supports can each point to the other, so a guess that has been tried is outside. */
        bool inside = own == now || (bracket.lo < own && own < bracket.hi);
        double next = inside ? own : 0.5 * (bracket.lo + bracket.hi);
        uint64_t before = h->state;
        /* The homotopy only goes down, so a higher penalty is reached from the top. */
        if (next > now) sel_homotopy_begin(h, s->trace->curve, s->trace->view, s->eligible);
        sel_homotopy_lower(h, t, next > now ? INFINITY : now, next, 0);
        now = next;
        if (inside && h->state == before) break;
    }
    return now;
}

/* The search for the next pivot. Times are measured from the last one, to keep the digits. */
typedef struct {
    sel_motion motion;
    sel_quartic square; /* lambda^2 */
    double noise;
    sel_crossing crossing;
    /* Up to the crossing: the motion's control points, and the least and greatest lambda. */
    sel_probe probes[3];
    int count;
    sel_interval range;
} search;

static void set_bounds(search *s)
{
    double end = s->crossing.at, slope[4];
    s->probes[0] = sel_probe_at(&s->motion, 0);
    s->count = 1 + sel_control_probes(&s->motion, 0, end, s->probes + 1);
    /* lambda is least where it starts to rise and greatest where it stops, or else at an end. */
    for (int k = 0; k < 4; k++) slope[k] = (k + 1) * s->square.c[k + 1];
    sel_interval rising[3];
    int count = sel_positive_parts(slope, 3, 0, end, rising);
    rising[count++] = (sel_interval){end, end};
    double least = s->square.c[0], most = least;
    for (int i = 0; i < count; i++) {
        least = sel_min(least, sel_poly_at(s->square.c, 4, rising[i].lo));
        most = sel_max(most, sel_poly_at(s->square.c, 4, rising[i].hi));
    }
    s->range = (sel_interval){sqrt(sel_max(least, 0)), sqrt(most)};
}

/* The first time in [0, end] at which value > multiple * lambda, or infinity. */
static double first_excess(const search *s, const double *value, double multiple, double end)
{
    if (value[0] > multiple * sqrt(s->square.c[0])) return 0;
    /* For a negative multiple it is enough that either the value or the squares' difference is
     * positive. Otherwise both must be. */
    double sign = multiple < 0 ? -1 : 1, squares[5];
    for (int k = 0; k < 5; k++) squares[k] = -sign * multiple * multiple * s->square.c[k];
    sel_poly_add_product(squares, sign, value, value, 2);
    if (multiple < 0)
        return sel_min(sel_first_positive(value, 2, 0, end),
                       sel_first_positive(squares, 4, 0, end));
    sel_interval parts[2];
    double first = INFINITY;
    for (int i = sel_positive_parts(value, 2, 0, end, parts); i--;)
        first = sel_min(first, sel_first_positive(squares, 4, parts[i].lo, parts[i].hi));
    return first;
}

/* Bring the crossing forward if sign * (a field's entry) exceeds multiple * lambda before it. As
 * in screen.h, it must do so by three noise levels, and the crossing is put at two. */
static void watch(search *s, const sel_field *field, size_t entry, int sign, double multiple,
                  sel_crossing pivot)
{
    double most = -INFINITY, value[3];
    for (int i = 0; i < s->count; i++)
        most = sel_max(most, sign * sel_value_at(field, s->probes + i, entry));
    if (most - multiple * (multiple < 0 ? s->range.hi : s->range.lo) <= 3 * s->noise) return;
    sel_value_along(field, &s->motion, entry, value);
    for (int k = 0; k < 3; k++) value[k] *= sign;
    value[0] -= 3 * s->noise;
    double clearly = first_excess(s, value, multiple, s->crossing.at);
    if (clearly == INFINITY) return;
    value[0] += s->noise;
    pivot.at = sel_min(clearly, first_excess(s, value, multiple, clearly));
    if (!(pivot.at < s->crossing.at) && s->crossing.column >= 0) return;
    s->crossing = pivot;
    set_bounds(s);
}

/* The conditions are |x'r| <= lambda w outside the support, and the right sign inside. Both x'r
 * and a coefficient are those of least squares, less lambda times the sign part's. */
static sel_crossing next_pivot(const sel_sqrt_lasso *l, double noise, double from, double to)
{
    const sel_homotopy *h = &l->homotopy;
    const sel_factor *f = &h->factor;
    search s = {f->curve->motion, squared_penalty(l, from), noise, .crossing = {to - from, -1, 0}};
    for (int a = 0; a < f->vectors; a++) sel_poly_shift(s.motion.weight[a], 2, from);
    set_bounds(&s);
    sel_field corr = sel_homotopy_field(h, f->vectors);
    sel_field coefs = {.count = f->vectors, .part = {f->coef[0], f->coef[1], f->coef[2]}};
    /* At a point the least index goes first, which makes pivoting finite. */
    for (int j = 0; j < (int)f->design->columns && s.crossing.at > 0; j++) {
        int k = f->position[j];
        if (k >= 0 && f->signs[k])
            watch(&s, &coefs, (size_t)k, -f->signs[k], -f->signs[k] * f->coef[f->vectors][k],
                  (sel_crossing){0, j, f->signs[k]});
        for (int sign = -1; sign <= 1 && h->width2[j] < INFINITY; sign += 2)
            watch(&s, &corr, (size_t)j, sign, l->penalty[j] + sign * corr.part[f->vectors][j],
                  (sel_crossing){0, j, sign});
    }
    sel_spend(f->gram->context, 8 * f->design->columns);
    s.crossing.at = s.crossing.column < 0 ? to : sel_min(to, from + s.crossing.at);
    return s.crossing;
}

/* Record [lo, hi] if the present solution meets the goal. There is no CV, so a fold is traced only
 * at a point, where lambda is a constant. */
static void record(const sel_sqrt_lasso *s, const sel_motion *motion, double lo, double hi)
{
    const sel_trace *trace = s->trace;
    const sel_homotopy *h = &s->homotopy;
    sel_mode mode = trace->mode;
    if ((mode == SEL_SAME_TERM && !sel_has_required(trace->goal, h->member)) ||
        (mode == SEL_SAME_MODEL && h->model != trace->goal->model) ||
        (mode == SEL_SAME_PATH && !sel_path_has(trace->goal->outcome, 0, 0, h->state)))
        return;
    sel_quartic error = sel_residual_error(&h->residual, &h->factor, h->factor.parts, motion);
    sel_table_record(trace->table, trace->view, 0, lo, hi, &error);
}

/* A saturated fit interpolates y, and leaves the objective's first term nothing to weigh. */
static void observe(const sel_sqrt_lasso *s, double lambda)
{
    const sel_factor *f = &s->homotopy.factor;
    sel_context *context = f->gram->context;
    sel_outcome *outcome = s->trace->outcome;
    sel_path_append(context, outcome, 0, s->homotopy.state);
    outcome->alpha_unit = s->alpha_unit;
    /* Kept columns come first, and those that are aliased have no place in the factor. */
    for (int j = -1; (j = sel_next_term(f->design, s->kept, 1, j)) >= 0;)
        if (f->position[j] < 0) SEL_PUSH(context, &outcome->order, ((sel_pick){j, 0}));
    for (int k = 0; k < f->size; k++) {
        SEL_PUSH(context, &outcome->order,
                 ((sel_pick){f->columns[k], f->coef[0][k] - lambda * f->coef[1][k]}));
        outcome->limited |= f->signs[k] && is_saturated(f);
    }
}

static void follow(sel_sqrt_lasso *s, double from, double to)
{
    const sel_curve *curve = s->trace->curve;
    double lambda[3] = {solve_at(s, from)}, noise = curve->noise;
    if (s->trace->mode == SEL_OBSERVE) observe(s, lambda[0]);
    for (int stalled = 0;;) {
        sel_crossing crossing = {to, -1, 0};
        if (curve->motion.degree) crossing = next_pivot(s, noise, from, to);
        /* Along a curve, this lambda serves only to guess which columns will be needed next. */
        lambda[0] = sqrt(squared_penalty(s, crossing.at).c[0]);
        sel_motion motion = sel_homotopy_motion(curve, lambda);
        if (crossing.at > from) record(s, &motion, from, crossing.at);
        if (crossing.column < 0) return;
        sel_homotopy_pivot(&s->homotopy, crossing, &motion);
        noise = sel_homotopy_guard(&s->homotopy, noise, crossing.at > from, &stalled);
        from = crossing.at;
    }
}

static void trace_sqrt_lasso(void *scratch, const sel_trace *trace)
{
    sel_sqrt_lasso *s = scratch;
    s->trace = trace;
    for (size_t i = 0; i < trace->domain->count; i++)
        follow(s, trace->domain->at[i].lo, trace->domain->at[i].hi);
}

const sel_method sel_sqrt_lasso_method = {"sqrt_lasso", open_sqrt_lasso, trace_sqrt_lasso,
                                          .penalized = true};
