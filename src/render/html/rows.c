#include "render/html/rows.h"

#include "base/heap.h"

enum { FIGURE_COUNT = sizeof(struct row_figures) / sizeof(int64_t) };

struct table rows_make(size_t side_count) {
    return table_make(sizeof(struct row_key), side_count * FIGURE_COUNT);
}

/* Inclusive costs that overlap can pass 64 bits when pruned rows are summed. */
static void add_figures(struct row_figures *sum, struct row_figures part) {
    sum->self = saturated_sum(sum->self, part.self);
    sum->total = saturated_sum(sum->total, part.total);
    sum->mine = saturated_sum(sum->mine, part.mine);
    sum->calls = sum->calls < 0 || part.calls < 0 ? -1 : saturated_sum(sum->calls, part.calls);
    sum->estimates |= part.estimates;
}

uint32_t rows_add(struct table *rows, struct row_key key, size_t side, struct row_figures figures) {
    uint32_t row = table_intern(rows, &key);
    add_figures(&rows_figures(rows, row)[side], figures);
    return row;
}

uint32_t rows_add_sides(struct table *rows, struct row_key key, const struct row_figures *sides) {
    uint32_t row = table_intern(rows, &key);
    for (size_t side = 0; side < rows_side_count(rows); side++)
        add_figures(&rows_figures(rows, row)[side], sides[side]);
    return row;
}

static int64_t magnitude(int64_t value) {
    return llabs(MAX(value, -INT64_MAX));
}

int64_t rows_weight(const struct table *rows, size_t row) {
    int64_t weight = 0;
    for (size_t side = 0; side < rows_side_count(rows); side++) {
        const struct row_figures *figures = &rows_figures(rows, row)[side];
        weight = saturated_sum(weight, MAX(magnitude(figures->self), magnitude(figures->total)));
    }
    return weight;
}

bool *rows_choose(const struct table *rows, size_t budget) {
    bool *chosen = xcalloc(rows->count, sizeof *chosen);
    struct heap lightest_first = {0}; /* holds the chosen, with weights and numbers turned over */
    int64_t lightest = -1;
    for (uint32_t row = 0; row < rows->count; row++) {
        int64_t weight = rows_weight(rows, row);
        if (weight <= lightest)
            continue;
        chosen[row] = true;
        heap_push(&lightest_first, -weight, ~row);
        if (lightest_first.count > budget) {
            struct weighted dropped = heap_pop(&lightest_first);
            chosen[~dropped.item] = false;
            lightest = -dropped.weight;
        }
    }
    VEC_FREE(&lightest_first);
    return chosen;
}

static int64_t cell(const struct table *rows, size_t row, size_t column) {
    const struct row_key *key = rows_key(rows, row);
    const int64_t words[] = {key->func, key->other, key->line, key->callee};
    return column < COUNT_OF(words) ? words[column]
                                    : table_values(rows, row)[column - COUNT_OF(words)];
}

/* By columns, which pack better than rows do. The zeros that end a column are left out. */
void rows_write(struct json *json, const char *name, const struct table *rows) {
    json_begin_array(json, name);
    for (size_t column = 0; column < rows->key_size / sizeof(uint32_t) + rows->width; column++) {
        size_t count = rows->count;
        while (column && count && !cell(rows, count - 1, column))
            count--;
        json_begin_array(json, NULL);
        for (size_t row = 0; row < count; row++)
            json_int(json, NULL, cell(rows, row, column));
        json_end_array(json);
    }
    json_end_array(json);
}
