/* The costliest way through a call tree, down to a line. */
#include "analysis/stacks/tree.h"

#include "analysis/graph/hosts.h"

static void add_line(struct table *lines, const struct site *site, int64_t cost) {
    uint32_t row = table_intern(lines, &(struct level){.file = site->file, .line = site->line});
    *table_values(lines, row) += cost;
}

static void find_hot_line(struct hot_path *path, const struct call_tree *tree,
                          const struct analysis *a, uint32_t last) {
    const struct table *rows = tree->from_stacks ? &a->profile->stack_self : &a->sites;
    const struct tree_node *t = &tree->nodes.items[last];
    struct table lines = table_make(sizeof(struct level), 1);
    for (uint32_t row = 0; row < rows->count; row++) {
        struct site site =
            tree->from_stacks ? stacks_site_of_row(a->profile, row) : *site_at(rows, row);
        if (tree->from_stacks ? tree->of_rows[row] == last
                              : analysis_node_at(a, site.func, site.frame) == t->node)
            add_line(&lines, &site, table_values(rows, row)[tree->event]);
    }
    for (size_t row = 0; row < lines.count; row++) {
        const struct level *level = table_key(&lines, row);
        if (*table_values(&lines, row) <= path->line_cost)
            continue;
        path->line_cost = *table_values(&lines, row);
        path->file = level->file;
        path->line = level->line;
    }
    table_free(&lines);
    /* Without stacks, this path's part of the line is taken to be its part of the function. */
    int64_t everywhere = a->nodes.items[t->node].cost.self[tree->event];
    if (!tree->from_stacks && t->self >= 0 && t->self < everywhere) {
        path->line_cost = (int64_t)((long double)path->line_cost * t->self / everywhere);
        path->line_estimated = true;
    }
    path->line_estimated |= !tree->from_stacks && t->split_by_guess;
}

static bool leads_on(const struct tree_node *nodes, uint32_t at) {
    const struct tree_node *child = &nodes[nodes[at].first_child];
    return nodes[at].first_child && child->total > nodes[at].self &&
           (!at || child->total >= nodes[0].total / 100);
}

struct hot_path call_tree_hot_path(const struct call_tree *tree, const struct analysis *a) {
    const struct tree_node *nodes = tree->nodes.items;
    struct hot_path path = {0};
    bool is_below_main = false;
    uint32_t at = 0;
    while (leads_on(nodes, at)) {
        at = nodes[at].first_child;
        if (nodes[at].node == a->main && !is_below_main) {
            is_below_main = true;
            path.steps.count = 0;
        }
        VEC_PUSH(&path.steps, at);
    }
    if (at)
        find_hot_line(&path, tree, a, at);
    return path;
}
