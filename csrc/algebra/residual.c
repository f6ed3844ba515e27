#include "residual.h"

#include <math.h>
#include <string.h>

void sel_residual_init(sel_residual *r, const sel_factor *f, int parts, bool blocks)
{
    const sel_design *d = f->design;
    *r = (sel_residual){0};
    if (!parts) return;
    size_t size = (size_t)parts * d->length;
    double *storage =
        sel_resize(f->gram->context, NULL, size + blocks * d->block_length, sizeof *storage);
    for (int a = 0; a < parts; a++) r->corr[a] = storage + (size_t)a * d->length;
    if (blocks) r->blocks = storage + size;
}

/* Take a single column out of the running. */
static void hide(sel_residual *r, const sel_factor *f, int column)
{
    r->blocks[column] = INFINITY;
    for (int a = 0; a < f->parts; a++) r->corr[a][column] = 0;
}

/* Set a column's correlations from the direction that it adds to the factor. If x~ is the
 * column's residual on the others, the direction is x~ / |x~|, so the column's own coefficient
 * in it is 1 / |x~|, and x~'v = gain |x~|. The signs' part has no vector: its correlation is
 * -x'X G^-1 rhs, which is gain |x~| less the column's own right-hand side. */
static void restore(sel_residual *r, const sel_factor *f, int column, int position)
{
    double norm = 1 / f->direction[position];
    for (int a = 0; a < f->parts; a++)
        r->corr[a][column] = f->gain[a] * norm - (a < f->vectors ? 0 : f->rhs[a][position]);
    if (r->blocks) r->blocks[column] = norm * norm;
}

/* Updating loses the digits of a single column that is nearly in the factor's span. */
static void refresh_fragile(sel_residual *r, sel_factor *f)
{
    for (int j = 0; j < (int)f->design->columns; j++) {
        if (r->blocks[j] >= SEL_FRAGILE) continue;
        if (f->position[j] < 0 && sel_factor_probe(f, j, 0, false)) restore(r, f, j, f->size);
        else hide(r, f, j);
    }
}

/* The vectors' inner products, centred on the training means. With shifts s, a view's product is
 * total - (those on the rows that it and its pool hold out) - s_a s_b. The held-out one follows
 * from the pool's less the view's, as for sel_held_out_factor. */
static void begin_forms(sel_residual *r, const sel_factor *f)
{
    const sel_design *d = f->design;
    const sel_form *forms = f->curve ? f->curve->forms.at : NULL;
    int view = f->view, pool = sel_pool(d, view);
    r->training = r->held_out = (sel_form){{{0}}};
    for (int a = 0; a < f->vectors; a++)
        for (int b = 0; b <= a; b++) {
            r->training.at[a][b] = forms[0].at[a][b];
            if (!view) continue;
            const double *first = f->curve->vector[a].shift, *second = f->curve->vector[b].shift;
            double difference = forms[view].at[a][b] + first[view - 1] * second[view - 1];
            r->training.at[a][b] -= difference;
            if (pool) {
                r->training.at[a][b] -= forms[pool].at[a][b];
                difference -= first[pool - 1] * second[pool - 1];
            }
            r->held_out.at[a][b] = difference + sel_held_out_factor(d, view) *
                                                    sel_gap(d, view, first, 1) *
                                                    sel_gap(d, view, second, 1);
        }
}

void sel_residual_begin(sel_residual *r, sel_factor *f)
{
    const sel_design *d = f->design;
    begin_forms(r, f);
    if (!r->corr[0]) return;
    for (int a = 0; a < f->vectors; a++)
        memcpy(r->corr[a], f->cross[a], d->length * sizeof(double));
    if (f->parts > f->vectors) memset(r->corr[f->vectors], 0, d->length * sizeof(double));
    if (!r->blocks) return;
    const double *blocks = d->blocks + (size_t)f->view * d->block_length;
    /* With a factor of 0 this is a copy that also finds the least norm. */
    if (sel_add_outer(d, r->blocks, blocks, 0, r->corr[0]) < SEL_FRAGILE) refresh_fragile(r, f);
}

/* X'r_a changes by -sign gain_a X'q, and without groups each column's norm by -sign (x'q)^2. */
static inline sel_rank_one change_of(sel_residual *to, const sel_residual *from,
                                     const sel_factor *f, double sign)
{
    sel_rank_one change = {.parts = f->parts,
                           .sign = -sign,
                           .from_squares = from->blocks,
                           .to_squares = sel_has_groups(f->design) ? NULL : to->blocks};
    for (int a = 0; a < f->parts; a++) {
        change.factor[a] = -sign * f->gain[a];
        change.from[a] = from->corr[a];
        change.to[a] = to->corr[a];
    }
    return change;
}

/* Whether it pays to leave the factor's own correlations as they are. Nothing reads them, and a
 * column that leaves has its own restored. */
static bool has_most_columns(const sel_factor *f)
{
    const sel_design *d = f->design;
    return f->view < d->stored_views && 2 * (size_t)f->size > d->columns + SEL_GRAM_CHUNK;
}

/* Add (sign 1) or remove (sign -1) the factor's direction, which its coefficients include.
 * Returns the least norm left in a single column. For the unit direction q, part a's residual
 * r_a changes by -sign gain_a q. So r_a'r_b changes by -sign gain_a gain_b, X'r_a by -sign
 * gain_a X'q, and each term's block by -sign (X'q)(X'q)'. */
static double update(sel_residual *to, const sel_residual *from, sel_factor *f, int position,
                     double sign, double *row)
{
    size_t size = (size_t)f->size;
    const double *gain = f->gain;
    double overlap[SEL_PARTS] = {0}, norm2 = 0;
    if (f->view) {
        /* On the held-out rows q is neither a unit vector nor orthogonal to the residuals. There
         * norm2 = q'q and overlap_a = q'r_a, for the fit that includes q. Without q the form is
         * (r_a + gain_a q)'(r_b + gain_b q), which is larger by `change`. */
        const double *h = sel_factor_held_out_times(f, f->direction, f->fragile);
        norm2 = sel_dot(h, f->direction, size);
        for (int a = 0; a < f->parts; a++)
            overlap[a] =
                sel_dot(f->direction, f->held_out_rhs[a], size) - sel_dot(h, f->coef[a], size);
    }
    for (int a = 0; a < f->parts; a++)
        for (int b = 0; b <= a; b++) {
            double square = gain[a] * gain[b];
            double change = gain[a] * overlap[b] + gain[b] * overlap[a] + square * norm2;
            to->training.at[a][b] = from->training.at[a][b] - sign * square;
            to->held_out.at[a][b] = from->held_out.at[a][b] - sign * change;
        }
    if (!to->corr[0]) return INFINITY;

    sel_rank_one change = change_of(to, from, f, sign);
    if (!to->blocks && has_most_columns(f)) {
        sel_gram_combine_others(f->gram, f->view, f->position, f->direction, row);
        return f->design->kernels->combine(row, NULL, NULL, 0, f->design->length, true, &change);
    }
    double least =
        sel_gram_combine(f->gram, f->view, f->columns, f->direction, f->size, row, &change);
    if (to->blocks && sel_has_groups(f->design))
        sel_move_blocks(f->design, to->blocks, from->blocks, -sign, row, f->columns[position]);
    return least;
}

void sel_residual_add(sel_residual *to, sel_residual *from, sel_factor *f, double *row)
{
    if (!to->blocks || sel_has_groups(f->design)) {
        update(to, from, f, f->size - 1, 1, row);
        return;
    }
    /* The new column is left with no norm. Keep that from looking like a fragile one. */
    int column = f->columns[f->size - 1];
    double norm2 = from->blocks[column];
    from->blocks[column] = INFINITY;
    double least = update(to, from, f, f->size - 1, 1, row);
    from->blocks[column] = norm2;
    hide(to, f, column);
    if (least < SEL_FRAGILE) refresh_fragile(to, f);
}

/* The held-out form's fall when the coefficients have moved by `moves`, a row of `stride` for each
 * part. Before, the residuals were r_a + X d_a, for those moves d_a and the present r_a. */
static void move_held_out(sel_residual *r, sel_factor *f, const double *moves, size_t stride,
                          bool fragile)
{
    size_t size = (size_t)f->size;
    for (int a = 0; a < f->parts; a++) {
        const double *own = moves + (size_t)a * stride;
        const double *h = sel_factor_held_out_times(f, own, fragile);
        for (int b = 0; b < f->parts; b++) {
            double overlap = sel_dot(own, f->held_out_rhs[b], size) - sel_dot(h, f->coef[b], size);
            if (b >= a) r->held_out.at[b][a] -= overlap;
            if (b <= a)
                r->held_out.at[a][b] -= overlap + sel_dot(h, moves + (size_t)b * stride, size);
        }
    }
}

/* Column by column, the term's own correlations and the held-out form would each cost O(size^2).
 * But the first end at 0, and the second needs only the coefficients' whole move. */
bool sel_residual_add_wide(sel_residual *to, sel_residual *from, sel_factor *f, int term,
                           double *row)
{
    const sel_design *d = f->design;
    size_t width = (size_t)sel_term_width(d, term), stride = sel_padded((size_t)f->size + width);
    SEL_RESERVE(f->gram->context, &f->scratch, SEL_PARTS * stride);
    double *moves = memset(f->scratch.at, 0, SEL_PARTS * stride * sizeof *moves);
    int before = f->size;
    bool fragile = false;
    for (int j = (int)d->term_start[term]; j < d->term_start[term + 1]; j++) {
        if (f->position[j] >= 0 || !sel_factor_add(f, j, 0, false)) continue;
        fragile |= f->fragile;
        to->held_out = from->held_out;
        for (int a = 0; a < f->parts; a++) {
            double *own = moves + (size_t)a * stride;
            d->kernels->add_multiple(own, own, f->gain[a], f->direction,
                                     sel_padded((size_t)f->size));
            for (int b = 0; b <= a; b++)
                to->training.at[a][b] = from->training.at[a][b] - f->gain[a] * f->gain[b];
        }
        if (to->corr[0]) {
            sel_rank_one change = change_of(to, from, f, 1);
            sel_gram_combine_outside(f->gram, f->view, f->columns, f->direction, f->size, row,
                                     term);
            d->kernels->combine(row, NULL, NULL, 0, d->length, true, &change);
            if (to->blocks) sel_move_blocks(d, to->blocks, from->blocks, -1, row, j);
        }
        from = to;
    }
    if (f->size == before) return false;
    for (int a = 0; a < f->parts && to->corr[0]; a++)
        memset(to->corr[a] + d->term_start[term], 0, width * sizeof(double));
    if (f->view) move_held_out(to, f, moves, stride, fragile);
    return true;
}

void sel_residual_remove(sel_residual *to, sel_residual *from, sel_factor *f, int position,
                         double *row)
{
    const sel_design *d = f->design;
    sel_factor_isolate(f, position);
    update(to, from, f, position, -1, row);
    bool singles = to->corr[0] && !sel_has_groups(d);
    if (singles) restore(to, f, f->columns[position], position);
    sel_factor_discard(f, position);
    if (!singles || !to->blocks) return;
    /* Columns that were aliased may no longer be. */
    for (size_t j = 0; j < d->columns; j++)
        if (to->blocks[j] == INFINITY && f->position[j] < 0) to->blocks[j] = 0;
    refresh_fragile(to, f);
}

void sel_residual_copy(sel_residual *to, const sel_residual *from, const sel_factor *f)
{
    const sel_design *d = f->design;
    to->training = from->training;
    to->held_out = from->held_out;
    if (to->corr[0])
        memcpy(to->corr[0], from->corr[0], (size_t)f->parts * d->length * sizeof(double));
    if (to->blocks) memcpy(to->blocks, from->blocks, d->block_length * sizeof(double));
}

/* X'r_a = X'v_a - X'X b_a for the coefficients b_a, with v = 0 for the signs' part. On the
 * held-out rows, r_a'r_b = v_a'v_b + b_a'X'X b_b - b_a'X'v_b - b_b'X'v_a. This sheds the
 * rounding that updates gather. */
void sel_residual_rebuild(sel_residual *r, sel_factor *f)
{
    size_t size = (size_t)f->size, length = f->design->length;
    begin_forms(r, f);
    for (int a = 0; a < f->parts; a++) {
        double *corr = r->corr[a];
        sel_gram_combine(f->gram, f->view, f->columns, f->coef[a], f->size, corr, NULL);
        if (a < f->vectors) f->design->kernels->add_multiple(corr, f->cross[a], -1, corr, length);
        else f->design->kernels->add_multiple(corr, corr, -2, corr, length);
        if (!f->view) continue;
        const double *h = sel_factor_held_out_times(f, f->coef[a], false);
        for (int b = 0; b <= a; b++)
            r->held_out.at[a][b] += sel_dot(h, f->coef[b], size) -
                                    sel_dot(f->coef[a], f->held_out_rhs[b], size) -
                                    sel_dot(f->coef[b], f->held_out_rhs[a], size);
    }
}

/* |sum_a w_a(t) r_a|^2 over the fold's rows, divided by their number: one fold's share of the CV
 * error, as a quartic in t. */
sel_quartic sel_residual_error(const sel_residual *r, const sel_factor *f, int parts,
                               const sel_motion *motion)
{
    if (!f->view) return (sel_quartic){{0}};
    return sel_form_along(&r->held_out, parts, motion, 1 / sel_held_out_weight(f->design, f->view));
}
