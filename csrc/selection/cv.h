/* Which candidate cross-validation chooses, piece by piece along a curve. */
#ifndef SEL_CV_H
#define SEL_CV_H

#include "procedure.h"
#include "totals.h"

typedef struct {
    double lo, hi;
    int candidate;
    int allowance;     /* under the one-standard-error rule: its place in the list, plus 1 */
    sel_quartic error; /* summed over the folds */
} sel_lead;

typedef SEL_LIST(sel_lead) sel_leads;

/* The variance of a leader's summed error, in powers of t - origin. */
typedef struct {
    double origin, variance[SEL_SQUARE_TERMS];
} sel_allowance;

typedef struct {
    const sel_table *table;
    sel_folds folds;
    double tie;      /* errors closer than this are equal, and the simpler candidate wins */
    sel_leads leads; /* the least error so far, in ascending pieces */
    sel_leads spare;
    sel_totals totals;
    SEL_LIST(sel_allowance) allowances;
} sel_cv;

void sel_cv_init(sel_cv *cv, const sel_table *table, sel_folds folds);
void sel_cv_begin(sel_cv *cv, const sel_design *design, const sel_curve *curve,
                  const sel_set *domain);

/* Let the next candidate compete. Its folds' pieces must cover the leads. */
void sel_cv_enter(sel_cv *cv, int candidate);

/* Whether it would take a lead anywhere. The leads stay as they are. */
bool sel_cv_would_lead(sel_cv *cv, int candidate);

/* The one-standard-error rule, in two steps. First give the leads of the candidates first to last
 * their allowances, while those candidates' pieces are in the table. */
void sel_cv_allow(sel_cv *cv, int first, int last);

/* Once all have competed, offer the leads to each in turn again. It takes those where it is within
 * the allowance, and then they are final. */
void sel_cv_offer(sel_cv *cv, int candidate);

/* The same choice at a single point, from errors by table cell, among the candidates to `last`. */
int sel_cv_choose(const sel_cv *cv, const double *errors, int last, sel_rule rule);

/* A candidate's sum of those errors. */
double sel_cv_sum(const sel_cv *cv, const double *errors, int candidate);

#endif
