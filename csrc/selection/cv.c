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
    cv->leads.count = cv->allowances.count = 0;
    for (size_t i = 0; i < domain->count; i++)
        SEL_PUSH(cv->table->context, &cv->leads,
                 ((sel_lead){domain->at[i].lo, domain->at[i].hi, .candidate = -1}));
}

/* The candidate's summed error just after t, and its piece's end, which is at most `limit`.
 * Calls for one candidate come in ascending order. */
static sel_lead total_at(sel_cv *cv, int candidate, double t, double limit)
{
    const sel_partial_sum *total = sel_total_at(&cv->totals, candidate, t);
    return (sel_lead){t, sel_min(limit, total->hi), candidate, 0, total->sum};
}

/* Give [lo, hi] to a lead, in the list that is being built. */
static void append(sel_cv *cv, const sel_lead *lead, double lo, double hi)
{
    if (!(lo < hi)) return;
    SEL_PUSH(cv->table->context, &cv->spare, *lead);
    cv->spare.at[cv->spare.count - 1].lo = lo;
    cv->spare.at[cv->spare.count - 1].hi = hi;
}

/* Which leads a candidate may take, and the parts of its piece on which it does, which are counted.
 */
typedef struct {
    bool (*is_open)(const sel_lead *lead, int candidate);
    int (*takes)(const sel_cv *cv, const sel_lead *lead, const sel_lead *rival,
                 sel_interval *parts);
} contest;

static bool has_earlier_leader(const sel_lead *lead, int candidate)
{
    return lead->candidate < candidate;
}

static bool may_pass_down(const sel_lead *lead, int candidate)
{
    return lead->allowance && candidate < lead->candidate;
}

/* Where the rival's error is below the leader's by more than a tie. */
static int has_less_error(const sel_cv *cv, const sel_lead *lead, const sel_lead *rival,
                          sel_interval *parts)
{
    double margin[5];
    for (int k = 0; k < 5; k++) margin[k] = lead->error.c[k] - rival->error.c[k];
    margin[0] -= cv->tie;
    parts[0] = (sel_interval){rival->lo, rival->hi};
    return lead->candidate < 0 ? 1 : sel_positive_parts(margin, 4, rival->lo, rival->hi, parts);
}

/* A rival's error is at least the leader's E, so it is within one standard error where var(E) -
 * (rival - E)^2 > 0, a polynomial of degree 8. */
static int is_within_allowance(const sel_cv *cv, const sel_lead *lead, const sel_lead *rival,
                               sel_interval *parts)
{
    sel_allowance slack = cv->allowances.at[lead->allowance - 1];
    sel_add_square(slack.variance, -1, &rival->error, 1, &lead->error, slack.origin);
    return sel_positive_parts_about(slack.variance, 8, slack.origin, rival->lo, rival->hi, parts);
}

static inline void challenge(sel_cv *cv, int candidate, contest rule)
{
    sel_totals_rewind(&cv->totals, candidate, candidate);
    cv->spare.count = 0;
    for (size_t i = 0; i < cv->leads.count; i++) {
        const sel_lead *lead = &cv->leads.at[i];
        bool open = rule.is_open(lead, candidate);
        double held_since = lead->lo;
        for (double t = lead->lo; open && t < lead->hi;) {
            sel_lead rival = total_at(cv, candidate, t, lead->hi);
            sel_interval parts[SEL_MAX_DEGREE / 2 + 1];
            for (int k = 0, count = rule.takes(cv, lead, &rival, parts); k < count;
                 held_since = parts[k++].hi) {
                append(cv, lead, held_since, parts[k].lo);
                append(cv, &rival, parts[k].lo, parts[k].hi);
            }
            t = rival.hi;
        }
        append(cv, lead, held_since, lead->hi);
    }
    SEL_SWAP(sel_leads, cv->leads, cv->spare);
}

void sel_cv_enter(sel_cv *cv, int candidate)
{
    challenge(cv, candidate, (contest){has_earlier_leader, has_less_error});
}
void sel_cv_offer(sel_cv *cv, int candidate)
{
    challenge(cv, candidate, (contest){may_pass_down, is_within_allowance});
}

bool sel_cv_would_lead(sel_cv *cv, int candidate)
{
    sel_cv_enter(cv, candidate);
    SEL_SWAP(sel_leads, cv->leads, cv->spare);
    for (size_t i = 0; i < cv->spare.count; i++)
        if (cv->spare.at[i].candidate == candidate) return true;
    return false;
}

/* For K folds with errors e_f and sum E, var(E) = K / (K - 1) sum_f (e_f - E / K)^2. On a lead,
 * every e_f is one polynomial. */
void sel_cv_allow(sel_cv *cv, int first, int last)
{
    int folds = sel_fold_count(cv->folds);
    sel_totals_rewind(&cv->totals, first, last);
    for (sel_lead *lead = cv->leads.at; lead < cv->leads.at + cv->leads.count; lead++) {
        if (lead->candidate < first) continue;
        sel_allowance own = {.origin = lead->lo};
        sel_total_at(&cv->totals, lead->candidate, lead->lo);
        sel_total_spread(&cv->totals, lead->candidate, lead->lo, own.variance);
        for (int k = 0; k < SEL_SQUARE_TERMS; k++) own.variance[k] *= folds / (folds - 1.0);
        SEL_PUSH(cv->table->context, &cv->allowances, own);
        lead->allowance = (int)cv->allowances.count;
    }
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
