# The parts of csrc that the bindings use.
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t, uint8_t, uint64_t


cdef extern from "engine.h" nogil:
    ctypedef enum sel_status:
        SEL_OK
        SEL_NO_MEMORY
        SEL_INTERRUPTED
        SEL_NOT_FINITE
        SEL_CONSTANT
        SEL_SATURATED
        SEL_EXACT_FIT
        SEL_UNSTABLE
        SEL_TINY_PENALTY

    ctypedef struct sel_context:
        int (*interrupted)() noexcept nogil

    void sel_free_all(sel_context *context)

    ctypedef struct sel_interval:
        double lo, hi

    ctypedef struct sel_set:
        sel_interval *at
        size_t count

    sel_status sel_nonnegative(sel_context *context, const double *c, size_t count, int degree,
                               double lo, double hi, sel_set *out)

    ctypedef struct sel_kernels:
        const char *name

    const sel_kernels *sel_supported_kernels(int index)

    ctypedef struct sel_design:
        const sel_kernels *kernels
        size_t rows, columns, length, stride, x_size, statistics_size, clusters
        int terms, views, folds, pilot_folds
        bint intercept
        const int64_t *term_start
        const int64_t *held_out_start
        const int64_t *held_out
        const int64_t *pool
        const int64_t *row_order
        const double *root
        const double *held_out_weight
        const int64_t *margin_start
        const int64_t *margins
        const int64_t *cluster_start
        const int64_t *cluster_rows
        const double *norm
        const int64_t *twin

    void sel_design_measure(sel_design *design)
    void sel_design_attach(sel_design *design, double *x, double *statistics, int64_t *twin)
    sel_status sel_design_prepare(sel_context *context, sel_design *design, const double *source,
                                  ptrdiff_t row_step, ptrdiff_t column_step)

    ctypedef struct sel_variable:
        int start, stop

    ctypedef struct sel_vector:
        const double *cross

    size_t sel_vector_size(const sel_design *design)
    sel_vector sel_vector_in(const sel_design *design, const double *block)

    ctypedef void sel_dsyrk(char *, char *, int *, int *, double *, double *, int *, double *,
                            double *, int *) noexcept nogil
    bint sel_gram_by_view(const sel_design *design)
    size_t sel_gram_slot_size(const sel_design *design)
    int sel_gram_capacity(const sel_design *design, size_t size)
    sel_status sel_gram_fill(sel_context *context, const sel_design *design, sel_dsyrk *dsyrk,
                             double *storage)

    enum:
        SEL_NO_CRITERION, SEL_AIC, SEL_BIC, SEL_RIC, SEL_GIVEN_K, SEL_AICC, SEL_EBIC
        SEL_F_TESTS
        SEL_FORWARD, SEL_BACKWARD, SEL_BOTH
        SEL_NO_CV, SEL_CV_MIN, SEL_CV_ONE_SE
        SEL_TARGET_SELECTED, SEL_TARGET_FULL, SEL_TARGET_DEBIASED
        SEL_SIGMA_KNOWN, SEL_SIGMA_FULL, SEL_SIGMA_SELECTED, SEL_SIGMA_PILOT
        SEL_UPPER_TAIL, SEL_SMALLER_TAIL, SEL_OUTER_TAIL
        SEL_SELECT, SEL_TEST

    ctypedef enum sel_mode:
        SEL_SAME_TERM, SEL_SAME_MODEL, SEL_SAME_PATH

    ctypedef enum sel_question:
        SEL_INTERVAL, SEL_MEDIAN, SEL_REGION

    ctypedef struct sel_method:
        pass

    const sel_method *sel_find_method(const char *name)

    ctypedef struct sel_procedure:
        const sel_method *method
        const uint8_t *kept
        int rule, candidates, fewest_steps, max_rank, criterion, direction
        const double *alphas
        const double *penalty_factors
        bint has_choice, relative, standardize
        double l1_ratio, strength, p_to_enter, p_to_remove

    ctypedef struct sel_options:
        int target, condition, tails, source
        double sigma, g, pvalue_tolerance, interval_tolerance
        bint ignore_cv, circle, guarded

    ctypedef struct sel_pick:
        int64_t term
        double value

    ctypedef struct sel_picks:
        sel_pick *at
        size_t count

    ctypedef struct sel_hashes:
        uint64_t *at
        size_t count

    ctypedef struct sel_slice:
        size_t start, count

    ctypedef struct sel_outcome:
        int candidate
        bint limited
        double alpha_unit
        sel_picks order
        sel_hashes states
        sel_slice *path
        double *fold_error

    ctypedef struct sel_summary:
        int64_t status, candidate, limited
        double alpha_unit, y_scale

    ctypedef struct sel_observation:
        sel_summary summary
        sel_vector y, selecting
        sel_outcome outcome

    ctypedef struct sel_variables:
        sel_variable *at
        size_t count

    ctypedef struct sel_goal:
        sel_variables required
        uint8_t *member

    ctypedef struct sel_spread:
        double length, variance, dfd, sandwich

    ctypedef struct sel_outside:
        void *self
        int (*select)(void *, const double *, uint8_t *) noexcept nogil
        int (*meets)(void *, const double *, const sel_goal *, sel_mode) noexcept nogil
        int (*rescale)(void *, const double *, sel_spread *) noexcept nogil
        double reach, lattice
        const uint8_t *pilot
        double unevenness

    ctypedef struct sel_factor:
        int *position

    ctypedef struct sel_fit:
        sel_factor factor
        double *residual

    ctypedef struct sel_workspace:
        sel_context context
        const sel_design *design
        sel_procedure procedure
        sel_outside outside
        sel_observation observation
        sel_fit own

    sel_status sel_workspace_init(sel_workspace *workspace, double *storage, int capacity,
                                  bint complete)
    void sel_adopt(sel_workspace *workspace, const sel_observation *observation)

    ctypedef struct sel_result:
        pass

    ctypedef struct sel_hypothesis:
        sel_result result

    ctypedef struct sel_survey:
        sel_set seen, found

    ctypedef struct sel_terms:
        int *at
        size_t count

    ctypedef struct sel_test:
        sel_hypothesis hypothesis
        sel_vector direction, residual
        sel_survey survey
        sel_terms aliasers

    ctypedef struct sel_test_list:
        sel_test *at
        size_t count

    ctypedef struct sel_tests:
        sel_test_list list

    ctypedef struct sel_query:
        const sel_variable *variables
        size_t count, combinations
        const double *weights
        double intercept, value

    ctypedef struct sel_batch:
        int task
        size_t count, variable_count
        const double *y
        const double *noise
        const double *mean
        double level
        const sel_variable *variables

    ctypedef struct sel_results:
        sel_result *at
        size_t count

    ctypedef struct sel_summaries:
        sel_summary *at
        size_t count

    ctypedef struct sel_engine:
        sel_workspace workspace
        sel_tests tests
        sel_test borrowed
        sel_results results
        sel_summaries summaries

    sel_status sel_engine_run(sel_engine *engine, const sel_options *options,
                              const sel_batch *batch)
    sel_status sel_engine_test(sel_engine *engine, const sel_options *options,
                               const sel_variable *variables, size_t count)
    sel_status sel_engine_query(sel_engine *engine, const sel_options *options,
                                const sel_query *query, double level)
    sel_status sel_engine_ask(sel_engine *engine, const sel_options *options,
                              const sel_variable *named, size_t count, const sel_test *test,
                              sel_question question, double level)
    sel_status sel_engine_fit(sel_engine *engine, const uint8_t *member)
    sel_status sel_engine_coefficients(sel_engine *engine, double *coef, double *intercept)


cdef extern from "randomized.h" nogil:
    ctypedef enum sel_family:
        SEL_NORMAL

    ctypedef struct sel_law:
        double scale

    ctypedef struct sel_tails:
        double lower, upper

    sel_law sel_normal(double loc, double scale, double anchor)
    sel_law sel_standard_law(sel_family family, double df, double dfd)
    double sel_log_share(sel_tails tails, bint upper)
    void sel_truncated_tail(const sel_law *law, const sel_interval *region, size_t count,
                            sel_tails *scratch, bint upper, const double *x, size_t size,
                            double *out)
    sel_tails sel_randomized_split(const sel_law *law, double g, const sel_interval *region,
                                   size_t count, double observed)
