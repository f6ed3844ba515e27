/* The vector kernels. kernels.c is compiled once for each instruction set.
 *
 * A `length` is a multiple of SEL_PAD, and no pointer needs to be aligned. A kernel's result for
 * one output never depends on which other outputs were asked for in the same call, so answers do
 * not depend on what a cache held or on how a batch was divided. */
#ifndef SEL_KERNELS_H
#define SEL_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SEL_PAD = 8,
    SEL_WHOLE_PAD = 16,
    SEL_MAP_ROWS = 4,
    SEL_BUNDLE = 8, /* vectors that share one pass over X */
    SEL_PANEL = 24, /* rows of X that are rotated at once */
    SEL_DOTS = 5,   /* vectors that share one reading of a column */
    SEL_PARTS = 4,  /* a curve's three vectors, and the signs of LAR or the lasso */
};

static inline size_t sel_padded(size_t count) { return (count + SEL_PAD - 1) / SEL_PAD * SEL_PAD; }

/* For each column j, a value sum_a weight[a] part[a][j] and a squared width. An infinite width
 * hides the column. */
typedef struct {
    int count;
    const double *part[SEL_PARTS];
    const double *width2;
    size_t length;
    /* For LAR: a value of sign s counts only where 1 + s tilt[j] > SEL_LEAST_WIDTH, and
     * norm2[j] is finite. */
    const double *tilt, *norm2;
} sel_field;

#define SEL_LEAST_WIDTH 1e-14

/* One set of weights, and the multiple of its width that a column's value is compared with. */
typedef struct {
    double weight[SEL_PARTS], bound;
} sel_probe;

static inline double sel_value_at(const sel_field *field, const sel_probe *probe, size_t column)
{
    double value = 0;
    for (int a = 0; a < field->count; a++) value += probe->weight[a] * field->part[a][column];
    return value;
}

/* For a row r: to[a] = from[a] + factor[a] r and, if wanted,
 * to_squares = from_squares + sign r^2. */
typedef struct {
    int parts;
    double factor[SEL_PARTS], sign;
    const double *from[SEL_PARTS], *from_squares;
    double *to[SEL_PARTS], *to_squares;
} sel_rank_one;

/* The map z = (x * prescale - origin - shift) * factor of each column, and sums of z, z^2 and z
 * times a row's weight. */
typedef struct {
    const double *prescale, *origin, *shift, *factor;
    double *sum, *squares, *weighted;
} sel_column_map;

/* A row for that map. Its z are multiplied by `scale`, and go into the plain sum times `root`. */
typedef struct {
    const double *values;
    double scale, root, weight;
} sel_mapped_row;

typedef struct {
    const char *name;

    /* Add up to SEL_MAP_ROWS rows to the map's sums, and write them to `out`. Without `out`, z
     * stops after the origin, and `weighted` gets the largest |z|. */
    void (*map_rows)(const sel_column_map *map, const sel_mapped_row *rows, int count,
                     size_t columns, double *out, size_t stride);

    /* out[b] += X'v_b, where v_b[i] = values[i * step + offset[b]], over `rows` rows: those in
     * `list`, or without one the first. */
    void (*products)(const double *x, size_t stride, const int64_t *list, size_t rows,
                     size_t length, const double *values, size_t step, const size_t *offset,
                     int count, double *const *out);

    /* out[b][i] = sum_k X[i, columns[k]] weights[k * SEL_BUNDLE + b]. */
    void (*span)(const double *x, size_t stride, size_t rows, const int *columns, int size,
                 const double *weights, int count, double *const *out);

    /* out = (or +=) sum_k weights[k] vectors[k], and `then` apply it while it is in registers. If
     * that updates squares, `out` is left alone and the least square is returned. */
    double (*combine)(double *out, const double *const *vectors, const double *weights, int count,
                      size_t length, bool add, const sel_rank_one *then);

    /* out[b][k] = columns[k] . v[b], for 1, 2, 3 or SEL_DOTS vectors. */
    void (*dots)(const double *const *columns, size_t count, size_t length, double *const *v,
                 int vectors, double *const *out);

    /* out[k] = column list[k] of `whole` . v, in whole numbers that the caller keeps from
     * overflowing. The length is a multiple of SEL_WHOLE_PAD. */
    void (*whole_dots)(const int16_t *whole, size_t length, const int *list, size_t count,
                       const int16_t *v, int32_t *out);

    /* Replace a panel of `size` rows, each of SEL_PANEL numbers, by L times it. */
    void (*lower_times_panel)(double *panel, const double *lower, size_t stride, int size);

    /* out = L' times such a panel, for a size that is a multiple of SEL_PAD. */
    void (*transpose_times_panel)(double *out, const double *panel, const double *lower,
                                  size_t stride, int size);

    /* out = L v, for a lower triangle whose rows are padded with zeros. */
    void (*lower_times)(double *out, const double *lower, size_t stride, int size, const double *v);

    /* out = M'v, for a square matrix or such a triangle. */
    void (*transpose_times)(double *out, const double *matrix, size_t stride, int size,
                            const double *v, bool triangular);

    /* In one pass over such a triangle: z = L v and out = L'z. */
    void (*solve)(double *out, double *z, const double *lower, size_t stride, int size,
                  const double *v);

    /* In one pass over such a triangle: out = (L + L')v. */
    void (*symmetric_times)(double *out, const double *lower, size_t stride, int size,
                            const double *v);

    /* In one pass over such a triangle: z[a] = L v[a] and out[a] = L'z[a] for 1 to 3 vectors, and
     * out[count] = the squared norm of each column of L. */
    void (*solve_and_measure)(const double *lower, size_t stride, int size, double *const *v,
                              int count, double *const *z, double *const *out);

    /* Rotate a lower triangle's rows until only one has an entry in the given column. Move that
     * row to `carry`, and close up the others without the column. */
    void (*isolate)(double *lower, size_t stride, int size, int column, double *carry);

    /* out = in + factor * row. */
    void (*add_multiple)(double *out, const double *in, double factor, const double *row,
                         size_t length);

    /* out = in + factor * row^2. Returns the least entry. */
    double (*add_squares)(double *out, const double *in, double factor, const double *row,
                          size_t length);

    /* The greatest |value| / width. With a tilt, the greatest
     * (|value| - floor) / (1 + sign(value) tilt[j]), or 0. */
    double (*peak)(const sel_field *field, const sel_probe *probe, double floor);

    /* The first column from `start` with |value| > bound * width + floor under one of one or two
     * probes, or the field's length. */
    size_t (*next_suspect)(const sel_field *field, const sel_probe *probes, int count, double floor,
                           size_t start);
} sel_kernels;

/* The variants that this processor can run, fastest first, then NULL. */
const sel_kernels *sel_supported_kernels(int index);

#endif
