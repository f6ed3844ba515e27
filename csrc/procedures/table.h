/* What a procedure found along a curve: for each view and candidate, pieces in ascending order.
 *
 * In a fold a piece carries the held-out mean squared error, a polynomial in t. On all rows it
 * marks where the candidate meets the trace's goal. */
#ifndef SEL_TABLE_H
#define SEL_TABLE_H

#include "poly.h"

typedef uint32_t sel_link; /* a piece's position. A table may have ten million cells of two. */

typedef struct {
    double lo, hi;
    sel_quartic error;
    sel_link next;
} sel_piece;

typedef struct {
    sel_context *context;
    int views, candidates;
    SEL_LIST(sel_piece) pieces; /* piece 0 ends every list */
    sel_link *head, *tail;      /* by cell */
} sel_table;

void sel_table_init(sel_table *table, sel_context *context, int views, int candidates);
void sel_table_clear(sel_table *table);

/* Take back the room of all but the first `count` pieces, piece 0 included. The cells that had the
 * others may not be used again until the table is cleared. */
static inline void sel_table_release(sel_table *table, size_t count)
{
    table->pieces.count = count;
}

/* Empty the cells of the candidates first to last in a view. */
void sel_table_forget(sel_table *table, int view, int first, int last);

/* Append a piece. One that continues the last with the same error only lengthens it. */
void sel_table_record(sel_table *table, int view, int candidate, double lo, double hi,
                      const sel_quartic *error);

/* Add to `out` the part of [lo, hi] that a cell's pieces cover. */
void sel_table_cover(const sel_table *table, int view, int candidate, double lo, double hi,
                     sel_set *out);

static inline size_t sel_table_cell(const sel_table *table, int view, int candidate)
{
    return (size_t)candidate * (size_t)table->views + (size_t)view;
}

#endif
