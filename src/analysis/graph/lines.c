#include "analysis/graph/lines.h"

#include "analysis/graph/tally.h"

struct line_query {
    enum line_grouping grouping;
    const bool *chosen;
};

static bool is_wanted(const struct line_query *query, const struct level *level) {
    return !query->chosen || query->chosen[level->node];
}

static size_t group_by_line(const struct analysis *a, const void *context, const struct site *site,
                            bool is_call, struct membership *groups) {
    const struct line_query *query = context;
    struct level levels[MAX_LEVELS];
    size_t level_count = analysis_levels(a, site, levels), count = 0;
    for (size_t i = 0; i < level_count; i++) {
        uint32_t node = query->grouping == LINES_JOINED ? NO_NODE : levels[i].node;
        if (is_wanted(query, &levels[i]))
            groups[count++] = (struct membership){{{levels[i].file.index, levels[i].line, node}},
                                                  i == 0 && !is_call};
    }
    return count;
}

static size_t group_by_line_call(const struct analysis *a, const void *context,
                                 const struct site *site, bool is_call, struct membership *groups) {
    const struct line_query *query = context;
    struct level levels[MAX_LEVELS];
    size_t level_count = analysis_levels(a, site, levels), count = 0;
    for (size_t i = !is_call; i < level_count; i++) {
        uint32_t callee = i ? levels[i - 1].node : host_of(a, site->callee);
        uint32_t caller = query->grouping == LINES_JOINED ? NO_NODE : levels[i].node;
        if (is_wanted(query, &levels[i]) && !(i && callee == levels[i].node))
            groups[count++] = (struct membership){
                {{levels[i].file.index, levels[i].line, callee, caller}}, i == 0};
    }
    return count;
}

struct ordered_row {
    struct tally_key key;
    uint32_t row;
};

static int compare_rows(const void *left, const void *right) {
    const struct ordered_row *l = left, *r = right;
    for (size_t i = 0; i < COUNT_OF(l->key.words); i++)
        if (l->key.words[i] != r->key.words[i])
            return COMPARE(l->key.words[i], r->key.words[i]);
    return 0;
}

static struct ordered_row *order_rows(const struct table *tally) {
    struct ordered_row *rows = xcalloc(tally->count, sizeof *rows);
    for (uint32_t row = 0; row < tally->count; row++)
        rows[row] = (struct ordered_row){*(const struct tally_key *)table_key(tally, row), row};
    qsort(rows, tally->count, sizeof *rows, compare_rows);
    return rows;
}

static void add_lines(struct line_costs *costs, const struct analysis *a,
                      const struct line_query *query) {
    struct table tally = tally_groups(a, &a->sites, group_by_line, query);
    struct ordered_row *rows = order_rows(&tally);
    for (size_t i = 0; i < tally.count; i++) {
        const uint32_t *words = rows[i].key.words;
        VEC_PUSH(&costs->lines,
                 (struct line_cost){{words[0]},
                                    words[1],
                                    words[2],
                                    tally_figures(a, &tally, rows[i].row, &costs->arena)});
    }
    free(rows);
    table_free(&tally);
}

static void add_calls(struct line_costs *costs, const struct analysis *a,
                      const struct line_query *query) {
    struct table tally = tally_groups(a, &a->sites, group_by_line_call, query);
    struct ordered_row *rows = order_rows(&tally);
    for (size_t i = 0; i < tally.count; i++) {
        const uint32_t *words = rows[i].key.words;
        bool is_counted = a->nodes.items[words[2]].calls >= 0;
        struct line_call call = {{words[0]},
                                 words[1],
                                 words[2],
                                 words[3],
                                 is_counted ? table_values(&tally, rows[i].row)[TALLY_CALLS] : -1,
                                 tally_figures(a, &tally, rows[i].row, &costs->arena)};
        VEC_PUSH(&costs->calls, call);
    }
    free(rows);
    table_free(&tally);
}

void line_costs_build(struct line_costs *costs, const struct analysis *a,
                      enum line_grouping grouping, const bool *chosen) {
    struct line_query query = {grouping, chosen};
    *costs = (struct line_costs){0};
    add_lines(costs, a, &query);
    add_calls(costs, a, &query);
}

void line_costs_free(struct line_costs *costs) {
    VEC_FREE(&costs->lines);
    VEC_FREE(&costs->calls);
    arena_free(&costs->arena);
}
