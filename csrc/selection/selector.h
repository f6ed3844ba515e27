/* A whole procedure, cross-validation included, with the scratch to run it. */
#ifndef SEL_SELECTOR_H
#define SEL_SELECTOR_H

#include "cv.h"

typedef struct {
    sel_context *context;
    const sel_design *design;
    const sel_procedure *procedure;
    void *scratch; /* the method's own */
    sel_table table;
    sel_cv cv;
    sel_outcome outcome; /* of the last call of sel_select */
    sel_set domain, spare, any, all, matched;
} sel_selector;

void sel_selector_init(sel_selector *selector, sel_gram *gram, const sel_procedure *procedure);

/* The same, with CV on other folds than the procedure's. It can select, but not serve an event. */
void sel_selector_init_on(sel_selector *selector, sel_gram *gram, const sel_procedure *procedure,
                          sel_folds folds);

/* Run the procedure on a curve that is a point, and write the selector's outcome. Only the first
 * `candidates` compete. */
void sel_select(sel_selector *selector, const sel_curve *point, int candidates);

/* Trace candidates in a view, on the selector's domain and into its table. The caller sets the
 * request's other fields. */
void sel_selector_trace(sel_selector *selector, sel_trace request, int view, int first, int last);

/* The same for the method's floors. Returns the first candidate that has them. */
int sel_selector_floors(sel_selector *selector, sel_trace request, int view, int first, int last);

/* A candidate's mean squared error, averaged over the folds of a procedure with CV. */
double sel_cv_error(const sel_selector *selector, const sel_outcome *outcome, int candidate);

/* That of the outcome's own candidate. A procedure without CV is run on the design's folds. */
double sel_outcome_error(sel_selector *selector, const sel_outcome *outcome,
                         const sel_curve *point);

#endif
