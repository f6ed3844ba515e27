/* Part of kernels.c: the passes over X. */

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
enum { ROW_BLOCK = 16, COLUMN_BLOCK = 2016 };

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
