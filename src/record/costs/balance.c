#include "record/costs/balance.h"

#include "protocol/checks.h"
#include "protocol/counters.h"

/* Each func's equation is multiplied by a number of its own, and all are added up. That needs no
 * memory, and errors in different funcs do not cancel. Func 0 is the caller of roots. */
static uint64_t factor_of(uint32_t func) {
    uint64_t mixed = number_encode(func);
    return func ? (mixed ^ mixed >> 29) * CODED_ONE | 1 : 0;
}

static void add_row(uint64_t *sums, const int64_t *costs, size_t columns, uint64_t factor) {
    for (size_t column = 0; column < columns; column++)
        sums[column] += factor * (uint64_t)costs[column];
}

uint32_t costs_find_imbalance(const struct cost_tables *tables, const struct code_index *index) {
    const struct table *self = &tables->of[TABLE_SELF], *arcs = &tables->of[TABLE_ARCS];
    uint64_t sums[EVENT_KINDS] = {0};
    for (size_t row = 0; row < self->count; row++) {
        uint32_t func = code_index_instruction_func(index, cost_tables_id(tables, TABLE_SELF, row));
        add_row(sums, table_values(self, row), self->width, factor_of(func));
    }
    for (size_t row = 0; row < arcs->count; row++) {
        struct indexed_arc arc = code_index_arc(index, cost_tables_id(tables, TABLE_ARCS, row));
        const int64_t *costs = table_values(arcs, row) + ARC_INCLUSIVE;
        if (costs[0] == INT64_MAX) /* the sum of several that overflowed has lost its bits */
            return 0;
        add_row(sums, costs, self->width,
                factor_of(code_index_instruction_func(index, arc.site)) - factor_of(arc.callee));
    }
    uint32_t columns = 0;
    for (size_t column = 0; column < self->width; column++)
        columns |= (uint32_t)(sums[column] % INCLUSIVE_OVERFLOW != 0) << column;
    return columns;
}
