/* Each INLINE function here is called with constant counts, so that its inner loops unroll and
 * its accumulators stay in registers. */
#include "kernels.h"

#include <math.h>

#include "context.h"
#include "simd.h"

enum {
    LINE = 8,                  /* doubles in a cache line */
    PREFETCH_AHEAD = 9 * LINE, /* far enough for a line to arrive before it is read */
    LONG_TILE = 12,            /* accumulators that leave four of sixteen registers for operands */
    CHAINS = 4,                /* independent sums, which hide the latency of an addition */
};

/* Both passes of standardization. The second, with `out`, writes z = (x prescale - origin -
 * shift) factor, and adds to sum z, sum z^2 and sum z weight. The first stops at z = x prescale
 * - origin, and keeps max |z| in place of the last sum. */
INLINE void map_block(const sel_column_map *map, const sel_mapped_row *rows, size_t columns,
                      double *out, size_t stride, const int count)
{
    const double *prescale = map->prescale, *origin = map->origin;
    const double *shift = map->shift, *factor = map->factor;
    double *sum = map->sum, *squares = map->squares, *weighted = map->weighted;
    sel_mapped_row row[SEL_MAP_ROWS];
    for (int i = 0; i < count; i++) row[i] = rows[i];
    if (out) {
        INDEPENDENT
        for (size_t j = 0; j < columns; j++) {
            double own_sum = 0, own_squares = 0, own_weighted = 0;
            for (int i = 0; i < count; i++) {
                double z = (row[i].values[j] * prescale[j] - origin[j] - shift[j]) * factor[j] *
                           row[i].scale;
                out[i * stride + j] = z;
                own_sum += z * row[i].root;
                own_squares += z * z;
                own_weighted += z * row[i].weight;
            }
            sum[j] += own_sum;
            squares[j] += own_squares;
            weighted[j] += own_weighted;
        }
        return;
    }
    INDEPENDENT
    for (size_t j = 0; j < columns; j++) {
        double own_sum = 0, own_squares = 0, largest = weighted[j];
        for (int i = 0; i < count; i++) {
            double z = (row[i].values[j] * prescale[j] - origin[j]) * row[i].scale;
            own_sum += z * row[i].root;
            own_squares += z * z;
            largest = sel_max(fabs(z), largest);
        }
        sum[j] += own_sum;
        squares[j] += own_squares;
        weighted[j] = largest;
    }
}

/* A full set of rows updates the column sums once. A shorter one goes a row at a time. */
static void map_rows(const sel_column_map *map, const sel_mapped_row *rows, int count,
                     size_t columns, double *out, size_t stride)
{
    if (count == SEL_MAP_ROWS) map_block(map, rows, columns, out, stride, SEL_MAP_ROWS);
    for (int i = 0; i < count % SEL_MAP_ROWS; i++)
        map_block(map, rows + i, columns, out ? out + i * stride : NULL, stride, 1);
}

/* Few enough rows at a time for the prefetcher to follow each, and few enough columns for the
 * outputs to stay in cache. */
enum { ROW_BLOCK = 16, COLUMN_BLOCK = 2016, TILE = 3, WIDEST = REGISTERS / 4 };

/* out[b][j] += sum_i v_b[i] X[i, j] on `tile` vectors of columns, with v_b[i] at packed[b *
 * ROW_BLOCK + i]. Each output sums its rows in order, whatever `count` is. */
INLINE void product_tile(const double *const *x, size_t rows, const double *packed,
                         double *const *out, size_t j, const int count, const int tile)
{
    vec sum[WIDEST][TILE];
    for (int b = 0; b < count; b++)
        for (int k = 0; k < tile; k++) sum[b][k] = splat(0);
    for (size_t i = 0; i < rows; i++) {
        vec entries[TILE];
        for (int k = 0; k < tile; k++) entries[k] = load(x[i] + j + k * LANES);
        /* The processor does not follow this many streams by itself. */
        for (int k = 0; k < tile * LANES; k += LINE)
            __builtin_prefetch(x[i] + j + k + PREFETCH_AHEAD);
        for (int b = 0; b < count; b++)
            for (int k = 0; k < tile; k++) sum[b][k] += packed[b * ROW_BLOCK + i] * entries[k];
    }
    for (int b = 0; b < count; b++)
        for (int k = 0; k < tile; k++)
            store(out[b] + j + k * LANES, load(out[b] + j + k * LANES) + sum[b][k]);
}

INLINE void product_block(const double *const *x, size_t rows, const double *packed,
                          double *const *out, size_t j, size_t end, const int count)
{
    for (; j + TILE * LANES <= end; j += TILE * LANES)
        product_tile(x, rows, packed, out, j, count, TILE);
    for (; j < end; j += LANES) product_tile(x, rows, packed, out, j, count, 1);
}

/* out[b] += X'v_b. A block of X is read from memory once and serves every v_b, in sets of
 * WIDEST, 4, 2 or 1. */
static void products(const double *x, size_t stride, const int64_t *list, size_t rows,
                     size_t length, const double *values, size_t step, const size_t *offset,
                     int count, double *const *out)
{
    double packed[WIDEST * ROW_BLOCK];
    for (size_t j = 0; j < length; j += COLUMN_BLOCK) {
        size_t end = sel_fewer(j + COLUMN_BLOCK, length);
        for (size_t first = 0; first < rows; first += ROW_BLOCK) {
            size_t height = sel_fewer(ROW_BLOCK, rows - first);
            const double *block[ROW_BLOCK], *own[ROW_BLOCK];
            for (size_t i = 0; i < height; i++) {
                size_t row = list ? (size_t)list[first + i] : first + i;
                block[i] = x + row * stride;
                own[i] = values + row * step;
            }
            for (int b = 0, width; b < count; b += width) {
                for (width = WIDEST; width > count - b;) width /= 2;
                for (int k = 0; k < width; k++)
                    for (size_t i = 0; i < height; i++)
                        packed[k * ROW_BLOCK + i] = own[i][offset[b + k]];
                if (width == 1) product_block(block, height, packed, out + b, j, end, 1);
                else if (width == 2) product_block(block, height, packed, out + b, j, end, 2);
                else if (width == 4) product_block(block, height, packed, out + b, j, end, 4);
                else product_block(block, height, packed, out + b, j, end, WIDEST);
            }
        }
    }
}

/* X[:, columns] @ weights, with one lane for each column of the weights. */
static void span(const double *x, size_t stride, size_t rows, const int *columns, int size,
                 const double *weights, int count, double *const *out)
{
    for (size_t i = 0; i < rows; i++) {
        for (int b = 0; b < count; b += LANES) {
            /* Four sums, so that no addition waits for the one before. */
            const double *row = x + i * stride, *own = weights + b;
            vec part[4] = {splat(0), splat(0), splat(0), splat(0)};
            int k = 0;
            for (; k + 4 <= size; k += 4)
                for (int m = 0; m < 4; m++)
                    part[m] += row[columns[k + m]] * load(own + (k + m) * SEL_BUNDLE);
            for (; k < size; k++) part[0] += row[columns[k]] * load(own + k * SEL_BUNDLE);
            vec sum = (part[0] + part[1]) + (part[2] + part[3]);
            for (int lane = 0; lane < LANES && b + lane < count; lane++)
                out[b + lane][i] = sum[lane];
        }
    }
}

/* r = sum_k weights[k] vectors[k] on `tile` vectors from entry j. Where r is X'q for a unit
 * direction q that enters or leaves a fit, `then` makes the rank-one changes to the correlations
 * and to the columns' squared norms. Returns the running least of those norms. */
INLINE vec combine_tile(double *out, const double *const *vectors, const double *weights, int count,
                        size_t j, bool add, const sel_rank_one *then, vec least, const int tile)
{
    vec sum[LONG_TILE];
    for (int i = 0; i < tile; i++) sum[i] = add ? load(out + j + i * LANES) : splat(0);
    for (int k = 0; k < count; k++)
        for (int i = 0; i < tile; i++) sum[i] += weights[k] * load(vectors[k] + j + i * LANES);
    for (int a = 0; then && a < then->parts; a++) {
        const double *from = then->from[a] + j, factor = then->factor[a];
        double *to = then->to[a] + j;
        for (int i = 0; i < tile; i++)
            store(to + i * LANES, load(from + i * LANES) + factor * sum[i]);
    }
    if (!then || !then->to_squares) {
        for (int i = 0; i < tile; i++) store(out + j + i * LANES, sum[i]);
        return least;
    }
    const double *from = then->from_squares + j, sign = then->sign;
    double *to = then->to_squares + j;
    for (int i = 0; i < tile; i++) {
        vec result = load(from + i * LANES) + sign * sum[i] * sum[i];
        store(to + i * LANES, result);
        least = lesser(result, least);
    }
    return least;
}

static double combine(double *out, const double *const *vectors, const double *weights, int count,
                      size_t length, bool add, const sel_rank_one *then)
{
    vec least = splat(INFINITY);
    size_t j = 0;
    for (; j + LONG_TILE * LANES <= length; j += LONG_TILE * LANES)
        least = combine_tile(out, vectors, weights, count, j, add, then, least, LONG_TILE);
    for (; j + CHAINS * LANES <= length; j += CHAINS * LANES)
        least = combine_tile(out, vectors, weights, count, j, add, then, least, CHAINS);
    for (; j < length; j += LANES)
        least = combine_tile(out, vectors, weights, count, j, add, then, least, 1);
    return -greatest(-least);
}

INLINE void dot_tile(const double *const *columns, size_t k, size_t length, double *const *v,
                     double *const *out, const int vectors, const int tile)
{
    vec sum[SEL_DOTS][CHAINS];
    for (int b = 0; b < vectors; b++)
        for (int i = 0; i < tile; i++) sum[b][i] = splat(0);
    for (size_t j = 0; j < length; j += LANES)
        for (int i = 0; i < tile; i++) {
            vec entries = load(columns[k + (size_t)i] + j);
            for (int b = 0; b < vectors; b++) sum[b][i] += entries * load(v[b] + j);
        }
    for (int b = 0; b < vectors; b++)
        for (int i = 0; i < tile; i++) out[b][k + (size_t)i] = total(sum[b][i]);
}

INLINE void dot_all(const double *const *columns, size_t count, size_t length, double *const *v,
                    double *const *out, const int vectors)
{
    const int tile = (vectors + 1) * CHAINS < REGISTERS ? CHAINS : CHAINS / 2;
    size_t k = 0;
    for (; k + (size_t)tile <= count; k += (size_t)tile)
        dot_tile(columns, k, length, v, out, vectors, tile);
    for (; k < count; k++) dot_tile(columns, k, length, v, out, vectors, 1);
}

static void dots(const double *const *columns, size_t count, size_t length, double *const *v,
                 int vectors, double *const *out)
{
    switch (vectors) {
    case 1: dot_all(columns, count, length, v, out, 1); break;
    case 2: dot_all(columns, count, length, v, out, 2); break;
    case 3: dot_all(columns, count, length, v, out, 3); break;
    default: dot_all(columns, count, length, v, out, SEL_DOTS);
    }
}

/* Compilers know this loop, and use the instruction that multiplies and adds pairs. */
INLINE void whole_tile(const int16_t *whole, size_t length, const int *list, const int16_t *v,
                       int32_t *out, const int tile)
{
    int32_t sum[CHAINS] = {0};
    for (size_t j = 0; j < length / SEL_WHOLE_PAD * SEL_WHOLE_PAD; j++)
        for (int i = 0; i < tile; i++) sum[i] += whole[(size_t)list[i] * length + j] * v[j];
    for (int i = 0; i < tile; i++) out[i] = sum[i];
}

static void whole_dots(const int16_t *whole, size_t length, const int *list, size_t count,
                       const int16_t *v, int32_t *out)
{
    size_t k = 0;
    for (; k + CHAINS <= count; k += CHAINS)
        whole_tile(whole, length, list + k, v, out + k, CHAINS);
    for (; k < count; k++) whole_tile(whole, length, list + k, v, out + k, 1);
}

/* WIDEST rows of the result at a time, from the last up, so that none is needed once it is
 * overwritten. A triangle's rows are padded to the end of their group, and its storage too. */
static void lower_times_panel(double *panel, const double *lower, size_t stride, int size)
{
    for (int first = (size - 1) / WIDEST * WIDEST; size && first >= 0; first -= WIDEST) {
        int end = first + WIDEST < size ? first + WIDEST : size;
        for (double *part = panel; part < panel + SEL_PANEL; part += TILE * LANES) {
            vec sum[WIDEST][TILE];
            for (int r = 0; r < WIDEST; r++)
                for (int i = 0; i < TILE; i++) sum[r][i] = splat(0);
            for (int k = 0; k < end; k++)
                for (int r = 0; r < WIDEST; r++)
                    for (int i = 0; i < TILE; i++)
                        sum[r][i] += lower[(size_t)(first + r) * stride + (size_t)k] *
                                     load(part + k * SEL_PANEL + i * LANES);
            for (int r = 0; r < WIDEST; r++)
                for (int i = 0; i < TILE && first + r < end; i++)
                    store(part + (first + r) * SEL_PANEL + i * LANES, sum[r][i]);
        }
    }
}

/* Row j of the result is sum_k L[k, j] panel[k, :]. That goes down a strip of L, which the
 * processor does not foresee, so the next strip is fetched meanwhile. */
static void transpose_times_panel(double *out, const double *panel, const double *lower,
                                  size_t stride, int size)
{
    for (int first = 0; first < size; first += WIDEST)
        for (int part = 0; part < SEL_PANEL; part += TILE * LANES) {
            vec sum[WIDEST][TILE];
            for (int r = 0; r < WIDEST; r++)
                for (int i = 0; i < TILE; i++) sum[r][i] = splat(0);
            for (int k = first; k < size; k++) {
                const double *strip = lower + (size_t)k * stride + first;
                __builtin_prefetch(strip + LINE, 0, 2);
                for (int r = 0; r < WIDEST; r++)
                    for (int i = 0; i < TILE; i++)
                        sum[r][i] += strip[r] * load(panel + k * SEL_PANEL + part + i * LANES);
            }
            for (int r = 0; r < WIDEST; r++)
                for (int i = 0; i < TILE; i++)
                    store(out + (first + r) * SEL_PANEL + part + i * LANES, sum[r][i]);
        }
}

/* out[k] = rows[k] . v. The length is rounded up to whole vectors, so the rows must be padded
 * with zeros and v with finite numbers. */
INLINE void dot_rows(double *out, const double *rows, size_t stride, int length, const double *v,
                     const int count)
{
    vec sum[4];
    for (int k = 0; k < count; k++) sum[k] = splat(0);
    for (int j = 0; j < length; j += LANES)
        for (int k = 0; k < count; k++) sum[k] += load(rows + k * stride + j) * load(v + j);
    for (int k = 0; k < count; k++) out[k] = total(sum[k]);
}

/* Row k ends at entry k. Four rows share each load of v. */
static void lower_times(double *out, const double *lower, size_t stride, int size, const double *v)
{
    int k = 0;
    for (; k + 4 <= size; k += 4) dot_rows(out + k, lower + k * stride, stride, k + 4, v, 4);
    for (; k < size; k++) dot_rows(out + k, lower + k * stride, stride, k + 1, v, 1);
}

/* M'v = sum_k v[k] M[k, :]. In a lower triangle the rows above j are zero from column j on. */
static void transpose_times(double *out, const double *matrix, size_t stride, int size,
                            const double *v, bool triangular)
{
    for (int j = 0; j < size; j += LANES) {
        vec sum[4] = {splat(0), splat(0), splat(0), splat(0)};
        int k = triangular ? j : 0;
        for (; k + 4 <= size; k += 4)
            for (int i = 0; i < 4; i++) sum[i] += v[k + i] * load(matrix + (k + i) * stride + j);
        for (; k < size; k++) sum[0] += v[k] * load(matrix + k * stride + j);
        store(out + j, (sum[0] + sum[1]) + (sum[2] + sum[3]));
    }
}

/* out += sum_i weights[i] rows[i, :]. */
INLINE void add_rows(double *out, const double *rows, size_t stride, int length,
                     const double *weights, const int count)
{
    vec weight[CHAINS];
    for (int i = 0; i < count; i++) weight[i] = splat(weights[i]);
    for (int j = 0; j < length; j += LANES) {
        vec sum = load(out + j);
        for (int i = 0; i < count; i++) sum += weight[i] * load(rows + i * stride + j);
        store(out + j, sum);
    }
}

/* Some rows from row k, and then the same again while they are in cache. Without z, they are
 * weighted by v, and their products with it are added too. */
INLINE void there_and_back(double *out, double *z, const double *lower, size_t stride, int k,
                           const double *v, const int count)
{
    const double *rows = lower + k * stride;
    double own[CHAINS];
    dot_rows(z ? z + k : own, rows, stride, k + count, v, count);
    add_rows(out, rows, stride, k + count, z ? z + k : v + k, count);
    for (int i = 0; i < count && !z; i++) out[k + i] += own[i];
}

INLINE void one_pass(double *out, double *z, const double *lower, size_t stride, int size,
                     const double *v)
{
    for (int j = 0; j < size; j += LANES) store(out + j, splat(0));
    int k = 0;
    for (; k + CHAINS <= size; k += CHAINS) there_and_back(out, z, lower, stride, k, v, CHAINS);
    for (; k < size; k++) there_and_back(out, z, lower, stride, k, v, 1);
}

static void solve(double *out, double *z, const double *lower, size_t stride, int size,
                  const double *v)
{
    if (z) one_pass(out, z, lower, stride, size, v);
}

static void symmetric_times(double *out, const double *lower, size_t stride, int size,
                            const double *v)
{
    one_pass(out, NULL, lower, stride, size, v);
}

/* The share of `height` rows from row k. They are read again at once, while they are in cache. */
INLINE void measure_rows(const double *lower, size_t stride, int k, double *const *v,
                         double *const *z, double *const *out, const int count, const int height)
{
    const double *rows = lower + k * stride;
    vec weight[SEL_PARTS][CHAINS];
    for (int a = 0; a < count; a++)
        for (int i = 0; i < height; i++) weight[a][i] = splat(0);
    for (int j = 0; j < k + height; j += LANES)
        for (int a = 0; a < count; a++)
            for (int i = 0; i < height; i++)
                weight[a][i] += load(rows + i * stride + j) * load(v[a] + j);
    for (int a = 0; a < count; a++)
        for (int i = 0; i < height; i++) weight[a][i] = splat(z[a][k + i] = total(weight[a][i]));
    for (int j = 0; j < k + height; j += LANES) {
        for (int i = 0; i < height; i++) {
            weight[count][i] = load(rows + i * stride + j);
            __builtin_prefetch(rows + (height + i) * stride + j);
        }
        for (int a = 0; a <= count; a++) {
            vec sum = load(out[a] + j);
            for (int i = 0; i < height; i++) sum += weight[a][i] * weight[count][i];
            store(out[a] + j, sum);
        }
    }
}

INLINE void measure_all(const double *lower, size_t stride, int size, double *const *v,
                        double *const *z, double *const *shared, const int count)
{
    double *out[SEL_PARTS];
    for (int a = 0; a <= count; a++) {
        out[a] = shared[a];
        for (int j = 0; j < size; j += LANES) store(out[a] + j, splat(0));
    }
    int k = 0;
    for (; k + CHAINS <= size; k += CHAINS)
        measure_rows(lower, stride, k, v, z, out, count, CHAINS);
    for (; k < size; k++) measure_rows(lower, stride, k, v, z, out, count, 1);
}

static void solve_and_measure(const double *lower, size_t stride, int size, double *const *v,
                              int count, double *const *z, double *const *out)
{
    if (count == 1) measure_all(lower, stride, size, v, z, out, 1);
    else if (count == 2) measure_all(lower, stride, size, v, z, out, 2);
    else measure_all(lower, stride, size, v, z, out, 3);
}

/* Givens rotations of `carry` with each later row k zero that row's entry in the column: (row,
 * carry) becomes (cos row - sin carry, sin row + cos carry), with cos : sin = carry[column] :
 * row[column]. They leave W'W = G^-1 as it was. So the rows that no longer use the column are
 * the factor of the other columns, and `carry` is the unit direction that this column adds to
 * them. */
static void isolate(double *lower, size_t stride, int size, int column, double *carry)
{
    const double *own = lower + column * stride;
    for (int j = 0; j < (int)sel_padded((size_t)size) + SEL_PAD; j++)
        carry[j] = j <= column ? own[j] : 0;
    double norm = own[column], squares = norm * norm;
    int boundary = column / LANES * LANES;
    vec lane;
    for (int i = 0; i < LANES; i++) lane[i] = boundary + i;
    vec_bits before = (vec_bits)(lane < column);

    for (int k = column + 1; k < size; k++) {
        double *row = lower + k * stride, *out = row - stride, entry = row[column];
        squares += entry * entry;
        double next = sqrt(squares), inverse = 1 / next;
        double cosine = norm * inverse, sine = entry * inverse;
        norm = next;
        int end = (int)sel_padded((size_t)k + 1);
        store(row + end, splat(0)); /* the shifted loads reach one entry past the padding */
        for (int j = 0; j < end; j += LANES) {
            vec a = load(row + j), b = load(carry + j), rotated = cosine * a - sine * b;
            /* Entries after the column move one place to the left. */
            if (j >= boundary) {
                vec shifted = cosine * load(row + j + 1) - sine * load(carry + j + 1);
                rotated = j == boundary ? choose(before, rotated, shifted) : shifted;
            }
            store(out + j, rotated);
            store(carry + j, sine * a + cosine * b);
        }
    }
}

static void add_multiple(double *out, const double *in, double factor, const double *row,
                         size_t length)
{
    for (size_t j = 0; j < length; j += LANES)
        store(out + j, load(in + j) + factor * load(row + j));
}

/* The least entry tells the caller, at no further pass, whether any column has come close to the
 * model's span. */
static double add_squares(double *out, const double *in, double factor, const double *row,
                          size_t length)
{
    vec least = splat(INFINITY);
    for (size_t j = 0; j < length; j += LANES) {
        vec entry = load(row + j), result = load(in + j) + factor * entry * entry;
        store(out + j, result);
        least = lesser(result, least);
    }
    return -greatest(-least);
}

/* sum_a weight[a] part[a][j]: the columns' correlations with the residual at one point of the
 * curve. */
INLINE vec value_at(const sel_field *field, const sel_probe *probe, size_t j, const int parts)
{
    vec value = probe->weight[0] * load(field->part[0] + j);
    for (int a = 1; a < parts; a++) value += probe->weight[a] * load(field->part[a] + j);
    return value;
}

/* Without a tilt, max |x'r| / |x| over the columns x, each with the model projected out: its
 * square is the greatest fall in RSS that one column gives. With a tilt, the correlation at
 * penalty lambda is value - lambda tilt, which reaches s lambda, for s = sign(value), at lambda
 * = |value| / (1 + s tilt). The greatest of these is LAR's next knot. */
INLINE double peak_of(const sel_field *field, const sel_probe *probe, double floor, const int parts)
{
    vec best = splat(0);
    if (field->tilt) {
        for (size_t j = 0; j < field->length; j += LANES) {
            vec value = value_at(field, probe, j, parts);
            vec width = 1 + flip(load(field->tilt + j), value);
            vec_bits shown =
                (vec_bits)((load(field->norm2 + j) < INFINITY) & (width > SEL_LEAST_WIDTH));
            best = greater(choose(shown, (magnitude(value) - floor) / width, best), best);
        }
        return greatest(best);
    }
    for (size_t j = 0; j < field->length; j += LANES) {
        vec value = value_at(field, probe, j, parts);
        best = greater(value * value / load(field->width2 + j), best);
    }
    return sqrt(greatest(best));
}

static double peak(const sel_field *field, const sel_probe *probe, double floor)
{
    if (field->count == 1) return peak_of(field, probe, floor, 1);
    if (field->count == 2) return peak_of(field, probe, floor, 2);
    return peak_of(field, probe, floor, 3);
}

/* A bit for each suspect in `vectors` vectors from column j. A suspect has |value| - floor >
 * bound width under some probe. */
INLINE unsigned suspects_at(const sel_field *field, const sel_probe *probes, double floor, size_t j,
                            const int vectors, const int count, const int parts)
{
    unsigned found = 0;
    for (int k = 0; k < vectors; k++, j += LANES)
        for (int i = 0; i < count; i++) {
            /* Signed squares keep the order, and need no root of the width. */
            vec excess = magnitude(value_at(field, probes + i, j, parts)) - floor;
            double bound2 = probes[i].bound * fabs(probes[i].bound);
            found |= exceeds(excess * magnitude(excess), bound2 * load(field->width2 + j))
                     << k * LANES;
        }
    return found;
}

/* Suspects are rare, so most of the field is passed CHAINS vectors to a branch. The lowest set
 * bit is the earliest column. */
INLINE size_t suspect_of(const sel_field *shared, const sel_probe *probes, double floor,
                         size_t start, const int count, const int parts)
{
    const sel_field field = *shared;
    size_t j = start - start % LANES;
    /* The shift drops the lanes before `start`. */
    if (j < start) {
        unsigned found = suspects_at(&field, probes, floor, j, 1, count, parts) >> (start - j);
        if (found) return start + (size_t)__builtin_ctz(found);
        j += LANES;
    }
    for (; j + CHAINS * LANES <= field.length; j += CHAINS * LANES) {
        unsigned found = suspects_at(&field, probes, floor, j, CHAINS, count, parts);
        if (found) return j + (size_t)__builtin_ctz(found);
    }
    for (; j < field.length; j += LANES) {
        unsigned found = suspects_at(&field, probes, floor, j, 1, count, parts);
        if (found) return j + (size_t)__builtin_ctz(found);
    }
    return field.length;
}

INLINE size_t suspect_under(const sel_field *field, const sel_probe *probes, double floor,
                            size_t start, const int count)
{
    switch (field->count) {
    case 1: return suspect_of(field, probes, floor, start, count, 1);
    case 2: return suspect_of(field, probes, floor, start, count, 2);
    case 3: return suspect_of(field, probes, floor, start, count, 3);
    default: return suspect_of(field, probes, floor, start, count, 4);
    }
}

static size_t next_suspect(const sel_field *field, const sel_probe *probes, int count, double floor,
                           size_t start)
{
    if (count == 1) return suspect_under(field, probes, floor, start, 1);
    return suspect_under(field, probes, floor, start, 2);
}

/* The build names the table after the instruction set, and it is this file's only symbol. */
extern const sel_kernels SEL_VARIANT;
const sel_kernels SEL_VARIANT = {
    SEL_VARIANT_NAME,
    map_rows,
    products,
    span,
    combine,
    dots,
    whole_dots,
    lower_times_panel,
    transpose_times_panel,
    lower_times,
    transpose_times,
    solve,
    symmetric_times,
    solve_and_measure,
    isolate,
    add_multiple,
    add_squares,
    peak,
    next_suspect,
};
