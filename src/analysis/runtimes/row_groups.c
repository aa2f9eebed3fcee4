#include "analysis/runtimes/row_groups.h"

struct row_groups row_groups_make(struct table *rows, size_t key_size) {
    return (struct row_groups){.rows = rows, .groups = table_make(key_size, 1)};
}

void row_groups_add(struct row_groups *g, const void *group, uint32_t row) {
    int64_t *last = table_values(&g->groups, table_intern(&g->groups, group));
    while (g->earlier.count <= row)
        VEC_PUSH(&g->earlier, 0);
    g->earlier.items[row] = (uint32_t)*last;
    *last = row + 1;
}

static int64_t weight_of(const struct row_groups *g, uint32_t row, size_t column) {
    return MAX(table_values(g->rows, row)[column], 0);
}

static int64_t weigh_group(const struct row_groups *g, uint32_t last, size_t column) {
    int64_t sum = 0;
    for (uint32_t at = last; at; at = g->earlier.items[at - 1])
        sum = saturated_sum(sum, weight_of(g, at - 1, column));
    return sum;
}

static void change_row(struct row_groups *g, uint32_t row, size_t column, int64_t amount) {
    int64_t *value = &table_values(g->rows, row)[column];
    *value = saturated_sum(*value, amount);
    if (amount)
        VEC_PUSH(&g->changed, (struct row_change){row, amount});
}

void row_groups_change(struct row_groups *g, const void *group, size_t column, int64_t amount) {
    uint32_t found;
    g->changed.count = 0;
    if (amount > 0 && !table_find(&g->groups, group, &found))
        row_groups_add(g, group, table_append(g->rows, group));
    if (!amount || !table_find(&g->groups, group, &found))
        return;
    uint32_t last = (uint32_t)*table_values(&g->groups, found);
    /* A column that is still empty is filled like the first. */
    size_t guide = amount > 0 && !weigh_group(g, last, column) ? 0 : column;
    int64_t whole = weigh_group(g, last, guide), weighed = 0, given = 0;
    amount = MAX(amount, -whole);
    if (!whole) {
        change_row(g, last - 1, column, amount);
        return;
    }
    for (uint32_t at = last; at; at = g->earlier.items[at - 1]) {
        weighed = saturated_sum(weighed, weight_of(g, at - 1, guide));
        int64_t due = (int64_t)((__int128)amount * weighed / whole);
        change_row(g, at - 1, column, due - given);
        given = due;
    }
}

void row_groups_finish(struct row_groups *g) {
    table_drop_empty_rows(g->rows);
    table_free(&g->groups);
    VEC_FREE(&g->earlier);
    VEC_FREE(&g->changed);
}

void table_drop_empty_rows(struct table *table) {
    size_t kept = 0;
    for (size_t row = 0; row < table->count; row++) {
        int64_t any = 0;
        for (size_t i = 0; i < table->width; i++)
            any |= table_values(table, row)[i];
        if (!any)
            continue;
        memmove(table->keys + kept * table->key_size, table_key(table, row), table->key_size);
        memmove(table_values(table, kept++), table_values(table, row),
                table->width * sizeof(int64_t));
    }
    table_truncate(table, kept);
}
