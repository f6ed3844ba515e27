#include "watch.h"

#include <math.h>
#include <stdlib.h>

/* Each ball's radius, as a share of the slack of a typical column that has no correlation. */
static const double SHARE[SEL_BALLS] = {0.04, 0.17, 0.45};
/* A ball is worth making from the next if that leaves it this much of its radius. */
static const double LEAST_SHARE = 0.6;

static sel_columns *columns_of(const sel_watch *w) { return w->factor->gram->columns; }

void sel_watch_init(sel_watch *w, const sel_factor *f, const double *width2)
{
    size_t height = sel_padded(f->design->rows), length = f->design->length;
    *w = (sel_watch){.factor = f, .width2 = width2};
    w->end = SEL_NEW(f->gram->context, double, (2 + SEL_BALLS + SEL_DOTS) * height);
    w->point = w->end + height;
    for (size_t i = 0; i < SEL_BALLS; i++) w->ball[i].centre = w->point + (1 + i) * height;
    for (size_t k = 0; k < SEL_DOTS; k++) w->residual[k] = w->point + (1 + SEL_BALLS + k) * height;
    w->rough = sel_resize(f->gram->context, NULL, length, sizeof *w->rough);
    w->near_width2 = sel_resize(f->gram->context, NULL, (1 + SEL_DOTS) * length, sizeof(double));
    for (size_t k = 0; k < SEL_DOTS; k++) w->corr[k] = w->near_width2 + (1 + k) * length;
}

void sel_watch_begin(sel_watch *w, const double *eligible)
{
    w->all = &w->eligible;
    w->eligible.count = 0;
    for (int j = 0; j < (int)w->factor->design->columns; j++)
        if (eligible[j] < INFINITY) SEL_PUSH(w->factor->gram->context, &w->eligible, j);
    for (int i = 0; i < SEL_BALLS; i++) {
        w->ball[i].radius = -1;
        w->ball[i].columns.count = 0;
    }
}

static void copy_ball(sel_watch *w, sel_ball *to, const double *centre, double bound, double radius)
{
    memcpy(to->centre, centre, columns_of(w)->height * sizeof(double));
    to->bound = bound;
    to->radius = radius;
}

void sel_watch_copy(sel_watch *to, const sel_watch *from)
{
    to->all = from->all;
    for (int i = 0; i < SEL_BALLS; i++) {
        const sel_ball *ball = &from->ball[i];
        sel_column_list *list = &to->ball[i].columns;
        copy_ball(to, &to->ball[i], ball->centre, ball->bound, ball->radius);
        SEL_RESERVE(to->factor->gram->context, list, ball->columns.count + 1);
        list->count = ball->columns.count;
        for (size_t k = 0; k < list->count; k++) list->at[k] = ball->columns.at[k];
    }
}

/* Those of the smallest ball's columns that are free to enter become `near`. */
static void find_near(sel_watch *w)
{
    const sel_ball *ball = &w->ball[0];
    SEL_RESERVE(w->factor->gram->context, &w->near, ball->columns.count + 1);
    size_t count = 0;
    for (size_t k = 0; k < ball->columns.count; k++) {
        int column = w->near.at[count] = ball->columns.at[k];
        count += (w->near_width2[count] = w->width2[column]) < INFINITY;
    }
    w->near.count = count;
    sel_columns_dot(columns_of(w), w->near.at, w->near.count, w->residual, w->degree + 1, w->corr);
    for (size_t j = w->near.count; j % SEL_PAD; j++) {
        w->near_width2[j] = INFINITY;
        for (int k = 0; k <= w->degree; k++) w->corr[k][j] = 0;
    }
}

void sel_watch_look(sel_watch *w, double *const *residual, const double *bound, int degree)
{
    w->degree = degree;
    for (int k = 0; k <= degree; k++) {
        sel_keep_training(columns_of(w), w->factor->view, residual[k], w->residual[k]);
        w->bound[k] = bound[k];
    }
    find_near(w);
}

/* A course stays in the convex hull of its Bezier control points. Point i is its polar form at
 * `to`, i times, and otherwise at `from`. Writes the residual there, and returns the penalty. */
static double control_point(const sel_watch *w, double from, double to, int i, double *out)
{
    /* The polar form of t^k is the mean product of k of its arguments. */
    double weight[SEL_DOTS] = {1}, bound = 0;
    for (int m = 1; m <= w->degree; m++)
        for (int k = m; k > 0; k--)
            weight[k] = ((m - k) * weight[k] + k * (m <= i ? to : from) * weight[k - 1]) / m;
    for (int k = 0; k <= w->degree; k++) bound += weight[k] * w->bound[k];
    w->factor->design->kernels->combine(out, (const double *const *)w->residual, weight,
                                        w->degree + 1, columns_of(w)->height, false, NULL);
    return bound;
}

/* |r b0 / b - r0|, for a centre r0 at the penalty b0. */
static double distance(const sel_watch *w, const double *centre, double own_bound, const double *r,
                       double bound)
{
    if (!(bound > 0 && own_bound > 0)) return INFINITY;
    sel_columns *c = columns_of(w);
    w->factor->design->kernels->add_multiple(c->masked, centre, -own_bound / bound, r, c->height);
    return sqrt(sel_dot(c->masked, c->masked, c->height));
}

/* The radius of the largest ball about the course's end that a ball contains. */
static double room_in(const sel_watch *w, const sel_ball *ball, double bound)
{
    if (ball->radius < 0) return -INFINITY;
    double room = ball->radius - distance(w, ball->centre, ball->bound, w->end, bound);
    return room > 0 ? room * bound / ball->bound : -INFINITY;
}

/* Of a column with no correlation, at a penalty of 1. The factor's own columns stand for all. */
static double typical_slack(const sel_factor *f)
{
    double widths = 0, norms = 0;
    for (int k = 0; k < f->size; k++) {
        if (!f->signs[k]) continue;
        widths += f->penalty[f->columns[k]] * f->penalty[f->columns[k]];
        norms += sel_norms(f)[f->columns[k]];
    }
    return norms > 0 ? sqrt(widths / norms) : 0;
}

/* Give a ball those of some columns whose slack may be at most its radius. Their rough correlations
 * move to their new places. */
static void fill(sel_watch *w, sel_ball *ball, const sel_column_list *from, sel_rounding rounding)
{
    const double *norm2 = sel_norms(w->factor), *penalty = w->factor->penalty;
    double bound = ball->bound, radius2 = ball->radius * ball->radius;
    SEL_RESERVE(w->factor->gram->context, &ball->columns, from->count + 1);
    int *kept = ball->columns.at;
    int32_t *rough = w->rough;
    size_t count = 0;
    for (size_t k = 0; k < from->count; k++) {
        int column = kept[count] = from->at[k];
        int32_t value = rough[count] = rough[k];
        double gap = bound * penalty[column] - rounding.unit * abs(value) - rounding.error;
        count += !(gap * fabs(gap) > radius2 * norm2[column]);
    }
    ball->columns.count = count;
}

bool sel_watch_cover(sel_watch *w, double from, double to)
{
    double bound = control_point(w, from, to, w->degree, w->end), needed = 0;
    for (int i = 1; i < w->degree; i++) {
        double own = control_point(w, from, to, i, w->point);
        needed = sel_max(needed, distance(w, w->end, bound, w->point, own));
    }
    if (room_in(w, w->ball, bound) >= needed) return false;

    double unit = sel_max(bound, 0) * typical_slack(w->factor), room = 0;
    int source = 1;
    for (; source < SEL_BALLS; source++) {
        room = room_in(w, &w->ball[source], bound);
        if (room >= needed && room >= LEAST_SHARE * SHARE[source - 1] * unit) break;
    }
    if (source == SEL_BALLS) room = INFINITY;
    const sel_column_list *columns = source < SEL_BALLS ? &w->ball[source].columns : w->all;
    sel_rounding rounding =
        sel_columns_rough_dot(columns_of(w), columns->at, columns->count, w->end, w->rough);
    for (int i = source - 1; i >= 0; columns = &w->ball[i--].columns) {
        copy_ball(w, &w->ball[i], w->end, bound, sel_min(room, sel_max(needed, SHARE[i] * unit)));
        fill(w, &w->ball[i], columns, rounding);
    }
    find_near(w);
    return true;
}
