/* Part of kernels.c: combinations and products of long vectors. */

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
