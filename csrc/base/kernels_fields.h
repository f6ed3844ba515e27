/* Part of kernels.c: the scans of a field. */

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
