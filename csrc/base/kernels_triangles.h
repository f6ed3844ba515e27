/* Part of kernels.c: products with a factor, and its rotations. */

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

/* Some rows from row k: their share of L v, and then, while they are in cache, that of L'z or L'v.
 */
INLINE void there_and_back(double *out, double *z, const double *lower, size_t stride, int k,
                           const double *v, const int count, const bool symmetric)
{
    const double *rows = lower + k * stride;
    double own[CHAINS];
    dot_rows(symmetric ? own : z + k, rows, stride, k + count, v, count);
    add_rows(out, rows, stride, k + count, symmetric ? v + k : z + k, count);
    for (int i = 0; i < count && symmetric; i++) out[k + i] += own[i];
}

INLINE void one_pass(double *out, double *z, const double *lower, size_t stride, int size,
                     const double *v, const bool symmetric)
{
    for (int j = 0; j < size; j += LANES) store(out + j, splat(0));
    int k = 0;
    for (; k + CHAINS <= size; k += CHAINS)
        there_and_back(out, z, lower, stride, k, v, CHAINS, symmetric);
    for (; k < size; k++) there_and_back(out, z, lower, stride, k, v, 1, symmetric);
}

static void solve(double *out, double *z, const double *lower, size_t stride, int size,
                  const double *v)
{
    one_pass(out, z, lower, stride, size, v, false);
}

static void symmetric_times(double *out, const double *lower, size_t stride, int size,
                            const double *v)
{
    one_pass(out, NULL, lower, stride, size, v, true);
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
