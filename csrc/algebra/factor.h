/* Least squares on a changing set of columns, in one view, from inner products alone.
 *
 * The factor holds the lower triangle W with W (G + ridge) W' = I, where G is its columns' Gram
 * matrix: row k has the coefficients of the k-th orthonormal direction. It also holds each part's
 * coefficients. The parts are the curve's vectors and, for LAR and the lasso, one more whose
 * right-hand side is each column's sign times its penalty weight. */
#ifndef SEL_FACTOR_H
#define SEL_FACTOR_H

#include "ahead.h"
#include "curve.h"
#include "gram.h"

struct sel_factor {
    sel_gram *gram;
    const sel_design *design;
    const double *penalty; /* by column; NULL for weights of 1 */
    double ridge;          /* times a column's squared weight, on the diagonal */

    const sel_curve *curve; /* NULL for a factor with no parts */
    int view, vectors, parts;
    const double *cross[3]; /* X' times each vector, in the view */
    double *cross_storage;

    /* Whether products come from the rows, and not from X'X. `held_out` is then not kept. A
     * factor may turn to this at any time, and turns back when it begins again. */
    bool by_rows;

    int size, capacity;
    size_t stride;
    int *position;        /* by column, or -1 */
    int *columns, *signs; /* by position */
    double *inverse;      /* W */
    double *held_out;     /* a triangle L, with L + L' the Gram matrix on the held-out rows */
    double *rhs[SEL_PARTS], *held_out_rhs[SEL_PARTS], *coef[SEL_PARTS];

    /* The unit direction that the last probed or isolated column adds to the others, as
     * coefficients, and each part's component along it. */
    const double *direction;
    double gain[SEL_PARTS];
    bool fragile;

    double *coordinates; /* the last probed column, in the orthonormal directions */
    double inflation;    /* 1 + its squared coefficients on the factor's columns */
    double *work, *spare, *storage;
    double *norm2; /* by view and column, where the design's blocks are not that already */
    SEL_LIST(double) scratch;
    sel_ahead ahead;

    /* Row k of W follows, bit for bit, from the view and the columns to k, so long as none before
     * it has left. Its key is then their hash, and otherwise 0. Keys are NULL without a memo. */
    uint64_t *keys;
    bool remembers; /* whether single columns' rows are worth keeping, as a wide term's are */
};

/* The kinds of array in the memo. A view and a kind begin a key. */
typedef enum { SEL_ROW_KEY, SEL_TERM_KEY } sel_key_kind;

static inline uint64_t sel_view_key(int view, sel_key_kind kind)
{
    return sel_key((uint64_t)view << 8 | kind);
}

void sel_factor_init(sel_factor *factor, sel_gram *gram, const double *penalty);

/* Let a new factor take rows from the memo, where the same columns are added over and over. It may
 * then have no ridge, nor be copied, and only a probe sets `coordinates` and `inflation`. */
void sel_factor_use_memo(sel_factor *factor);

/* Make room for so many columns. A factor otherwise grows as it must, with room to spare. */
void sel_factor_reserve(sel_factor *factor, int size);

/* Empty the factor, and give it the curve's vectors in a view. */
void sel_factor_begin(sel_factor *factor, const sel_curve *curve, int view, bool with_signs);

/* Find what a column would add. Returns false if it is aliased. A column that is `known` to add
 * rank is taken however little it adds. */
bool sel_factor_probe(sel_factor *factor, int column, int sign, bool known);

/* Probe a column, and append it unless it is aliased. */
bool sel_factor_add(sel_factor *factor, int column, int sign, bool known);

/* Append a column in O(size), given the direction that it adds, by column. */
void sel_factor_restore(sel_factor *factor, int column, const double *direction);

/* Removal takes two calls. Between them, `direction` and `gain` describe the column. */
void sel_factor_isolate(sel_factor *factor, int position);
void sel_factor_discard(sel_factor *factor, int position);
void sel_factor_remove(sel_factor *factor, int position);

/* Factor the same columns again with another ridge. */
void sel_factor_set_ridge(sel_factor *factor, double ridge);

void sel_factor_copy(sel_factor *to, const sel_factor *from);

/* out = (G + ridge)^-1 rhs. Both have room for `stride` entries, and may be the same. */
void sel_factor_solve(sel_factor *factor, const double *rhs, double *out);

/* The held-out products of the columns with X v, in the factor's own storage. */
const double *sel_factor_held_out_times(sel_factor *factor, const double *v, bool from_rows);

/* The held-out product of any column with one of the curve's vectors. */
double sel_held_out_cross(const sel_factor *factor, int vector, int column);

/* Every column's squared norm in the view. */
static inline const double *sel_norms(const sel_factor *f)
{
    return f->norm2 + (size_t)f->view * f->design->length;
}

static inline bool sel_keeps_held_out(const sel_factor *f) { return f->view && !f->by_rows; }

static inline double sel_penalty(const sel_factor *factor, int column)
{
    return factor->penalty ? factor->penalty[column] : 1;
}

static inline double sel_ridge(const sel_factor *factor, int column)
{
    if (!factor->ridge) return 0;
    return factor->ridge * sel_penalty(factor, column) * sel_penalty(factor, column);
}

#endif
