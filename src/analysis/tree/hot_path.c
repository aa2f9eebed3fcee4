/* The costliest way through a call tree, down to a line. */
#include "analysis/graph/flow.h"
#include "analysis/graph/lines.h"
#include "analysis/tree/grower.h"

static void offer_line(struct hot_steps *path, struct level line, int64_t cost, bool estimated) {
    if (cost <= path->line_cost)
        return;
    path->line = line;
    path->line_cost = cost;
    path->line_estimated = estimated;
}

static void find_line_in_stacks(struct hot_steps *path, const struct call_tree *tree,
                                const struct analysis *a, size_t event, uint32_t last) {
    const struct stacks *s = a->state->stacks;
    struct table lines = table_make(sizeof(struct level), 1);
    for (size_t row = 0; row < s->shape->row_count; row++) {
        if (tree->of_rows[row] != last)
            continue;
        const struct site *site = site_at(&s->shape->lines, s->shape->rows[row].line);
        uint32_t line =
            table_intern(&lines, &(struct level){.file = site->file, .line = site->line});
        *table_values(&lines, line) += s->row_costs[row * a->event_count + event];
    }
    for (size_t row = 0; row < lines.count; row++)
        offer_line(path, *(const struct level *)table_key(&lines, row), *table_values(&lines, row),
                   tree->nodes.items[last].self_estimated);
    table_free(&lines);
}

/* This path's part of the line is taken to be its part of the function. */
static void find_line_in_node(struct hot_steps *path, const struct tree_node *t,
                              const struct analysis *a, size_t event) {
    line_self_list lines = {0};
    line_costs_add_self(&lines, a, t->node, event);
    for (size_t i = 0; i < lines.count; i++)
        offer_line(path, lines.items[i].at, lines.items[i].cost, lines.items[i].estimated);
    int64_t everywhere = a->nodes.items[t->node].cost.self[event];
    if (t->self >= 0 && t->self < everywhere) {
        path->line_cost = scaled(path->line_cost, t->self, everywhere);
        path->line_estimated |= lines.count > 1;
    }
    path->line_estimated |= t->self_estimated;
    VEC_FREE(&lines);
}

/* By tree node: its costliest child that is a function, or 0. */
static uint32_t *find_chief_children(const struct call_tree *tree, const struct analysis *a) {
    const struct tree_node *nodes = tree->nodes.items;
    uint32_t *chief = xcalloc(tree->nodes.count, sizeof *chief);
    for (uint32_t i = 1; i < tree->nodes.count; i++) {
        uint32_t *best = &chief[nodes[i].parent];
        if (nodes[i].node == NODE_UNRECORDED || (*best && nodes[i].total < nodes[*best].total))
            continue;
        if (!*best || nodes[i].total > nodes[*best].total ||
            analysis_compare_nodes(&a->nodes.items[nodes[i].node],
                                   &a->nodes.items[nodes[*best].node]) < 0)
            *best = i;
    }
    return chief;
}

struct hot_steps call_tree_hot_path(const struct call_tree *tree, const struct analysis *a,
                                    size_t event) {
    const struct tree_node *nodes = tree->nodes.items;
    uint32_t *chief = find_chief_children(tree, a), at = 0;
    struct hot_steps path = {0};
    bool is_below_main = false;
    while (chief[at] && nodes[chief[at]].total > nodes[at].self &&
           (!at || nodes[chief[at]].total >= nodes[0].total / 100)) {
        at = chief[at];
        if (nodes[at].node == a->main && !is_below_main) {
            is_below_main = true;
            path.steps.count = 0;
        }
        VEC_PUSH(&path.steps, at);
    }
    free(chief);
    if (at && tree->of_rows)
        find_line_in_stacks(&path, tree, a, event, at);
    else if (at)
        find_line_in_node(&path, &nodes[at], a, event);
    return path;
}
