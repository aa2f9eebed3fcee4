#include "record/costs/costs.h"

#include "record/data/data_costs.h"

struct cost_tables cost_tables_make(size_t columns) {
    return (struct cost_tables){
        .of = {[TABLE_SELF] = table_make(sizeof(uint32_t), columns),
               [TABLE_ARCS] = table_make(sizeof(uint32_t), ARC_INCLUSIVE + columns),
               [TABLE_JUMPS] = table_make(sizeof(uint32_t), 1)},
        .contexts = context_tree_make(columns),
        .data = data_costs_make(),
    };
}

void cost_tables_free(struct cost_tables *tables) {
    for (int kind = 0; kind < COST_TABLES; kind++)
        table_free(&tables->of[kind]);
    context_tree_free(&tables->contexts);
    if (tables->heap)
        cost_tables_free(tables->heap);
    free(tables->heap);
    tables->heap = NULL;
    table_free(&tables->data);
    tables->is_rough = false;
}

struct cost_tables *cost_tables_of_heap(struct cost_tables *tables) {
    if (!tables->heap) {
        tables->heap = xmalloc(sizeof *tables->heap);
        *tables->heap = cost_tables_make(HEAP_EVENTS);
        tables->heap->contexts.has_line_twins = true;
    }
    return tables->heap;
}

size_t cost_tables_rows(const struct cost_tables *tables) {
    size_t rows = tables->contexts.nodes.count + tables->contexts.lines.count + tables->data.count;
    for (int kind = 0; kind < COST_TABLES; kind++)
        rows += tables->of[kind].count;
    return rows + (tables->heap ? cost_tables_rows(tables->heap) : 0);
}

void cost_tables_sum(const struct cost_tables *tables, int64_t *totals) {
    const struct table *self = &tables->of[TABLE_SELF];
    for (size_t row = 0; row < self->count; row++)
        add_saturating(totals, table_values(self, row), self->width);
}

static void set_row(struct row_index *rows, enum cost_table kind, uint32_t id, uint32_t value) {
    size_t known = rows->rows[kind].count;
    if (id >= known) {
        size_t needed = (size_t)id + 1024;
        VEC_RESERVE(&rows->rows[kind], needed);
        memset(rows->rows[kind].items + known, 0, (needed - known) * sizeof(uint32_t));
        rows->rows[kind].count = needed;
    }
    rows->rows[kind].items[id] = value;
}

void row_index_open(struct row_index *rows, struct cost_tables *tables) {
    rows->tables = tables;
    for (int kind = 0; kind < COST_TABLES; kind++)
        for (uint32_t row = 0; row < tables->of[kind].count; row++)
            set_row(rows, kind, cost_tables_id(tables, kind, row), row + 1);
}

void row_index_close(struct row_index *rows) {
    for (int kind = 0; kind < COST_TABLES; kind++)
        for (size_t row = 0; row < rows->tables->of[kind].count; row++)
            rows->rows[kind].items[cost_tables_id(rows->tables, kind, row)] = 0;
    rows->tables = NULL;
}

void row_index_free(struct row_index *rows) {
    for (int kind = 0; kind < COST_TABLES; kind++)
        VEC_FREE(&rows->rows[kind]);
}

uint32_t row_index_add_row(struct row_index *rows, enum cost_table kind, uint32_t id) {
    uint32_t row = table_append(&rows->tables->of[kind], &id);
    set_row(rows, kind, id, row + 1);
    return row + 1;
}

void cost_tables_move(struct cost_tables *into, struct cost_tables *from, struct row_index *rows,
                      size_t context_limit) {
    into->is_rough = from->is_rough |= into->is_rough;
    if (!cost_tables_rows(from))
        return;
    if (!cost_tables_rows(into)) {
        struct cost_tables empty = *into;
        *into = *from;
        *from = empty;
        return;
    }
    row_index_open(rows, into);
    for (int kind = 0; kind < COST_TABLES; kind++)
        for (size_t row = 0; row < from->of[kind].count; row++)
            row_index_add(rows, kind, cost_tables_id(from, kind, row),
                          table_values(&from->of[kind], row));
    row_index_close(rows);
    if (from->heap)
        cost_tables_move(cost_tables_of_heap(into), from->heap, rows, context_limit);
    data_costs_move(&into->data, &from->data);
    context_tree_move(&into->contexts, &from->contexts);
    context_tree_bound(&into->contexts, context_limit);
    cost_tables_free(from);
}
