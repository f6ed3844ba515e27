/* A direction is found as coordinates c in the model's orthonormal basis Q = X W', so u = X W'c.
 * Up to SEL_BUNDLE of them are *pending* at a time, and share the passes over X. */
#include "hypothesis.h"

#include <math.h>

#include "law.h"
#include "observe.h"

/* A smaller component is taken as zero, well before its square underflows. */
static const double NO_COMPONENT = 1e-100;
/* How nearly a combination must be one of the rows' own, as a share of its largest weight. */
static const double ESTIMABLE = 1e-6;
/* Products from X'X lose digits in proportion to the sum of a unit direction's |coefficients|. */
static const double MOST_CANCELLATION = 32;
/* The most that a batch spends on remembering directions. */
enum { KNOWN_BYTES = 64 << 20 };

typedef struct {
    sel_workspace *w;
    const sel_options *options;
    sel_tests *tests;
    const sel_query *query;
    const double *mean;
    /* The tests from `first` to the list's end are pending, and share this model. */
    size_t first;
    sel_model model;
    double length[SEL_BUNDLE]; /* |P y|, for the naive test of several columns */
} posing;

double sel_log_naive_pvalue(double statistic, double df, double dfd)
{
    sel_law law = sel_standard_law(isinf(dfd) ? SEL_CHI : SEL_ROOT_F, df, dfd);
    return sel_min(0, sel_log_mass(&law, statistic, INFINITY));
}

static sel_test *add_test(posing *p, sel_variable variable)
{
    sel_tests *tests = p->tests;
    SEL_RESERVE(&p->w->context, &tests->list, tests->list.count + 1);
    sel_test *test = &tests->list.at[tests->list.count++];
    test->hypothesis = (sel_hypothesis){.result = {.start = variable.start,
                                                   .stop = variable.stop,
                                                   .df = p->model.rank,
                                                   .aliasers = (int64_t)p->model.aliasers.count,
                                                   .estimate = NAN,
                                                   .std_error = NAN,
                                                   .lower = NAN,
                                                   .upper = NAN,
                                                   .adjusted_estimate = NAN,
                                                   .unit = NAN}};
    test->survey.seen.count = test->survey.found.count = test->aliasers.count = 0;
    for (size_t k = 0; k < p->model.aliasers.count; k++)
        SEL_PUSH(&p->w->context, &test->aliasers, p->model.aliasers.at[k]);
    return test;
}

/* The newest test's direction has the coordinates in the factor's `spare`. Keep W' times them. */
static void keep_direction(posing *p)
{
    sel_fit *fit = p->model.fit;
    const sel_factor *f = &fit->factor;
    size_t slot = p->tests->list.count - 1 - p->first;
    SEL_RESERVE(&p->w->context, &p->tests->weights, f->stride * SEL_BUNDLE);
    f->design->kernels->transpose_times(fit->work, f->inverse, f->stride, f->size, f->spare, true);
    for (size_t k = 0; k < (size_t)f->size; k++)
        p->tests->weights.at[k * SEL_BUNDLE + slot] = fit->work[k];
}

/* c is the projection of the selecting response on the subspace. Where that is a line, c is its
 * basis vector whatever y is, and only the sign is set later. */
static void aim_at_subspace(posing *p)
{
    sel_fit *fit = p->model.fit;
    size_t size = (size_t)fit->factor.size, rank = (size_t)p->model.rank;
    const double *basis = fit->subspace.basis.at;
    double *c = memset(fit->factor.spare, 0, size * sizeof *c), squares = 0;
    if (rank > 1) {
        sel_fit_project(fit, p->model.y);
        for (size_t i = 0; i < rank; i++)
            squares += pow(sel_dot(basis + i * size, fit->coordinates, size), 2);
        sel_fit_project(fit, p->model.selecting);
    }
    bool found = false;
    for (size_t i = rank; i--;) {
        double component = rank > 1 ? sel_dot(basis + i * size, fit->coordinates, size) : 0;
        found |= fabs(component) > NO_COMPONENT;
        if (!i && !found) component = 1; /* any direction will do */
        for (size_t k = 0; k < size; k++) c[k] += component * basis[i * size + k];
    }
    p->length[p->tests->list.count - 1 - p->first] = sqrt(squares);
    keep_direction(p);
}

/* weights'b = weights' G^-1 X'y, so c = W weights. */
static void aim_at_combination(posing *p, const double *weights)
{
    sel_fit *fit = p->model.fit;
    const sel_factor *f = &fit->factor;
    for (int k = 0; k < f->size; k++) fit->work[k] = weights[f->columns[k]];
    f->design->kernels->lower_times(f->spare, f->inverse, f->stride, f->size, fit->work);
    keep_direction(p);
}

/* Whether X'u has the combination's weights on the model's aliased columns too. */
static bool is_estimable(const posing *p, const double *weights, const double *u)
{
    const sel_design *d = p->w->design;
    const sel_fit *fit = p->model.fit;
    double largest = 0;
    for (size_t j = 0; j < d->columns; j++) largest = sel_max(largest, fabs(weights[j]));
    for (int term = -1; (term = sel_next_term(d, fit->member, 1, term)) >= 0;)
        for (int64_t j = d->term_start[term]; j < d->term_start[term + 1]; j++) {
            if (fit->factor.position[j] >= 0) continue;
            double product = 0;
            for (size_t i = 0; i < d->rows; i++) product += u[i] * sel_row(d, i)[j];
            if (fabs(product - weights[j]) > ESTIMABLE * largest) return false;
        }
    return true;
}

/* Let a selector from outside set the variance of u'y. */
static sel_variance rescaled(sel_workspace *w, const double *u, double mean_weight, sel_spread s)
{
    const sel_design *d = w->design;
    double y_scale = w->observation.summary.y_scale, square = y_scale * y_scale;
    for (size_t i = 0; i < d->rows; i++)
        w->response[d->row_order[i]] = sel_whole_direction(d, u, mean_weight, i);
    s = (sel_spread){s.length * y_scale, s.variance * square, s.dfd, s.sandwich * square};
    if (w->outside.rescale(w->outside.self, w->response, &s) < 0)
        sel_fail(&w->context, SEL_INTERRUPTED);
    return (sel_variance){s.variance / square, s.dfd};
}

/* The statistic's standard deviation, and the naive test. */
static void set_scale(posing *p, sel_hypothesis *h, const double *u, double mean_weight,
                      double length)
{
    sel_workspace *w = p->w;
    const sel_options *o = p->options;
    sel_fit *ordinary = p->model.ordinary;
    sel_variance v = p->model.pilot;
    if (o->circle && o->source == SEL_SIGMA_SELECTED) v = sel_residual_variance(w, ordinary);
    else if (o->source != SEL_SIGMA_PILOT) v = sel_error_variance(w, o);
    sel_require_noise(w, sqrt(v.variance * (double)w->design->rows));

    sel_variance naive = v;
    sel_spread spread = {length, v.variance, INFINITY, 0};
    if (o->guarded) {
        double classical = sel_residual_variance(w, ordinary).variance;
        sel_variance unequal = sel_unequal_variance_ratio(ordinary, u, mean_weight);
        sel_variance ratio = {sel_max(1, unequal.variance), v.dfd};
        /* Among many columns, selection seeks out the rare ones that meet a few large errors. */
        if (o->source == SEL_SIGMA_PILOT && !w->outside.rescale) ratio.dfd = unequal.dfd;
        if (w->design->clusters)
            ratio = sel_cluster_variance_ratio(ordinary, u, mean_weight, &p->tests->clusters);
        spread.sandwich = classical * (w->design->clusters ? ratio.variance : unequal.variance);
        spread.variance *= sel_max(1, ratio.variance);
        spread.dfd = ratio.dfd;
        naive = v = (sel_variance){v.variance * ratio.variance, sel_min(v.dfd, ratio.dfd)};
    } else if (o->source != SEL_SIGMA_KNOWN) {
        naive = sel_residual_variance(w, ordinary);
    }
    if (w->outside.rescale) naive = v = rescaled(w, u, mean_weight, spread);

    sel_result *r = &h->result;
    double y_scale = w->observation.summary.y_scale;
    h->sigma = sqrt(v.variance);
    h->g = o->g * pow(w->observation.summary.sigma, 2) / v.variance;
    r->sigma = h->sigma * y_scale;
    r->dfd = v.dfd;
    r->naive_df = naive.dfd;
    r->std_error = fabs(r->unit) * sqrt(naive.variance) * y_scale;
    r->log_naive_pvalue =
        sel_log_naive_pvalue(length / sqrt(naive.variance), (double)r->df, naive.dfd);
}

/* Under clusters y moves along S u / u'Su: the statistic changes at the rate 1, and the rest of y
 * is uncorrelated with it. The randomization's noise has the variance u'Su along u. */
static void move_with_clusters(posing *p, sel_hypothesis *h, double *u, double mean_weight)
{
    const sel_design *d = p->w->design;
    double rho = p->options->g ? p->w->observation.summary.correlation
                               : sel_working_correlation(p->model.ordinary);
    for (size_t i = 0; i < d->rows; i++) u[i] = sel_whole_direction(d, u, mean_weight, i);
    sel_correlate(d, rho, 0.5, u);
    double variance = sel_dot(u, u, d->rows);
    sel_correlate(d, rho, 0.5, u);
    for (size_t i = 0; i < d->rows; i++) u[i] /= variance;
    h->lift = sel_centre(d, u);
    h->g *= variance;
}

/* A one-column term's estimate is the fit's own coefficient, which refinement made accurate. If
 * it adds no rank, that is one of many, and the data say nothing of it. */
static void describe_column(const posing *p, sel_result *r, double step)
{
    const sel_design *d = p->w->design;
    const sel_fit *fit = p->model.fit;
    int64_t column = d->term_start[r->start];
    int position = fit->factor.position[column];
    double y_scale = p->w->observation.summary.y_scale;
    r->estimate = position < 0 ? 0 : fit->coef[position] * y_scale / d->norm[column];
    r->adjusted_estimate = r->estimate;
    r->lower = -INFINITY;
    r->upper = INFINITY;
    r->std_error = r->unit = r->df ? step / d->norm[column] : INFINITY;
    r->naive_df = INFINITY;
}

static bool is_one_column(const posing *p, const sel_result *r)
{
    const int64_t *start = p->w->design->term_start;
    return !p->query && start[r->stop] - start[r->start] == 1;
}

/* Turn X W'c, in `u`, into a unit vector towards the selecting response, and complete the
 * hypothesis. Returns the factor by which `u` was multiplied. */
static double complete(posing *p, size_t index, double *u)
{
    const sel_design *d = p->w->design;
    const sel_summary *summary = &p->w->observation.summary;
    const sel_query *q = p->query;
    const double *weights = q && q->weights ? q->weights + index * d->columns : NULL;
    sel_hypothesis *h = &p->tests->list.at[index].hypothesis;
    sel_result *r = &h->result;
    double intercept = weights ? q->intercept : 0;
    double norm = sqrt(sel_dot(u, u, d->rows) + intercept * intercept / (double)d->rows);
    if (weights) r->df = norm > 0 && is_estimable(p, weights, u);
    if (!r->df) {
        if (is_one_column(p, r)) describe_column(p, r, 0);
        return 0;
    }

    h->null = weights ? q->value : 0;
    double offset = (intercept * summary->y_mean - h->null) / summary->y_scale;
    double along =
        sel_dot(u, p->model.selecting.data, d->rows) + offset + intercept * summary->noise_mean;
    double factor = (along < 0 ? -1 : 1) / norm;
    h->along = factor * along;
    h->observed =
        p->options->g ? factor * (sel_dot(u, p->model.y.data, d->rows) + offset) : h->along;
    h->lift = factor * intercept / (double)d->rows;
    for (size_t i = 0; i < d->rows; i++) u[i] *= factor;
    for (size_t i = 0; p->mean && i < d->rows; i++)
        r->signal += u[i] * sel_root(d, i) * p->mean[d->row_order[i]];

    if (weights) {
        r->unit = 1 / factor;
        r->estimate = h->null + r->unit * h->observed * summary->y_scale;
    } else if (is_one_column(p, r)) {
        size_t position = (size_t)p->model.fit->factor.position[d->term_start[r->start]];
        describe_column(p, r,
                        factor * p->tests->weights.at[position * SEL_BUNDLE + index - p->first]);
    }
    set_scale(p, h, u, factor * intercept,
              r->df > 1 ? p->length[index - p->first] : fabs(h->observed));
    if (d->clusters) move_with_clusters(p, h, u, factor * intercept);
    return factor;
}

/* Where a batch keeps a test's X W'c and its products, or NULL if they depend on y. */
static double **known_slot(const posing *p, size_t index)
{
    const sel_result *r = &p->tests->list.at[index].hypothesis.result;
    bool fixed = p->options->target != SEL_TARGET_SELECTED && r->df == 1 && !p->w->design->clusters;
    return p->tests->known && fixed && !p->query ? p->tests->known + r->start : NULL;
}

/* For u = X w, find X'u = X'X w with no pass over X, if that is quicker and as accurate. */
static bool cross_from_gram(posing *p, size_t index)
{
    const sel_design *d = p->w->design;
    sel_fit *fit = p->model.fit;
    const sel_factor *f = &fit->factor;
    if ((size_t)(d->stored_views * f->size) > d->rows) return false;
    if (f->size > SEL_GRAM_CHUNK && !f->gram->complete) return false;
    const double *u = sel_bundle_data(d, &p->tests->directions, index);
    double sum = 0;
    for (size_t k = 0; k < (size_t)f->size; k++)
        sum += fabs(fit->work[k] = p->tests->weights.at[k * SEL_BUNDLE + index - p->first]);
    if (!(sum <= MOST_CANCELLATION * sqrt(sel_dot(u, u, d->rows)))) return false;

    double *cross = sel_bundle_block(d, &p->tests->directions, index);
    for (int view = 0; view < d->stored_views; view++, cross += d->length)
        sel_gram_combine(f->gram, view, f->columns, fit->work, f->size, cross, NULL);
    sel_bundle_shift(d, &p->tests->directions, index);
    return true;
}

/* Find the pending directions' products. Those that need the rows share passes. */
static void close_pending(posing *p)
{
    size_t end = p->tests->list.count;
    for (size_t first = p->first, index = first; index <= end; index++) {
        if (index < end && !cross_from_gram(p, index)) continue;
        sel_bundle_close(&p->w->context, p->w->design, &p->tests->directions, first, index - first);
        first = index + 1;
    }
}

/* Write X W'c for each pending test, with its products unless clusters will change it. */
static void span_pending(posing *p)
{
    sel_tests *tests = p->tests;
    const sel_design *d = p->w->design;
    const sel_factor *f = &p->model.fit->factor;
    size_t count = tests->list.count - p->first, bytes = sel_vector_size(d) * sizeof(double),
           hits = 0;
    double *data[SEL_BUNDLE];
    for (size_t b = 0; b < count; b++) {
        double **known = known_slot(p, p->first + b);
        data[b] = sel_bundle_data(d, &tests->directions, p->first + b);
        if (!known || !*known) continue;
        memcpy(sel_bundle_block(d, &tests->directions, p->first + b), *known, bytes);
        hits++;
    }
    if (hits == count) return;
    d->kernels->span(d->x, d->stride, d->rows, f->columns, f->size, tests->weights.at, (int)count,
                     data);
    if (!d->clusters) close_pending(p);
    for (size_t b = 0; b < count && tests->known_bytes + bytes <= KNOWN_BYTES; b++) {
        double **known = known_slot(p, p->first + b);
        if (!known || *known) continue;
        *known = memcpy(sel_resize(&p->w->context, NULL, bytes, 1),
                        sel_bundle_block(d, &tests->directions, p->first + b), bytes);
        tests->known_bytes += bytes;
    }
}

static void finish_pending(posing *p)
{
    sel_tests *tests = p->tests;
    const sel_design *d = p->w->design;
    if (p->first == tests->list.count) return;
    span_pending(p);
    for (size_t index = p->first; index < tests->list.count; index++) {
        double *cross = sel_bundle_block(d, &tests->directions, index);
        double *u = sel_bundle_data(d, &tests->directions, index), factor = complete(p, index, u);
        for (size_t k = 0; k < sel_cross_size(d); k++) cross[k] *= factor;
        for (size_t view = 1; view < (size_t)d->views; view++) u[d->rows + view - 1] *= factor;
        tests->list.at[index].direction = sel_bundle_at(d, &tests->directions, index);
    }
    if (d->clusters)
        sel_bundle_close(&p->w->context, d, &tests->directions, p->first,
                         tests->list.count - p->first);
    p->first = tests->list.count;
}

/* Give every test the residual that turns with it on the circle. */
static void set_residual(posing *p)
{
    const sel_design *d = p->w->design;
    sel_tests *tests = p->tests;
    if (!p->options->circle || !tests->list.count) return;
    const sel_fit *fit = p->options->source == SEL_SIGMA_FULL ? sel_solved(p->w, sel_full_fit(p->w))
                                                              : p->model.ordinary;
    memcpy(sel_bundle_open(&p->w->context, d, &tests->residual, 1), fit->residual,
           d->rows * sizeof(double));
    sel_bundle_close(&p->w->context, d, &tests->residual, 0, 1);
    for (size_t k = 0; k < tests->list.count; k++)
        tests->list.at[k].residual = sel_bundle_at(d, &tests->residual, 0);
}

static posing begin(sel_workspace *w, const sel_options *options, sel_tests *tests, size_t count)
{
    tests->list.count = 0;
    sel_bundle_open(&w->context, w->design, &tests->directions, count + !count);
    /* An estimate from a pilot uses the workspace's own fit, so it must come before the models. */
    if (options->source != SEL_SIGMA_PILOT && !options->circle) sel_error_variance(w, options);
    return (posing){.w = w, .options = options, .tests = tests};
}

void sel_pose_selected(sel_workspace *w, const sel_options *options, const sel_variable *variables,
                       size_t count, const double *mean, sel_tests *tests)
{
    size_t selected = 0;
    for (size_t k = 0; k < count; k++) selected += sel_is_selected(variables[k], w->goal.member);
    posing p = begin(w, options, tests, selected);
    p.mean = mean;
    for (size_t k = 0; k < count; k++) {
        if (!sel_is_selected(variables[k], w->goal.member)) continue;
        sel_model_for(w, options->target, variables + k, 1, &tests->model);
        if (tests->model.fit != p.model.fit) finish_pending(&p);
        p.model = tests->model;
        add_test(&p, variables[k]);
        aim_at_subspace(&p);
        if (p.model.fit == &w->own || tests->list.count - p.first == SEL_BUNDLE) finish_pending(&p);
    }
    finish_pending(&p);
    set_residual(&p);
}

void sel_pose_query(sel_workspace *w, const sel_options *options, const sel_query *query,
                    sel_tests *tests)
{
    size_t count = query->weights ? query->combinations : 1;
    posing p = begin(w, options, tests, count);
    sel_model_for(w, options->target, query->variables, query->count, &tests->model);
    p.query = query;
    p.model = tests->model;
    for (size_t k = 0; k < count; k++) {
        add_test(&p, (sel_variable){0, 0});
        if (query->weights) aim_at_combination(&p, query->weights + k * w->design->columns);
        else aim_at_subspace(&p);
        if (k + 1 == count || (k + 1) % SEL_BUNDLE == 0) finish_pending(&p);
    }
    set_residual(&p);
}
