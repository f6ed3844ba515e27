#include "floors.h"

#include <float.h>
#include <math.h>

#include "residual.h"

/* With fewer columns a walk is cheap. The folds' factors may take this much memory. */
enum { FEWEST_COLUMNS = 32, MOST_BYTES = 256 << 20 };
enum { MOST_SWEEPS = 20 };

/* These affect the time alone. An excess is a candidate's observed error less the least, as a share
 * of what the noise in least squares adds. Floors begin at LEAST_EXCESS. In proportion to the
 * excess, descent may leave more error, and the corners may lie further apart in log penalty. */
static const double LEAST_EXCESS = 0.15, ROUGHNESS = 0.025, SPACING = 0.7;

/* The rounding allowed for, as a multiple of the noise level of a sum of squares. */
static const double ROUNDING = 1e5;

typedef struct {
    double t, penalty;
    double *coef, *corr, *dual; /* by column: b, X'(y - X b) and z */
    double *held_out;           /* X'r on the held-out rows */
    double length;              /* |w b|_1 */
    double slip, lever;         /* |e|_*, and that of `held_out` */
} corner;

/* The corners at the stretch's two ends, at one candidate's penalty. */
typedef struct {
    int candidate;
    corner end[2];
} edge;

typedef struct {
    enum { UNTRIED, FULL_RANK, DEFICIENT } rank;
    sel_factor factor; /* of all the columns that can be in the model */
} fold;

struct sel_floors {
    sel_gram *gram;
    const sel_procedure *procedure;
    const double *weights, *eligible;
    fold *folds;

    const sel_trace *trace;
    sel_factor *factor, empty;
    sel_form squares;  /* the curve's vectors' products on the held-out rows */
    double *cross[2];  /* and theirs with the columns */
    double *gathered;  /* scratch, by position in the factor */
    double noise_cost; /* about what the noise in least squares adds to a mean squared error */
    int first;
    edge above, below;
};

static double *new_vector(sel_gram *gram)
{
    return SEL_NEW(gram->context, double, gram->design->length);
}

static corner new_corner(sel_gram *gram)
{
    return (corner){.coef = new_vector(gram),
                    .corr = new_vector(gram),
                    .dual = new_vector(gram),
                    .held_out = new_vector(gram)};
}

sel_floors *sel_floors_open(sel_gram *gram, const sel_procedure *procedure, const double *weights,
                            const double *eligible)
{
    const sel_design *d = gram->design;
    size_t bytes = 2 * (size_t)d->folds * d->length * d->length * sizeof(double);
    bool has_room = gram->complete || (!gram->view_keys && (size_t)gram->capacity >= d->columns);
    if (!has_room || d->stored_views == 1 || d->columns < FEWEST_COLUMNS || bytes > MOST_BYTES)
        return NULL;
    sel_floors *f = SEL_NEW(gram->context, sel_floors, 1);
    *f = (sel_floors){
        .gram = gram, .procedure = procedure, .weights = weights, .eligible = eligible};
    f->folds = SEL_NEW(gram->context, fold, (size_t)d->folds + 1);
    sel_factor_init(&f->empty, gram, NULL);
    f->gathered = new_vector(gram);
    for (int i = 0; i < 2; i++) {
        f->cross[i] = new_vector(gram);
        f->above.end[i] = new_corner(gram);
        f->below.end[i] = new_corner(gram);
    }
    return f;
}

/* A column that is constant in the fold never enters there, so it takes nothing from the rank. */
static bool has_full_rank(sel_floors *f, int view)
{
    const sel_design *d = f->gram->design;
    fold *own = &f->folds[view];
    f->factor = &own->factor;
    if (own->rank != UNTRIED) return own->rank == FULL_RANK;
    if (sel_training_rows(d, view) <= d->columns) return false;
    if (!f->factor->gram) sel_factor_init(f->factor, f->gram, NULL);
    sel_factor_reserve(f->factor, (int)d->columns);
    sel_factor_begin(f->factor, NULL, view, false);
    /* Descent reads every column, and they cost least together. */
    for (int j = 0; j < (int)d->columns;) {
        int columns[SEL_GRAM_CHUNK], count = 0;
        while (j < (int)d->columns && count < SEL_GRAM_CHUNK) columns[count++] = j++;
        sel_gram_load(f->gram, view, columns, count);
    }
    bool full = true;
    for (int j = 0; j < (int)d->columns && full; j++) {
        bool varies = sel_norms(f->factor)[j] > SEL_ALIASED;
        if (varies && (f->procedure->kept[j] || f->eligible[j] < INFINITY))
            full = sel_factor_add(f->factor, j, 0, false) && !f->factor->fragile;
    }
    own->rank = full ? FULL_RANK : DEFICIENT;
    return full;
}

static double observed_error(const sel_floors *f, int candidate)
{
    const sel_design *d = f->gram->design;
    const double *errors = f->trace->goal->outcome->fold_error;
    double sum = 0;
    for (int view = 1; view <= d->folds; view++)
        sum += errors[sel_table_cell(f->trace->table, view, candidate)];
    return sum / d->folds;
}

static double excess_of(const sel_floors *f, int candidate)
{
    double least = observed_error(f, f->trace->goal->outcome->candidate);
    return (observed_error(f, candidate) - least) / f->noise_cost;
}

int sel_floors_begin(sel_floors *f, const sel_trace *trace)
{
    const sel_design *d = f->gram->design;
    f->trace = trace;
    f->noise_cost = observed_error(f, trace->goal->outcome->candidate) * (double)d->columns /
                    (double)sel_training_rows(d, 1);
    f->first = trace->last + 1;
    while (f->first > trace->first && excess_of(f, f->first - 1) > LEAST_EXCESS) f->first--;
    if (f->first > trace->last || !has_full_rank(f, trace->view)) return trace->last + 1;

    sel_residual nothing = {0};
    sel_factor_begin(&f->empty, trace->curve, trace->view, false);
    sel_residual_begin(&nothing, &f->empty);
    f->squares = nothing.held_out;
    for (int a = 0; a < 2; a++)
        for (int j = 0; j < (int)d->columns; j++)
            f->cross[a][j] = sel_held_out_cross(&f->empty, a, j);
    return f->first;
}

/* Minimize over each coefficient in turn, at both ends. Returns the larger sum of squared moves. */
static double sweep(sel_floors *f, edge *e)
{
    const sel_design *d = f->gram->design;
    const double *norm2 = sel_norms(f->factor);
    double moves[2] = {0};
    for (int k = 0; k < f->factor->size; k++) {
        int j = f->factor->columns[k];
        for (int i = 0; i < 2; i++) {
            corner *c = &e->end[i];
            double free = c->corr[j] + norm2[j] * c->coef[j];
            double coef =
                copysign(sel_max(fabs(free) - c->penalty * f->weights[j], 0), free) / norm2[j];
            if (coef == c->coef[j]) continue;
            d->kernels->add_multiple(c->corr, c->corr, c->coef[j] - coef,
                                     sel_gram_column(f->gram, f->trace->view, j), d->length);
            moves[i] += norm2[j] * (coef - c->coef[j]) * (coef - c->coef[j]);
            c->coef[j] = coef;
        }
    }
    sel_spend(f->gram->context, 2 * d->columns * d->length);
    return sel_max(moves[0], moves[1]);
}

/* |gathered|_* = |W gathered| */
static double dual_norm(sel_floors *f)
{
    sel_factor *own = f->factor;
    own->design->kernels->lower_times(own->spare, own->inverse, own->stride, own->size,
                                      f->gathered);
    return sqrt(sel_dot(own->spare, own->spare, (size_t)own->size));
}

/* Find all of a corner that follows from its coefficients and correlations. */
static void complete(sel_floors *f, corner *c)
{
    const int *columns = f->factor->columns, size = f->factor->size;
    c->length = 0;
    for (int k = 0; k < size; k++) {
        int j = columns[k];
        double bound = c->penalty * f->weights[j];
        c->dual[j] =
            c->coef[j] ? copysign(bound, c->coef[j]) : sel_max(-bound, sel_min(c->corr[j], bound));
        c->length += f->weights[j] * fabs(c->coef[j]);
        f->gathered[k] = c->corr[j] - c->dual[j];
    }
    c->slip = dual_norm(f);

    for (int k = 0; k < size; k++) f->gathered[k] = c->coef[columns[k]];
    const double *fitted = sel_factor_held_out_times(f->factor, f->gathered, false);
    for (int k = 0; k < size; k++) {
        int j = columns[k];
        f->gathered[k] = c->held_out[j] = f->cross[0][j] + c->t * f->cross[1][j] - fitted[k];
    }
    c->lever = dual_norm(f);
}

/* Make `below` the edge of a candidate, and the last one `above`. The solution is nearly linear in
 * the penalty, so descent starts on the line through the last two. */
static void go_down(sel_floors *f, int candidate, const double *unit)
{
    const sel_design *d = f->gram->design;
    const double *alphas = f->procedure->alphas;
    double last_step = alphas[f->above.candidate] - alphas[f->below.candidate];
    double onward =
        last_step > 0 ? (alphas[f->below.candidate] - alphas[candidate]) / last_step : 0;
    double weights[2] = {1 + sel_min(onward, 2), -sel_min(onward, 2)};
    SEL_SWAP(edge, f->above, f->below);
    f->below.candidate = candidate;
    for (int i = 0; i < 2; i++) {
        corner *c = &f->below.end[i], *last = &f->above.end[i];
        c->penalty = alphas[candidate] * sel_poly_at(unit, 1, c->t);
        d->kernels->combine(c->coef, (const double *[]){last->coef, c->coef}, weights, 2, d->length,
                            false, NULL);
        d->kernels->combine(c->corr, (const double *[]){last->corr, c->corr}, weights, 2, d->length,
                            false, NULL);
    }
    double enough = pow(ROUGHNESS * excess_of(f, candidate), 2) * f->noise_cost *
                    sel_held_out_weight(d, f->trace->view);
    for (int sweeps = 1; sweep(f, &f->below) > enough && sweeps < MOST_SWEEPS;) sweeps++;
    for (int i = 0; i < 2; i++) complete(f, &f->below.end[i]);
}

/* Two corners' share of the gap, and the product of their held-out residuals. */
typedef struct {
    double gap, squares;
} pairing;

static pairing pair(const sel_floors *f, const corner *a, const corner *b)
{
    size_t count = f->gram->design->columns;
    const double (*y)[SEL_PARTS] = f->squares.at;
    /* r_a'r_b = y_a'y_b - b_b'X'y_a - b_a'X'r_b */
    double responses = y[0][0] + (a->t + b->t) * y[1][0] + a->t * b->t * y[1][1];
    double fitted =
        sel_dot(b->coef, f->cross[0], count) + a->t * sel_dot(b->coef, f->cross[1], count);
    return (pairing){b->penalty * a->length - sel_dot(a->coef, b->dual, count),
                     responses - fitted - sel_dot(a->coef, b->held_out, count)};
}

/* A candidate's floor, where the edge above has the given weight. pairs[2 i + a][2 k + b] is that
 * of end i of edge a with end k of edge b, the edge above being 0. */
static sel_quartic floor_between(const sel_floors *f, pairing pairs[4][4], double weight)
{
    double share[2] = {weight, 1 - weight}, slip = 0, lever = 0;
    pairing ends[3] = {{0}}; /* Bezier coefficients in t, the middle one doubled */
    for (int a = 0; a < 4; a++)
        for (int b = 0; b < 4; b++) {
            ends[a / 2 + b / 2].gap += share[a % 2] * share[b % 2] * pairs[a][b].gap;
            ends[a / 2 + b / 2].squares += share[a % 2] * share[b % 2] * pairs[a][b].squares;
        }
    for (int i = 0; i < 2; i++) {
        const corner *above = &f->above.end[i], *below = &f->below.end[i];
        slip = sel_max(share[0] * above->slip + share[1] * below->slip, slip);
        lever = sel_max(share[0] * above->lever + share[1] * below->lever, lever);
    }
    /* A quadratic leaves its chord by at most a quarter of its second difference. */
    double gap = sel_max(ends[0].gap, ends[2].gap) +
                 0.25 * sel_max(ends[1].gap - ends[0].gap - ends[2].gap, 0);
    double sag = 0.25 * sel_max(ends[0].squares + ends[2].squares - ends[1].squares, 0);
    double distance = 0.5 * slip + sqrt(0.25 * slip * slip + sel_max(gap, 0));

    double lo = f->below.end[0].t,
           slope = (ends[2].squares - ends[0].squares) / (f->below.end[1].t - lo);
    double rounding = ROUNDING * f->trace->curve->noise2 + 8 * DBL_EPSILON * fabs(slope * lo);
    double constant = ends[0].squares - slope * lo - sag - 2 * lever * distance - rounding;
    double scale = 1 / sel_held_out_weight(f->gram->design, f->trace->view);
    return isfinite(constant) ? (sel_quartic){{scale * constant, scale * slope}}
                              : (sel_quartic){{0}};
}

static void record_between(sel_floors *f, int first)
{
    const corner *corners[4] = {&f->above.end[0], &f->below.end[0], &f->above.end[1],
                                &f->below.end[1]};
    pairing pairs[4][4];
    for (int a = 0; a < 4; a++)
        for (int b = 0; b < 4; b++) pairs[a][b] = pair(f, corners[a], corners[b]);
    const double *alphas = f->procedure->alphas;
    double least = alphas[f->below.candidate], step = alphas[f->above.candidate] - least;
    for (int k = first; k <= f->below.candidate; k++) {
        sel_quartic error = floor_between(f, pairs, step > 0 ? (alphas[k] - least) / step : 0);
        sel_table_record(f->trace->table, f->trace->view, k, corners[0]->t, corners[2]->t, &error);
    }
}

/* Begin both edges with no coefficients. The first candidate's bound gives `above` no weight. */
static void start(sel_floors *f, sel_interval stretch)
{
    const sel_design *d = f->gram->design;
    for (int i = 0; i < 4; i++) {
        corner *c = &(i / 2 ? &f->above : &f->below)->end[i % 2];
        c->t = i % 2 ? stretch.hi : stretch.lo;
        c->penalty = c->length = c->slip = c->lever = 0;
        memset(c->coef, 0, d->length * sizeof(double));
        d->kernels->add_multiple(c->corr, f->empty.cross[0], c->t, f->empty.cross[1], d->length);
    }
    f->above.candidate = f->below.candidate = f->first;
}

void sel_floors_record(sel_floors *f, sel_interval stretch, const double *unit)
{
    const double *alphas = f->procedure->alphas;
    start(f, stretch);
    for (int first = f->first, next = first; first <= f->trace->last; first = ++next) {
        double reach = alphas[f->below.candidate] * exp(-SPACING * excess_of(f, first));
        while (first > f->first && next < f->trace->last && alphas[next + 1] >= reach) next++;
        go_down(f, next, unit);
        record_between(f, first);
    }
}
