#include "membership.h"

#include <math.h>

/* A smaller product with the unit vector u moves no correlation by the curve's noise level. */
static const double ORTHOGONAL = 1e-12;

static bool moves_no_other(const sel_homotopy *h, int column)
{
    for (int j = 0; j < (int)h->factor.design->columns; j++)
        if (j != column && h->width2[j] < INFINITY && fabs(h->residual.corr[1][j]) > ORTHOGONAL)
            return false;
    return true;
}

/* Whether the column, with the kept ones, fits u exactly. */
static bool is_direction(sel_homotopy *h, int column)
{
    if (!sel_factor_probe(&h->factor, column, 0, false)) return false;
    sel_form left = h->residual.training;
    left.at[1][1] -= h->factor.gain[1] * h->factor.gain[1];
    return sel_only_rescales(h->factor.curve, &left);
}

/* The margin sign * value - width * penalty, for a value with the parts y, u and the signs. The
 * last of those has the weight -penalty. */
static sel_margin margin_of(double top, double *const *parts, int index, int sign, double width)
{
    return (sel_margin){top, sign * parts[0][index], sign * parts[1][index],
                        -sign * parts[2][index] - width};
}

/* On the way down, the parameter is minus the penalty. */
static void report_correlation(void *data, const sel_homotopy *h, const sel_motion *motion,
                               double lo, double hi)
{
    (void)motion, (void)hi;
    sel_membership *m = data;
    for (int side = 0; side < 2; side++)
        SEL_PUSH(m->context, &m->sides[side],
                 margin_of(-lo, h->residual.corr, m->column, 2 * side - 1,
                           h->factor.penalty[m->column]));
}

static void report_coefficient(void *data, const sel_homotopy *h, const sel_motion *motion,
                               double lo, double hi)
{
    (void)motion, (void)hi;
    sel_membership *m = data;
    const sel_factor *f = &h->factor;
    int k = f->position[m->column];
    SEL_PUSH(m->context, m->filling,
             k < 0 ? (sel_margin){.top = -lo} : margin_of(-lo, f->coef, k, f->signs[k], 0));
}

static void descend(sel_membership *m, sel_homotopy *h, double t, double least, sel_report *report)
{
    report(m, h, NULL, -INFINITY, 0);
    sel_motion down = sel_homotopy_descent(h, t);
    sel_homotopy_follow(h, &down, -sel_max(least, sel_homotopy_top(h, &down)), -least, report, m);
}

bool sel_find_membership(sel_membership *m, sel_homotopy *h, const sel_curve *line,
                         const double *eligible, int column, sel_interval range, double least)
{
    m->context = h->factor.gram->context;
    m->column = column;
    m->sides[0].count = m->sides[1].count = 0;
    m->noise = 3 * line->noise;
    sel_homotopy_begin(h, line, 0, eligible);
    if (moves_no_other(h, column)) {
        sel_homotopy_bar(h, column);
        descend(m, h, 0, least, report_correlation);
        return true;
    }
    if (!is_direction(h, column)) return false;
    /* A coefficient is a correlation over the column's squared norm. */
    m->noise *= pow(h->factor.direction[h->factor.size], 2);
    for (int side = 0; side < 2; side++) {
        m->filling = &m->sides[side];
        sel_homotopy_begin(h, line, 0, eligible);
        sel_homotopy_allow_rows(h);
        descend(m, h, side ? range.hi : range.lo, least, report_coefficient);
    }
    return true;
}

/* The last margin whose top is at least the penalty. */
static size_t margin_at(const sel_margins *margins, double penalty)
{
    size_t low = 0;
    for (size_t high = margins->count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(margins->at[middle].top >= penalty ? &low : &high) = middle;
    }
    return low;
}

static void add_side(sel_context *context, const sel_margins *margins, const double *penalty,
                     double noise, double lo, double hi, sel_set *set)
{
    bool rising = penalty[1] > 0;
    for (size_t i = margin_at(margins, penalty[0] + penalty[1] * lo); lo < hi; rising ? i-- : i++) {
        const sel_margin *m = &margins->at[i];
        double end = hi;
        if (rising ? i > 0 : penalty[1] < 0 && i + 1 < margins->count)
            end = sel_min(hi, ((rising ? m : m + 1)->top - penalty[0]) / penalty[1]);
        if (!(end > lo)) continue;
        double value[2] = {m->constant + m->down * penalty[0] - noise,
                           m->along + m->down * penalty[1]};
        sel_interval part;
        if (sel_positive_parts(value, 1, lo, end, &part))
            sel_set_add(context, set, part.lo, part.hi);
        lo = end;
    }
}

void sel_add_membership(const sel_membership *m, const double *penalty, double lo, double hi,
                        sel_set *set)
{
    for (int side = 0; side < 2; side++)
        add_side(m->context, &m->sides[side], penalty, m->noise, lo, hi, set);
}
