/* What every selection procedure is told, and what it must do.
 *
 * A procedure has one or more *candidates*: sizes or penalties, simplest first. Its one operation
 * is to trace some of them along a curve in one view, and to record pieces in a table. */
#ifndef SEL_PROCEDURE_H
#define SEL_PROCEDURE_H

#include "curve.h"
#include "gram.h"
#include "outcome.h"
#include "table.h"

typedef enum {
    SEL_NO_CRITERION,
    SEL_AIC,
    SEL_BIC,
    SEL_RIC,
    SEL_GIVEN_K,
    SEL_AICC,
    SEL_EBIC,
    SEL_F_TESTS,
} sel_criterion;
typedef enum { SEL_FORWARD, SEL_BACKWARD, SEL_BOTH } sel_direction;
typedef enum { SEL_NO_CV, SEL_CV_MIN, SEL_CV_ONE_SE } sel_rule;

typedef struct sel_method sel_method;

typedef struct {
    const sel_method *method;
    const uint8_t *kept; /* by term: always in the model */
    /* By term, optional: may not enter. Where it is given, it and `kept` may change between runs.
     */
    const uint8_t *barred;
    bool has_choice; /* false if the outcome cannot depend on y */
    sel_rule rule;
    int candidates;
    /* For those that take steps. Candidate k has fewest_steps + k of them, or stops sooner. */
    int fewest_steps, max_rank;
    sel_criterion criterion;
    double strength;                /* k under SEL_GIVEN_K, and gamma under SEL_EBIC */
    double p_to_enter, p_to_remove; /* under SEL_F_TESTS */
    sel_direction direction;
    /* For those with a penalty. A relative grid is in units of the least that selects nothing. */
    const double *alphas;
    const double *penalty_factors; /* by column, optional: multiples of the penalty, or infinity */
    bool relative, standardize;
    double l1_ratio;
} sel_procedure;

/* Which pieces a trace records. */
typedef enum {
    SEL_OBSERVE,    /* all, and it writes the outcome */
    SEL_FREE,       /* all */
    SEL_SAME_TERM,  /* where the goal's required variables are in the model */
    SEL_SAME_MODEL, /* where the terms are the outcome's */
    SEL_SAME_PATH,  /* where every choice so far is the outcome's */
} sel_mode;

typedef struct {
    const sel_curve *curve;
    const sel_set *domain; /* of the curve's parameter */
    int view, first, last; /* the candidates first to last, both included */
    sel_mode mode;
    bool frozen;          /* hold a relative grid at its observed values */
    const sel_goal *goal; /* NULL where the curve is a point */
    sel_outcome *outcome; /* for SEL_OBSERVE alone */
    sel_table *table;
} sel_trace;

struct sel_method {
    const char *name;
    /* Make the scratch that `trace` is given. The Gram cache's context owns it. */
    void *(*open)(sel_gram *gram, const sel_procedure *procedure);
    /* Afterwards each candidate's pieces cover exactly the part of the domain that the mode asks
     * for, and carry its held-out error there. */
    void (*trace)(void *scratch, const sel_trace *trace);
    /* Whether candidates are penalties. Each is then traced at a cost of its own, and its picks
     * carry its coefficients. Otherwise they are depths of one walk, fitted by least squares. */
    bool penalized;
    /* Optional, for a fold. For the candidates from the one returned, record pieces that cover the
     * domain and carry a lower bound on the error. That is past the last if there are none. */
    int (*floors)(void *scratch, const sel_trace *trace);
};

/* The method of that name, or NULL. */
const sel_method *sel_find_method(const char *name);

#endif
