#include "engine.h"

#include "observe.h"

/* Refuse a selection that leaves nothing to test with. */
static void require_room(sel_workspace *w, const sel_options *o)
{
    const sel_method *method = w->procedure.method;
    if (method && method->penalized && w->observation.outcome.limited)
        sel_fail(&w->context, SEL_TINY_PENALTY);
    if (o->target != SEL_TARGET_SELECTED) return;
    const sel_fit *fit = sel_selected_fit(w);
    if (sel_fit_residual_df(fit) < 1 &&
        (o->source != SEL_SIGMA_KNOWN || fit->width > fit->factor.size))
        sel_fail(&w->context, SEL_SATURATED);
}

/* Find each test's p-value and, at a level, its interval. Without a query, a test is about its own
 * variable. The median comes after the interval, as it does for a result that is asked later. */
static void answer_tests(sel_engine *e, const sel_options *o, const sel_query *query, double level,
                         size_t response)
{
    sel_question last = !level ? SEL_PVALUE : query ? SEL_INTERVAL : SEL_MEDIAN;
    for (size_t k = 0; k < e->tests.list.count; k++) {
        sel_test *test = &e->tests.list.at[k];
        sel_result *r = &test->hypothesis.result;
        sel_variable own = {(int)r->start, (int)r->stop};
        for (sel_question question = SEL_PVALUE; question <= last; question++)
            sel_answer(&e->workspace, o, query ? query->variables : &own, query ? query->count : 1,
                       test, question, level, &e->spare);
        r->response = (int64_t)response;
    }
    /* Only now, so that a response that fails leaves no results. */
    for (size_t k = 0; k < e->tests.list.count; k++)
        SEL_PUSH(&e->workspace.context, &e->results, e->tests.list.at[k].hypothesis.result);
}

static sel_status analyse(sel_engine *e, const sel_options *o, const sel_batch *batch, size_t index)
{
    sel_workspace *w = &e->workspace;
    if (SEL_CATCH(&w->context)) return w->context.status;
    const sel_design *d = w->design;
    e->tests.list.count = 0;
    w->given = batch->y + index * d->rows;
    sel_observe(w, o, e->summaries.at[index], sel_bundle_at(d, &e->responses, index % SEL_BUNDLE),
                o->g ? batch->noise + index * d->rows : NULL, &e->noisy);
    e->summaries.at[index] = w->observation.summary;
    if (batch->task == SEL_SELECT) return SEL_OK;

    if (batch->count > 1 && !e->tests.known)
        e->tests.known = SEL_NEW(&w->context, double *, (size_t)d->terms);
    require_room(w, o);
    sel_pose_selected(w, o, batch->variables, batch->variable_count, batch->mean, &e->tests);
    answer_tests(e, o, NULL, batch->level, index);
    return SEL_OK;
}

/* Standardize a bundle of responses, and take all their products with X in one pass. */
static sel_status load(sel_engine *e, const double *y, size_t count)
{
    sel_context *context = &e->workspace.context;
    if (SEL_CATCH(context)) return context->status;
    const sel_design *d = e->workspace.design;
    sel_bundle_open(context, d, &e->responses, count);
    for (size_t b = 0; b < count; b++)
        SEL_PUSH(context, &e->summaries,
                 sel_standardize(d, y + b * d->rows, sel_bundle_data(d, &e->responses, b)));
    sel_bundle_close(context, d, &e->responses, 0, count);
    return SEL_OK;
}

sel_status sel_engine_run(sel_engine *e, const sel_options *o, const sel_batch *batch)
{
    size_t rows = e->workspace.design->rows;
    e->results.count = e->summaries.count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        sel_status status = SEL_OK;
        if (i % SEL_BUNDLE == 0)
            status = load(e, batch->y + i * rows, sel_fewer(SEL_BUNDLE, batch->count - i));
        if (status) return status;
        if (e->summaries.at[i].status) continue;
        status = analyse(e, o, batch, i);
        if (status == SEL_NO_MEMORY || status == SEL_INTERRUPTED) return status;
        e->summaries.at[i].status = status;
    }
    return SEL_OK;
}

sel_status sel_engine_test(sel_engine *e, const sel_options *o, const sel_variable *variables,
                           size_t count)
{
    if (SEL_CATCH(&e->workspace.context)) return e->workspace.context.status;
    e->results.count = 0;
    require_room(&e->workspace, o);
    sel_pose_selected(&e->workspace, o, variables, count, NULL, &e->tests);
    answer_tests(e, o, NULL, 0, 0);
    return SEL_OK;
}

sel_status sel_engine_query(sel_engine *e, const sel_options *o, const sel_query *query,
                            double level)
{
    if (SEL_CATCH(&e->workspace.context)) return e->workspace.context.status;
    e->results.count = 0;
    sel_pose_query(&e->workspace, o, query, &e->tests);
    answer_tests(e, o, query, level, 0);
    return SEL_OK;
}

static void copy_set(sel_context *context, sel_set *to, const sel_set *from)
{
    to->count = 0;
    for (size_t i = 0; i < from->count; i++) SEL_PUSH(context, to, from->at[i]);
}

sel_status sel_engine_ask(sel_engine *e, const sel_options *o, const sel_variable *named,
                          size_t count, const sel_test *test, sel_question question, double level)
{
    sel_context *context = &e->workspace.context;
    if (SEL_CATCH(context)) return context->status;
    sel_test *copy = &e->borrowed;
    copy->hypothesis = test->hypothesis;
    copy->direction = test->direction;
    copy->residual = test->residual;
    copy_set(context, &copy->survey.seen, &test->survey.seen);
    copy_set(context, &copy->survey.found, &test->survey.found);
    sel_answer(&e->workspace, o, named, count, copy, question, level, &e->spare);
    return SEL_OK;
}

sel_status sel_engine_fit(sel_engine *e, const uint8_t *member)
{
    sel_workspace *w = &e->workspace;
    if (SEL_CATCH(&w->context)) return w->context.status;
    sel_fit_build(&w->own, &w->gram, w->procedure.kept, member);
    sel_fit_solve(&w->own, w->observation.y);
    return SEL_OK;
}

sel_status sel_engine_coefficients(sel_engine *e, double *coef, double *intercept)
{
    if (SEL_CATCH(&e->workspace.context)) return e->workspace.context.status;
    *intercept = sel_coefficients(&e->workspace, coef);
    return SEL_OK;
}
