#include "cv.h"

#include <math.h>
#include <string.h>

void sel_cv_init(sel_cv *cv, const sel_table *table, sel_folds folds)
{
    *cv = (sel_cv){.table = table, .folds = folds};
    sel_totals_init(&cv->totals, table, folds);
}

void sel_cv_begin(sel_cv *cv, const sel_design *d, const sel_curve *curve, const sel_set *domain)
{
    /* A fold's error is a mean over about held_out / folds rows, and the folds are summed. */
    int folds = sel_fold_count(cv->folds);
    int64_t held_out = d->held_out_start[cv->folds.last + 1] - d->held_out_start[cv->folds.first];
    cv->tie = curve->noise2 * folds * folds / (double)held_out;
    cv->leads.count = 0;
    for (size_t i = 0; i < domain->count; i++)
        SEL_PUSH(cv->table->context, &cv->leads,
                 ((sel_lead){domain->at[i].lo, domain->at[i].hi, -1, {{0}}}));
}

/* The candidate's summed error just after t, and its piece's end, which is at most `limit`.
 * Calls for one candidate come in ascending order. */
static sel_lead total_at(sel_cv *cv, int candidate, double t, double limit)
{
    const sel_partial_sum *total = sel_total_at(&cv->totals, candidate, t);
    return (sel_lead){t, sel_min(limit, total->hi), candidate, total->sum};
}

/* Give [lo, hi] to a lead, in the list that is being built. */
static void append(sel_cv *cv, const sel_lead *lead, double lo, double hi)
{
    if (!(lo < hi)) return;
    SEL_PUSH(cv->table->context, &cv->spare, *lead);
    cv->spare.at[cv->spare.count - 1].lo = lo;
    cv->spare.at[cv->spare.count - 1].hi = hi;
}

void sel_cv_enter(sel_cv *cv, int candidate)
{
    sel_totals_rewind(&cv->totals, candidate, candidate);
    cv->spare.count = 0;
    for (size_t i = 0; i < cv->leads.count; i++) {
        const sel_lead *lead = &cv->leads.at[i];
        double held_since = lead->lo;
        for (double t = lead->lo; t < lead->hi;) {
            sel_lead rival = total_at(cv, candidate, t, lead->hi);
            sel_interval parts[3] = {{t, rival.hi}};
            /* The rival takes over where its error is below the leader's by more than a tie. */
            double margin[5];
            for (int k = 0; k < 5; k++) margin[k] = lead->error.c[k] - rival.error.c[k];
            margin[0] -= cv->tie;
            int count = lead->candidate < 0 ? 1 : sel_positive_parts(margin, 4, t, rival.hi, parts);
            for (int k = 0; k < count; held_since = parts[k++].hi) {
                append(cv, lead, held_since, parts[k].lo);
                append(cv, &rival, parts[k].lo, parts[k].hi);
            }
            t = rival.hi;
        }
        append(cv, lead, held_since, lead->hi);
    }
    SEL_SWAP(sel_leads, cv->leads, cv->spare);
}

bool sel_cv_would_lead(sel_cv *cv, int candidate)
{
    sel_cv_enter(cv, candidate);
    SEL_SWAP(sel_leads, cv->leads, cv->spare);
    for (size_t i = 0; i < cv->spare.count; i++)
        if (cv->spare.at[i].candidate == candidate) return true;
    return false;
}

/* Share out a piece on which every fold's error of the best candidate is one polynomial. */
static void share_lead(sel_cv *cv, const sel_lead *best)
{
    const sel_table *table = cv->table;
    int folds = sel_fold_count(cv->folds);
    /* For K folds with errors e_f and sum E, var(E) = K / (K - 1) sum_f (e_f - E / K)^2. */
    double allowance[SEL_SQUARE_TERMS];
    sel_total_spread(&cv->totals, best->candidate, best->lo, allowance);
    for (int k = 0; k < SEL_SQUARE_TERMS; k++) allowance[k] *= folds / (folds - 1.0);
    cv->open.count = 0;
    sel_set_add(table->context, &cv->open, best->lo, best->hi);
    for (int candidate = 0; candidate < best->candidate && cv->open.count; candidate++) {
        size_t first = cv->spare.count;
        for (size_t i = 0; i < cv->open.count; i++)
            for (double t = cv->open.at[i].lo; t < cv->open.at[i].hi;) {
                sel_lead rival = total_at(cv, candidate, t, cv->open.at[i].hi);
                /* A rival's error is at least E, so it is within one standard error where var(E) -
                 * (rival - E)^2 > 0, a polynomial of degree 8. */
                double slack[SEL_SQUARE_TERMS];
                memcpy(slack, allowance, sizeof slack);
                sel_add_square(slack, -1, &rival.error, 1, &best->error, best->lo);
                sel_interval parts[5];
                int count = sel_positive_parts_about(slack, 8, best->lo, t, rival.hi, parts);
                for (int k = 0; k < count; k++) append(cv, &rival, parts[k].lo, parts[k].hi);
                t = rival.hi;
            }
        for (size_t i = first; i < cv->spare.count; i++)
            sel_set_remove(table->context, &cv->open, cv->spare.at[i].lo, cv->spare.at[i].hi);
    }
    for (size_t i = 0; i < cv->open.count; i++)
        append(cv, best, cv->open.at[i].lo, cv->open.at[i].hi);
}

void sel_cv_one_se(sel_cv *cv)
{
    sel_totals_rewind(&cv->totals, 0, cv->table->candidates - 1);
    cv->spare.count = 0;
    for (size_t i = 0; i < cv->leads.count; i++)
        for (sel_lead rest = cv->leads.at[i]; rest.lo < rest.hi;) {
            sel_lead best = total_at(cv, rest.candidate, rest.lo, rest.hi);
            share_lead(cv, &best);
            rest.lo = best.hi;
        }
    SEL_SWAP(sel_leads, cv->leads, cv->spare);
}

double sel_cv_sum(const sel_cv *cv, const double *errors, int candidate)
{
    double sum = 0;
    for (int view = cv->folds.first; view <= cv->folds.last; view++)
        sum += errors[sel_table_cell(cv->table, view, candidate)];
    return sum;
}

int sel_cv_choose(const sel_cv *cv, const double *errors, int last, sel_rule rule)
{
    int best = 0, folds = sel_fold_count(cv->folds);
    double least = sel_cv_sum(cv, errors, 0), variance = 0;
    for (int k = 1; k <= last; k++) {
        double sum = sel_cv_sum(cv, errors, k);
        if (!(least - sum > cv->tie)) continue;
        least = sum;
        best = k;
    }
    if (rule != SEL_CV_ONE_SE) return best;
    for (int view = cv->folds.first; view <= cv->folds.last; view++) {
        double deviation = errors[sel_table_cell(cv->table, view, best)] - least / folds;
        variance += folds / (folds - 1.0) * deviation * deviation;
    }
    int simplest = 0;
    while (simplest < best && !(pow(sel_cv_sum(cv, errors, simplest) - least, 2) < variance))
        simplest++;
    return simplest;
}
