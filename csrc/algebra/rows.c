#include "rows.h"

void sel_rows_init(sel_row_residual *r, const sel_factor *f)
{
    size_t height = sel_padded(f->design->rows);
    r->scratch = SEL_NEW(f->gram->context, double, (1 + SEL_PARTS + SEL_DOTS) * height);
    for (size_t a = 0; a < SEL_PARTS; a++) r->part[a] = r->scratch + (1 + a) * height;
    for (size_t k = 0; k < SEL_DOTS; k++) r->along[k] = r->scratch + (1 + SEL_PARTS + k) * height;
}

void sel_rows_copy(sel_row_residual *to, const sel_row_residual *from, const sel_factor *f)
{
    memcpy(to->part[0], from->part[0],
           (size_t)f->parts * f->gram->columns->height * sizeof(double));
}

void sel_rows_left(const sel_factor *f, const double *weight, const double *coef, double *out)
{
    sel_columns *c = f->gram->columns;
    const sel_kernels *kernels = f->design->kernels;
    sel_columns_combine(c, f->view, f->columns, coef, f->size, out, NULL);
    kernels->add_multiple(out, out, -2, out, c->height);
    for (int a = 0; a < f->vectors; a++) {
        const sel_vector *v = &f->curve->vector[a];
        if (!weight[a]) continue;
        sel_centre_in_view(c, f->view, v->data, sel_shift_in(v->shift, 1, f->view), c->masked);
        kernels->add_multiple(out, out, weight[a], c->masked, c->height);
    }
}

/* The signs' part has no vector. */
void sel_rows_rebuild(sel_row_residual *r, const sel_factor *f)
{
    for (int a = 0; a < f->parts; a++) {
        double weight[SEL_PARTS] = {0};
        weight[a] = 1;
        sel_rows_left(f, weight, f->coef[a], r->part[a]);
    }
}

/* For the unit direction q, part a's residual changes by -sign gain_a q. */
static void move(sel_row_residual *r, const sel_factor *f, double sign)
{
    sel_rank_one change = {.parts = f->parts};
    for (int a = 0; a < f->parts; a++) {
        change.factor[a] = -sign * f->gain[a];
        change.from[a] = change.to[a] = r->part[a];
    }
    sel_columns_combine(f->gram->columns, f->view, f->columns, f->direction, f->size, r->scratch,
                        &change);
}

void sel_rows_add(sel_row_residual *r, const sel_factor *f) { move(r, f, 1); }

void sel_rows_remove(sel_row_residual *r, sel_factor *f, int position)
{
    sel_factor_isolate(f, position);
    move(r, f, -1);
    sel_factor_discard(f, position);
}

void sel_rows_along(const sel_row_residual *r, const sel_factor *f, const sel_motion *motion)
{
    for (int k = 0; k <= motion->degree; k++) {
        double weight[SEL_PARTS];
        for (int a = 0; a < f->parts; a++) weight[a] = motion->weight[a][k];
        f->design->kernels->combine(r->along[k], (const double *const *)r->part, weight, f->parts,
                                    f->gram->columns->height, false, NULL);
    }
}

sel_quartic sel_rows_error(const sel_row_residual *r, const sel_factor *f, int degree)
{
    sel_quartic error = {{0}};
    sel_rows own = sel_own_rows(f->design, f->view);
    double scale = 1 / sel_held_out_weight(f->design, f->view);
    for (int k = 0; k <= degree; k++)
        for (int m = 0; m <= k && k + m <= 4; m++)
            error.c[k + m] += (m < k ? 2 : 1) * scale * sel_dot_on(own, r->along[k], r->along[m]);
    return error;
}
