#include "table.h"

#include <string.h>

/* Room for a few pieces in each cell saves growing the list, up to this many. */
enum { FIRST_PIECES = 4096 };

void sel_table_init(sel_table *table, sel_context *context, int views, int candidates)
{
    size_t cells = (size_t)views * (size_t)candidates;
    *table = (sel_table){.context = context, .views = views, .candidates = candidates};
    table->head = SEL_NEW(context, sel_link, 2 * cells);
    table->tail = table->head + cells;
    SEL_RESERVE(context, &table->pieces, sel_fewer(4 * cells, FIRST_PIECES));
}

void sel_table_clear(sel_table *table)
{
    table->pieces.count = 1;
    memset(table->head, 0, 2 * sel_table_cell(table, 0, table->candidates) * sizeof(sel_link));
}

void sel_table_forget(sel_table *table, int view, int first, int last)
{
    for (int k = first; k <= last; k++)
        table->head[sel_table_cell(table, view, k)] = table->tail[sel_table_cell(table, view, k)] =
            0;
}

void sel_table_record(sel_table *table, int view, int candidate, double lo, double hi,
                      const sel_quartic *error)
{
    size_t cell = sel_table_cell(table, view, candidate), tail = table->tail[cell];
    sel_piece *last = &table->pieces.at[tail];
    if (tail && last->hi == lo && !memcmp(&last->error, error, sizeof *error)) {
        last->hi = hi;
        return;
    }
    if (table->pieces.count > UINT32_MAX) sel_fail(table->context, SEL_NO_MEMORY);
    *(tail ? &last->next : &table->head[cell]) = table->tail[cell] = (sel_link)table->pieces.count;
    SEL_PUSH(table->context, &table->pieces, ((sel_piece){lo, hi, *error, 0}));
}

void sel_table_cover(const sel_table *table, int view, int candidate, double lo, double hi,
                     sel_set *out)
{
    const sel_piece *pieces = table->pieces.at;
    for (size_t i = table->head[sel_table_cell(table, view, candidate)]; i && pieces[i].lo < hi;
         i = pieces[i].next)
        sel_set_add(table->context, out, sel_max(lo, pieces[i].lo), sel_min(hi, pieces[i].hi));
}
