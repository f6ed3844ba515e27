#include "selector.h"

#include <string.h>

void sel_selector_init(sel_selector *s, sel_gram *gram, const sel_procedure *procedure)
{
    sel_selector_init_on(s, gram, procedure, (sel_folds){1, gram->design->folds});
}

void sel_selector_init_on(sel_selector *s, sel_gram *gram, const sel_procedure *procedure,
                          sel_folds folds)
{
    const sel_design *d = gram->design;
    *s = (sel_selector){.context = gram->context, .design = d, .procedure = procedure};
    if (procedure->method) s->scratch = procedure->method->open(gram, procedure);
    sel_table_init(&s->table, s->context, folds.last + 1, procedure->candidates);
    sel_cv_init(&s->cv, &s->table, folds);
    s->outcome.fold_error =
        SEL_NEW(s->context, double, sel_table_cell(&s->table, 0, procedure->candidates));
    s->outcome.path = SEL_NEW(s->context, sel_slice, (size_t)s->table.views);
}

static sel_trace completed(sel_selector *s, sel_trace request, int view, int first, int last)
{
    request.domain = &s->domain;
    request.table = &s->table;
    request.view = view;
    request.first = first;
    request.last = last;
    return request;
}

void sel_selector_trace(sel_selector *s, sel_trace request, int view, int first, int last)
{
    request = completed(s, request, view, first, last);
    if (s->domain.count && first <= last) s->procedure->method->trace(s->scratch, &request);
}

int sel_selector_floors(sel_selector *s, sel_trace request, int view, int first, int last)
{
    const sel_method *method = s->procedure->method;
    request = completed(s, request, view, first, last);
    return method->floors ? method->floors(s->scratch, &request) : last + 1;
}

/* A point does not move with t, so any domain will do, and each cell gets one constant piece. */
static void begin_at_point(sel_selector *s)
{
    sel_table_clear(&s->table);
    s->domain.count = 0;
    sel_set_add(s->context, &s->domain, 0, 1);
}

static double error_at_point(const sel_table *table, int view, int candidate)
{
    return table->pieces.at[table->head[sel_table_cell(table, view, candidate)]].error.c[0];
}

/* Returns the chosen candidate. A fold's errors are numbers, so its pieces need not be kept. */
static int cross_validate(sel_selector *s, sel_trace observe, int last)
{
    for (int view = s->cv.folds.first; view <= s->cv.folds.last; view++) {
        sel_selector_trace(s, observe, view, 0, last);
        for (int k = 0; k <= last; k++)
            s->outcome.fold_error[sel_table_cell(&s->table, view, k)] =
                error_at_point(&s->table, view, k);
        sel_table_release(&s->table, 1);
    }
    sel_cv_begin(&s->cv, s->design, observe.curve, &s->domain);
    return sel_cv_choose(&s->cv, s->outcome.fold_error, last, s->procedure->rule);
}

void sel_select(sel_selector *s, const sel_curve *point, int candidates)
{
    sel_outcome *outcome = &s->outcome;
    sel_trace observe = {.curve = point, .mode = SEL_OBSERVE, .outcome = outcome};
    memset(outcome->path, 0, (size_t)s->table.views * sizeof *outcome->path);
    outcome->order.count = outcome->states.count = outcome->limited = 0;
    outcome->alpha_unit = 1;
    /* There is about a state for each cell. Growing to that by doubling would take thrice the room.
     */
    SEL_RESERVE(s->context, &outcome->states, sel_table_cell(&s->table, 0, candidates));

    begin_at_point(s);
    outcome->candidate =
        s->procedure->rule == SEL_NO_CV ? 0 : cross_validate(s, observe, candidates - 1);
    sel_selector_trace(s, observe, 0, outcome->candidate, outcome->candidate);
}

double sel_cv_error(const sel_selector *s, const sel_outcome *outcome, int candidate)
{
    double sum = sel_cv_sum(&s->cv, outcome->fold_error, candidate);
    return sel_max(sum, 0) /
           sel_fold_count(s->cv.folds); /* rounding can take a perfect fit's below 0 */
}

double sel_outcome_error(sel_selector *s, const sel_outcome *outcome, const sel_curve *point)
{
    if (s->procedure->rule != SEL_NO_CV) return sel_cv_error(s, outcome, outcome->candidate);
    double sum = 0;
    begin_at_point(s);
    for (int view = s->cv.folds.first; view <= s->cv.folds.last; view++) {
        sel_selector_trace(s, (sel_trace){.curve = point, .mode = SEL_FREE}, view, 0, 0);
        sum += error_at_point(&s->table, view, 0);
    }
    return sel_max(sum, 0) / sel_fold_count(s->cv.folds);
}
