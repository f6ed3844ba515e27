/* With M_k the set where candidate k meets the goal on all rows, and C_k the set where CV chooses
 * it, the region is the union over k of M_k and C_k's intersection. The M_k are cheap, so they
 * come first. Wherever they alone decide, a point leaves the domain before any fold is traced. */
#include "walked.h"

#include <math.h>

/* Small penalties cost most and seldom win, so penalties go in rounds, each only where the earlier
 * ones leave the answer open. Rounds of this share of them go a little past the likely winner. */
enum { ROUNDS = 8, NEAR_RIVALS = 4 };

/* How often in a round the folds so far are tried for a proof that its last candidates lose. */
enum { CHECKS = 10 };

/* A round of penalties fills at most about this many cells, whose pieces then make way. Under the
 * one-standard-error rule rounds cost a second tracing, so they begin later. */
enum { ROUND_CELLS = 1 << 16, ONE_SE_CELLS = 1 << 18 };

static void add_set(sel_context *context, sel_set *to, const sel_set *from)
{
    for (size_t i = 0; i < from->count; i++)
        sel_set_add(context, to, from->at[i].lo, from->at[i].hi);
}

/* Shrink a set to where a cell has pieces. */
static void keep_covered(sel_selector *s, sel_set *set, int view, int candidate)
{
    s->spare.count = 0;
    for (size_t i = 0; i < set->count; i++)
        sel_table_cover(&s->table, view, candidate, set->at[i].lo, set->at[i].hi, &s->spare);
    SEL_SWAP(sel_set, *set, s->spare);
}

/* Find the union and the intersection of M_first to M_last. If there are none, those are the
 * empty set and the whole line. */
static void combine_matches(sel_selector *s, int first, int last)
{
    s->any.count = s->all.count = 0;
    sel_set_add(s->context, &s->all, -INFINITY, INFINITY);
    for (int k = first; k <= last; k++) {
        sel_table_cover(&s->table, 0, k, -INFINITY, INFINITY, &s->any);
        keep_covered(s, &s->all, 0, k);
    }
}

/* Move to the region the part of [lo, hi] where all the remaining candidates meet the goal, and
 * take it out of `open`. */
static void accept(sel_selector *s, double lo, double hi, sel_set *open, sel_set *region)
{
    for (size_t i = 0; i < s->all.count; i++) {
        double from = sel_max(lo, s->all.at[i].lo), to = sel_min(hi, s->all.at[i].hi);
        sel_set_add(s->context, region, from, to);
        sel_set_remove(s->context, open, from, to);
    }
}

/* The winner is the present leader or one of the remaining candidates. So a point is decided
 * where they all agree. Shrink the domain and the leads to the rest. */
static void settle_leads(sel_selector *s, sel_set *region)
{
    sel_cv *cv = &s->cv;
    sel_set *open = &s->spare, *matched = &s->matched;
    s->domain.count = cv->spare.count = 0;
    for (size_t i = 0; i < cv->leads.count; i++) {
        sel_lead lead = cv->leads.at[i];
        open->count = matched->count = 0;
        sel_table_cover(&s->table, 0, lead.candidate, lead.lo, lead.hi, matched);
        add_set(s->context, open, matched);
        for (size_t k = 0; k < s->any.count; k++)
            sel_set_add(s->context, open, sel_max(lead.lo, s->any.at[k].lo),
                        sel_min(lead.hi, s->any.at[k].hi));
        for (size_t k = 0; k < matched->count; k++)
            accept(s, matched->at[k].lo, matched->at[k].hi, open, region);
        for (size_t k = 0; k < open->count; k++) {
            lead.lo = open->at[k].lo;
            lead.hi = open->at[k].hi;
            SEL_PUSH(s->context, &cv->spare, lead);
        }
        add_set(s->context, &s->domain, open);
    }
    SEL_SWAP(sel_leads, cv->leads, cv->spare);
}

/* Once the observed size has the term, all later ones do, so depths past it are often not needed.
 * But where y moves along the term's own column, they rejoin the observed walk at no cost. */
static int last_near_depth(const sel_walked_event *e, const sel_curve *curve, int last)
{
    if (e->mode != SEL_SAME_TERM) return last;
    int64_t column = e->selector->design->term_start[e->goal->required.at[0].start];
    return fabs(curve->vector[1].cross[column]) > 1 - 1e-9 ? last : e->goal->outcome->candidate;
}

/* The last candidate that has a fair chance to decide the answer. */
static int last_near(const sel_walked_event *e, const sel_curve *curve, int last)
{
    const sel_table *table = &e->selector->table;
    if (e->mode == SEL_SAME_PATH) return last; /* it needs every candidate */
    if (!e->selector->procedure->method->penalized) return last_near_depth(e, curve, last);
    int likely = e->mode == SEL_SAME_TERM ? e->goal->outcome->candidate : last;
    while (e->mode == SEL_SAME_MODEL && likely && !table->head[sel_table_cell(table, 0, likely)])
        likely--;
    return likely + NEAR_RIVALS < last ? likely + NEAR_RIVALS : last;
}

/* Each round of depths walks from the root again, so there are at most two. */
static int end_of_round(const sel_walked_event *e, int first, int near, int last)
{
    const sel_procedure *p = e->selector->procedure;
    if (e->mode == SEL_SAME_PATH || !p->method->penalized) return first > near ? last : near;
    int length = p->candidates / ROUNDS + NEAR_RIVALS;
    int end = first > near ? last : first + length + length / 2 < near ? first + length : near;
    int most = first + ROUND_CELLS / e->selector->design->folds;
    return most < end ? most : end;
}

/* The table has lower bounds on the errors of the candidates from `first`, in the views from
 * `bounded`. Returns the last candidate that those leave a chance, and takes them out again. */
static int last_with_a_chance(sel_selector *s, int bounded, int first, int last)
{
    int hopeful = last;
    while (hopeful >= first && !sel_cv_would_lead(&s->cv, hopeful)) hopeful--;
    for (int view = bounded; view <= s->design->folds; view++)
        sel_table_forget(&s->table, view, first, last);
    return hopeful;
}

/* The last candidate that the method's floors leave a chance. */
static int last_above_floors(sel_selector *s, sel_trace request, int first, int last)
{
    int floored = first;
    for (int view = 1; view <= s->design->folds && floored <= last; view++) {
        int own = sel_selector_floors(s, request, view, floored, last);
        for (int earlier = 1; earlier < view; earlier++)
            sel_table_forget(&s->table, earlier, floored, own - 1);
        floored = own;
    }
    return last_with_a_chance(s, 1, floored, last);
}

/* The last candidate that the folds up to `view` leave a chance, since no error is negative. */
static int last_after_folds(sel_selector *s, int view, int first, int last)
{
    for (int k = first; k <= last; k++)
        for (int later = view + 1; later <= s->design->folds; later++)
            sel_table_record(&s->table, later, k, -INFINITY, INFINITY, &(sel_quartic){{0}});
    return last_with_a_chance(s, view + 1, first, last);
}

/* Trace a round in every fold. Returns its last candidate that was not proven to lose. */
static int trace_folds(const sel_walked_event *e, sel_trace request, int first, int end, bool far)
{
    sel_selector *s = e->selector;
    int folds = s->design->folds, between = folds / CHECKS + 1;
    for (int view = 1; view <= folds; view++) {
        sel_selector_trace(s, request, view, first, end);
        for (int k = first; k <= end && e->mode == SEL_SAME_PATH; k++)
            keep_covered(s, &s->domain, view, k);
        if (far && view < folds && view % between == 0) end = last_after_folds(s, view, first, end);
    }
    return end;
}

/* Add to the region the part of the domain where the candidate of least error meets the goal. */
static void find_least(const sel_walked_event *e, sel_trace request, sel_set *region)
{
    sel_selector *s = e->selector;
    int last = s->procedure->candidates - 1, near = last_near(e, request.curve, last);
    for (int first = 0, end; first <= last && s->domain.count; first = end + 1) {
        size_t matches = s->table.pieces.count;
        bool far = first > near && s->procedure->method->penalized;
        if (far && first == near + 1) {
            last = last_above_floors(s, request, first, last);
            combine_matches(s, first, last);
            settle_leads(s, region);
        }
        end = end_of_round(e, first, near, last);
        int hopeful = trace_folds(e, request, first, end, far);
        if (!first) sel_cv_begin(&s->cv, s->design, request.curve, &s->domain);
        for (int k = first; k <= hopeful; k++) sel_cv_enter(&s->cv, k);
        combine_matches(s, end + 1, last);
        settle_leads(s, region);
        sel_table_release(&s->table, matches);
    }
}

static int last_leader(const sel_cv *cv)
{
    int last = 0;
    for (size_t i = 0; i < cv->leads.count; i++)
        if (cv->leads.at[i].candidate > last) last = cv->leads.at[i].candidate;
    return last;
}

/* The same for the one-standard-error rule. That needs the least error first, so a table too large
 * to hold at once is traced in rounds, twice over. */
static void find_within_one_se(const sel_walked_event *e, sel_trace request, sel_set *region)
{
    sel_selector *s = e->selector;
    int count = s->procedure->candidates, folds = s->design->folds, length = count;
    if (s->procedure->method->penalized && e->mode != SEL_SAME_PATH)
        length = 1 + ONE_SE_CELLS / folds;
    size_t matches = s->table.pieces.count;
    for (int pass = 0; pass < 2; pass++) {
        int stop = pass ? last_leader(&s->cv) : count;
        for (int first = 0; first < stop; first += length) {
            int end = (first + length < stop ? first + length : stop) - 1;
            if (!pass || length < count) {
                sel_table_release(&s->table, matches);
                for (int view = 1; view <= folds; view++)
                    sel_table_forget(&s->table, view, first, end);
                trace_folds(e, request, first, end, false);
            }
            if (!pass && !first) sel_cv_begin(&s->cv, s->design, request.curve, &s->domain);
            for (int k = first; k <= end; k++) (pass ? sel_cv_offer : sel_cv_enter)(&s->cv, k);
            if (!pass) sel_cv_allow(&s->cv, first, end);
        }
    }
    combine_matches(s, count, count - 1);
    settle_leads(s, region);
}

static void find(const sel_event *event, const sel_window *window, sel_set *region)
{
    const sel_walked_event *e = (const sel_walked_event *)event;
    sel_selector *s = e->selector;
    sel_trace request = {
        .curve = window->curve, .mode = e->mode, .frozen = e->ignore_cv, .goal = e->goal};
    bool tuned = s->procedure->rule != SEL_NO_CV && !e->ignore_cv;
    bool any_candidate = tuned && e->mode != SEL_SAME_PATH;
    int first = any_candidate ? 0 : e->goal->outcome->candidate;
    int last = any_candidate ? s->procedure->candidates - 1 : first;

    sel_table_clear(&s->table);
    s->domain.count = 0;
    add_set(s->context, &s->domain, window->parts);
    sel_selector_trace(s, request, 0, first, last);
    combine_matches(s, first, last);
    SEL_SWAP(sel_set, s->domain, s->any);
    /* The path fixes each fold's choices too, so for it the full data never suffice. */
    if (any_candidate || !tuned) accept(s, -INFINITY, INFINITY, &s->domain, region);
    if (!tuned || !s->domain.count) return;
    request.mode = e->mode == SEL_SAME_PATH ? SEL_SAME_PATH : SEL_FREE;
    (s->procedure->rule == SEL_CV_MIN ? find_least : find_within_one_se)(e, request, region);
}

sel_walked_event sel_walked(sel_selector *s, const sel_goal *goal, sel_mode mode, bool ignore_cv)
{
    const sel_procedure *p = s->procedure;
    /* The more terms compete, the less of the law's bulk the region has. */
    double log_share = (mode == SEL_SAME_TERM ? 0 : -3) - log((double)s->design->terms);
    sel_event event = {find, .exact = true, .log_share = log_share,
                       .dear_to_start = p->method->penalized && p->rule == SEL_NO_CV};
    return (sel_walked_event){event, s, goal, mode, ignore_cv};
}
