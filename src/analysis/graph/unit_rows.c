#include "analysis/graph/internal.h"

static const struct {
    size_t table, unit; /* offsets in the profile and in a key */
} layouts[] = {
    [ROWS_SELF] = {offsetof(struct profile, self), offsetof(struct self_key, unit)},
    [ROWS_ARCS] = {offsetof(struct profile, arcs), offsetof(struct arc_key, unit)},
    [ROWS_STACK_SELF] = {offsetof(struct profile, stack_self), offsetof(struct self_key, unit)},
    [ROWS_STACK_CALLS] = {offsetof(struct profile, stack_calls),
                          offsetof(struct stack_calls_key, unit)},
};

void unit_rows_index(struct analysis *a) {
    for (size_t i = 0; i < UNIT_TABLE_COUNT; i++) {
        const struct table *table = (const void *)((const char *)a->profile + layouts[i].table);
        run_list *runs = &a->state->runs[i];
        for (uint32_t row = 0; row < table->count; row++) {
            unit_id unit;
            memcpy(&unit, (const char *)table_key(table, row) + layouts[i].unit, sizeof unit);
            if (!runs->count || runs->items[runs->count - 1].unit.index != unit.index)
                VEC_PUSH(runs, (struct row_run){row, row, unit});
            runs->items[runs->count - 1].end++;
        }
    }
}

void unit_rows_choose(struct analysis *a, const struct analysis *whole) {
    for (size_t i = 0; i < UNIT_TABLE_COUNT; i++) {
        const run_list *runs = &whole->state->runs[i];
        for (size_t run = 0; run < runs->count; run++)
            if (analysis_has_unit(a, runs->items[run].unit))
                VEC_PUSH(&a->state->runs[i], runs->items[run]);
    }
}
