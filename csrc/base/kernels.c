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
    TILE = 3,                  /* vectors across a tile of a matrix product */
    WIDEST = REGISTERS / 4,    /* and the most outputs down it */
};

#include "kernels_design.h"
#include "kernels_fields.h"
#include "kernels_triangles.h"
#include "kernels_vectors.h"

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
