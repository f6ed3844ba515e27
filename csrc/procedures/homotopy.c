#include "homotopy.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "outcome.h"

/* Pivots without progress that are taken for a cycle: this many, and four for each column. The
 * noise level then grows by a factor, up to a multiple of the curve's own. */
enum { FEWEST_STALLS = 50, NOISE_GROWTH = 16, MOST_NOISE = 100000 };

enum { WATCH_COST = 80 }; /* what the watch costs at each pivot, in columns */

void sel_homotopy_init(sel_homotopy *h, sel_gram *gram, const double *penalty, const uint8_t *kept)
{
    *h = (sel_homotopy){.kept = kept};
    h->member = SEL_NEW(gram->context, uint8_t, gram->design->columns);
    sel_factor_init(&h->factor, gram, penalty);
    sel_residual_init(&h->residual, &h->factor, SEL_PARTS, false);
    h->width2 = SEL_NEW(gram->context, double, 2 * gram->design->length);
    h->row = h->width2 + gram->design->length;
}

/* Let a column enter or leave the support's hashes. */
static void toggle(sel_homotopy *h, int column, int sign)
{
    h->member[column] ^= 1;
    h->model ^= sel_signed_key(column, 0);
    h->state ^= sel_signed_key(column, sign);
}

void sel_homotopy_begin(sel_homotopy *h, const sel_curve *curve, int view, const double *eligible)
{
    const sel_design *d = h->factor.design;
    sel_factor_begin(&h->factor, curve, view, true);
    sel_residual_begin(&h->residual, &h->factor);
    h->eligible = eligible;
    h->rows_from = INT_MAX;
    memcpy(h->width2, eligible, d->length * sizeof(double));
    h->aliased.count = 0;
    h->model = h->state = 0;
    memset(h->member, 0, d->columns);
    for (int column = -1; (column = sel_next_term(d, h->kept, 1, column)) >= 0;) {
        toggle(h, column, 0);
        if (sel_factor_add(&h->factor, column, 0, false))
            sel_residual_add(&h->residual, &h->residual, &h->factor, h->row);
    }
}

/* A pivot with s columns in the support costs about s p from X'X, and n (2 s + WATCH_COST) by rows.
 */
void sel_homotopy_allow_rows(sel_homotopy *h)
{
    const sel_design *d = h->factor.design;
    double saving = (double)d->columns / (double)d->rows - 2;
    if (saving > 0) h->rows_from = (int)sel_min(WATCH_COST / saving, INT_MAX);
}

static void open_rows(sel_homotopy *h)
{
    sel_gram *gram = h->factor.gram;
    if (!gram->columns) gram->columns = sel_columns_open(gram->context, gram->design);
    if (!h->rows.scratch) sel_rows_init(&h->rows, &h->factor);
    if (!h->watch.corr[0]) sel_watch_init(&h->watch, &h->factor, h->width2);
}

static void turn_to_rows(sel_homotopy *h)
{
    open_rows(h);
    h->factor.by_rows = true;
    sel_rows_rebuild(&h->rows, &h->factor);
    sel_watch_begin(&h->watch, h->eligible);
}

sel_quartic sel_homotopy_error(const sel_homotopy *h, const sel_motion *motion)
{
    const sel_factor *f = &h->factor;
    if (!f->by_rows || !f->view) return sel_residual_error(&h->residual, f, f->parts, motion);
    sel_rows_along(&h->rows, f, motion);
    return sel_rows_error(&h->rows, f, motion->degree);
}

void sel_homotopy_copy(sel_homotopy *to, const sel_homotopy *from)
{
    sel_factor_copy(&to->factor, &from->factor);
    if (from->factor.by_rows) {
        open_rows(to);
        sel_rows_copy(&to->rows, &from->rows, &to->factor);
        sel_watch_copy(&to->watch, &from->watch);
    } else {
        sel_residual_copy(&to->residual, &from->residual, &to->factor);
    }
    to->rows_from = from->rows_from;
    memcpy(to->width2, from->width2, to->factor.design->length * sizeof(double));
    memcpy(to->member, from->member, to->factor.design->columns);
    to->aliased.count = 0;
    for (size_t i = 0; i < from->aliased.count; i++)
        SEL_PUSH(to->factor.gram->context, &to->aliased, from->aliased.at[i]);
    to->eligible = from->eligible;
    to->model = from->model;
    to->state = from->state;
}

sel_field sel_homotopy_field(const sel_homotopy *h, int parts)
{
    double *const *corr = h->residual.corr;
    return (sel_field){.count = parts,
                       .part = {corr[0], corr[1], corr[2], corr[3]},
                       .width2 = h->width2,
                       .length = h->factor.design->length};
}

sel_motion sel_homotopy_motion(const sel_curve *curve, const double *penalty)
{
    /* coef = (X'X)^-1 (X'y - penalty signs), so the sign part has the weight -penalty. */
    sel_motion motion = curve->motion;
    for (int k = 0; k < 3; k++) {
        motion.bound[k] = penalty[k];
        motion.weight[curve->count][k] = -penalty[k];
    }
    return motion;
}

/* Bring the crossing forward if a coefficient changes sign before it. */
static void find_drop(const sel_factor *f, const sel_motion *motion, double noise, double from,
                      sel_crossing *crossing)
{
    sel_field coefs = {.count = f->parts, .part = {f->coef[0], f->coef[1], f->coef[2], f->coef[3]}};
    sel_probe probes[2];
    int count = sel_control_probes(motion, from, crossing->at, probes);
    for (int k = 0; k < f->size; k++) {
        /* sign * coefficient is least at a control point, so most are cleared there. */
        double least = INFINITY, excess[3];
        for (int i = 0; i < count; i++) {
            double value = 0;
            for (int a = 0; a < f->parts; a++) value += probes[i].weight[a] * f->coef[a][k];
            least = sel_min(least, f->signs[k] * value);
        }
        if (least >= 0) continue;
        /* A ridge shrinks the coefficient, and its rounding noise with it. */
        double scale = 1 + sel_ridge(f, f->columns[k]);
        if (least * scale >= -3 * noise) continue;
        if (crossing->at == from) {
            /* At a point the least index goes first, which makes pivoting finite (Murty). */
            if (crossing->column < 0 || f->columns[k] < crossing->column)
                crossing->column = f->columns[k];
            continue;
        }
        sel_value_along(&coefs, motion, (size_t)k, excess);
        for (int i = 0; i < 3; i++) excess[i] *= -f->signs[k] * scale;
        excess[0] -= 2 * noise;
        if (sel_advance_crossing(crossing, excess, motion->degree, noise, from, f->columns[k],
                                 f->signs[k]))
            sel_control_probes(motion, from, crossing->at, probes);
    }
}

void sel_homotopy_pivot(sel_homotopy *h, sel_crossing crossing, const sel_motion *motion)
{
    sel_factor *f = &h->factor;
    int column = crossing.column, position = f->position[column];
    if (position >= 0) {
        toggle(h, column, f->signs[position]);
        if (f->by_rows) sel_rows_remove(&h->rows, f, position);
        else sel_residual_remove(&h->residual, &h->residual, f, position, h->row);
        h->width2[column] = h->eligible[column];
        /* Columns that the support spanned may add rank again. */
        for (; h->aliased.count; h->aliased.count--) {
            int freed = h->aliased.at[h->aliased.count - 1];
            h->width2[freed] = h->eligible[freed];
        }
        return;
    }
    if (!f->by_rows && !*sel_gram_slot(f->gram, f->view, column)) {
        sel_field field = sel_homotopy_field(h, f->parts);
        sel_probe probe = sel_probe_at(motion, crossing.at);
        sel_gram_anticipate(f->gram, f->view, column, &field, &probe);
    }
    h->width2[column] = INFINITY;
    /* A column in the support's span cannot change the fit, so it waits outside. */
    if (sel_factor_add(f, column, crossing.sign, false)) {
        toggle(h, column, crossing.sign);
        if (f->by_rows) sel_rows_add(&h->rows, f);
        else if (f->size >= h->rows_from) turn_to_rows(h);
        else sel_residual_add(&h->residual, &h->residual, f, h->row);
    } else {
        SEL_PUSH(f->gram->context, &h->aliased, column);
    }
}

double sel_homotopy_guard(const sel_homotopy *h, double noise, bool progress, int *stalled)
{
    *stalled = progress ? 0 : *stalled + 1;
    if (*stalled < FEWEST_STALLS + 4 * (int)h->factor.design->columns) return noise;
    if (noise > MOST_NOISE * h->factor.curve->noise)
        sel_fail(h->factor.gram->context, SEL_UNSTABLE);
    *stalled = 0;
    return NOISE_GROWTH * noise;
}

/* The first of the near columns to pass the bound. Their field's parts are the powers of t. */
static sel_crossing first_near_exit(const sel_watch *w, const sel_motion *motion, double noise,
                                    double from, double to)
{
    sel_field field = {.count = motion->degree + 1,
                       .part = {w->corr[0], w->corr[1], w->corr[2]},
                       .width2 = w->near_width2,
                       .length = sel_padded(w->near.count)};
    sel_motion powers = {motion->degree, .weight = {{1}, {0, 1}, {0, 0, 1}}};
    memcpy(powers.bound, motion->bound, sizeof powers.bound);
    sel_crossing crossing =
        sel_first_exit(w->factor->design->kernels, &field, &powers, noise, from, to);
    if (crossing.column >= 0) crossing.column = w->near.at[crossing.column];
    return crossing;
}

/* The optimality conditions: |x'r| <= penalty w outside, and the right sign inside. */
static sel_crossing next_crossing(sel_homotopy *h, const sel_motion *motion, double noise,
                                  double from, double to)
{
    const sel_factor *f = &h->factor;
    sel_crossing crossing;
    if (f->by_rows) {
        sel_rows_along(&h->rows, f, motion);
        sel_watch_look(&h->watch, h->rows.along, motion->bound, motion->degree);
        crossing = first_near_exit(&h->watch, motion, noise, from, to);
    } else {
        sel_field field = sel_homotopy_field(h, f->parts);
        crossing = sel_first_exit(f->design->kernels, &field, motion, noise, from, to);
    }
    find_drop(f, motion, noise, from, &crossing);
    if (!f->by_rows || !sel_watch_cover(&h->watch, from, crossing.at)) return crossing;
    return sel_earlier(crossing, first_near_exit(&h->watch, motion, noise, from, crossing.at));
}

void sel_homotopy_follow(sel_homotopy *h, const sel_motion *motion, double from, double to,
                         sel_report *report, void *data)
{
    double noise = h->factor.curve->noise;
    for (int stalled = 0;;) {
        sel_crossing crossing = next_crossing(h, motion, noise, from, to);
        if (report && crossing.at > from) report(data, h, motion, from, crossing.at);
        if (crossing.column < 0) return;
        sel_homotopy_pivot(h, crossing, motion);
        noise = sel_homotopy_guard(h, noise, crossing.at > from, &stalled);
        from = crossing.at;
    }
}

sel_motion sel_homotopy_descent(const sel_homotopy *h, double t)
{
    const sel_factor *f = &h->factor;
    sel_motion motion = {.degree = 1, .bound = {0, -1}};
    for (int a = 0; a < f->vectors; a++)
        motion.weight[a][0] = sel_poly_at(f->curve->motion.weight[a], 2, t);
    motion.weight[f->vectors][1] = 1;
    return motion;
}

/* Nothing enters above the greatest |x'r| / w. */
double sel_homotopy_top(const sel_homotopy *h, const sel_motion *descent)
{
    sel_field field = sel_homotopy_field(h, h->factor.vectors);
    sel_probe probe = sel_probe_at(descent, 0);
    return h->factor.design->kernels->peak(&field, &probe, 0);
}

void sel_homotopy_lower(sel_homotopy *h, double t, double from, double to, double ridge)
{
    sel_factor *f = &h->factor;
    sel_motion motion = sel_homotopy_descent(h, t);
    if (from == INFINITY) {
        from = sel_max(to, sel_homotopy_top(h, &motion));
        f->ridge = ridge; /* the kept columns have none */
    }
    /* With a new ridge the old support is a guess, which pivoting at the point puts right. */
    if (ridge != f->ridge) {
        sel_factor_set_ridge(f, ridge);
        if (f->by_rows) sel_rows_rebuild(&h->rows, f);
        else sel_residual_rebuild(&h->residual, f);
        sel_homotopy_follow(h, &motion, -from, -from, NULL, NULL);
    }
    sel_homotopy_follow(h, &motion, -from, -to, NULL, NULL);
}
