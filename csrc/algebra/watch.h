/* The few columns that are near the lasso's bound, so that the rest need not be looked at.
 *
 * Let the residual be r0 at the penalty b0. A column x of weight w then has the slack
 * (b0 w - |x'r0|) / |x|. By Cauchy-Schwarz it is within bounds at any other r and b for which
 * |r b0 / b - r0| is less than that. So inside a ball about r0, only the columns whose slack is
 * below its radius can enter. Balls of several sizes are nested, and when the residual leaves one,
 * it is made anew from the columns of the next. */
#ifndef SEL_WATCH_H
#define SEL_WATCH_H

#include "factor.h"

enum { SEL_BALLS = 3 };

typedef SEL_LIST(int) sel_column_list;

typedef struct {
    double *centre, bound, radius; /* a negative radius for a ball that is not made yet */
    sel_column_list columns;       /* ascending, including the factor's own */
} sel_ball;

typedef struct {
    const sel_factor *factor;
    const double *width2; /* by column: infinite for one that is not free to enter now */
    sel_column_list eligible;
    const sel_column_list *all; /* those, or in a copy its original's */
    sel_ball ball[SEL_BALLS];   /* the smallest first */

    /* The course: the residual on the training rows, and the penalty, as polynomials. */
    int degree;
    double *residual[SEL_DOTS], bound[SEL_DOTS];

    /* The smallest ball's columns that are free to enter, with their squared widths and their
     * correlations along the course. The arrays are padded as a field's. */
    sel_column_list near;
    double *near_width2, *corr[SEL_DOTS];

    double *end, *point; /* scratch over the rows */
    int32_t *rough;
} sel_watch;

void sel_watch_init(sel_watch *watch, const sel_factor *factor, const double *width2);
void sel_watch_begin(sel_watch *watch, const double *eligible);
void sel_watch_copy(sel_watch *to, const sel_watch *from);

/* Set the course, from a residual on all rows, and find `near`. */
void sel_watch_look(sel_watch *watch, double *const *residual, const double *bound, int degree);

/* Afterwards a column that is not `near`, and is within bounds at `from`, stays so until `to`.
 * Returns whether `near` had to be found anew for that. */
bool sel_watch_cover(sel_watch *watch, double from, double to);

#endif
