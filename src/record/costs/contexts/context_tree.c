#include "record/costs/contexts/context_tree.h"

#include "protocol/counters.h"

#include <assert.h>

enum { NODE_BITS = 24, INDEX_SPREAD = 1024 };

struct context_tree context_tree_make(size_t columns) {
    return (struct context_tree){.nodes =
                                     table_make(sizeof(struct context_key), NODE_SELF + columns),
                                 .lines = table_make(sizeof(struct context_line), columns)};
}

void context_tree_free(struct context_tree *tree) {
    table_free(&tree->nodes);
    table_free(&tree->lines);
    VEC_FREE(&tree->index);
    tree->has_line_twins = false;
    tree->price = 0;
}

/* Nodes that were made at about the same time are mostly wanted at about the same time, so their
 * children lie close together in the index. A scattered one would miss the CPU's caches each time.
 * Returns the word that holds the key's node, or else the empty one for it. */
static uint32_t *find(struct context_tree *tree, struct context_key key, uint32_t *tag) {
    uint64_t hash = hash_mix(0, (uint64_t)key.parent << 32 | key.arc);
    *tag = (uint32_t)hash >> NODE_BITS << NODE_BITS;
    for (size_t at = 2 * (size_t)key.parent + hash % INDEX_SPREAD, step = 1;; at += step++) {
        if (at >= tree->index.count) {
            VEC_RESERVE(&tree->index, at + INDEX_SPREAD);
            memset(tree->index.items + tree->index.count, 0,
                   (at + INDEX_SPREAD - tree->index.count) * sizeof(uint32_t));
            tree->index.count = at + INDEX_SPREAD;
        }
        uint32_t *word = &tree->index.items[at], node = *word ^ *tag;
        if (!*word || (!(node >> NODE_BITS) && context_tree_key(tree, node).parent == key.parent &&
                       context_tree_key(tree, node).arc == key.arc))
            return word;
    }
}

static void start_index(struct context_tree *tree) {
    if (!tree->nodes.count)
        table_append(&tree->nodes, &(struct context_key){0});
    for (uint32_t node = 1, tag; node < tree->nodes.count; node++) {
        uint32_t *word = find(tree, context_tree_key(tree, node), &tag);
        *word = tag | node;
    }
}

uint32_t context_tree_child(struct context_tree *tree, uint32_t parent, uint32_t arc) {
    if (!tree->index.count)
        start_index(tree);
    struct context_key key = {parent, arc};
    uint32_t tag, *word = find(tree, key, &tag);
    if (!*word) {
        assert(tree->nodes.count < 1U << NODE_BITS); /* trees are pruned long before */
        *word = tag | (uint32_t)tree->nodes.count;
        table_append_sized(&tree->nodes, &key, sizeof key);
    }
    return *word ^ tag;
}

static int64_t wrapped_sum(int64_t sum, int64_t cost, int sign) {
    const uint64_t modulus = INCLUSIVE_OVERFLOW;
    uint64_t raised = (uint64_t)sum + (uint64_t)sign * (uint64_t)cost + modulus / 2;
    return (int64_t)(raised % modulus) - (int64_t)(modulus / 2);
}

void context_tree_add_self(struct context_tree *tree, uint32_t node, const int64_t *costs,
                           int sign) {
    int64_t *self = table_values(&tree->nodes, node) + NODE_SELF;
    for (size_t column = 0; column < tree->lines.width; column++)
        self[column] = wrapped_sum(self[column], costs[column], sign);
}

static void add_to_row(struct table *lines, struct context_line line, const int64_t *costs) {
    int64_t *sums = table_values(lines, table_intern(lines, &line));
    for (size_t column = 0; column < lines->width; column++)
        sums[column] = wrapped_sum(sums[column], costs[column], 1);
}

void context_tree_add_line(struct context_tree *tree, struct context_line line,
                           const int64_t *costs) {
    context_tree_add_self(tree, line.node, costs, 1);
    add_to_row(&tree->lines, line, costs);
}

void context_tree_move(struct context_tree *into, struct context_tree *from) {
    uint32_t *moved = xcalloc(from->nodes.count, sizeof *moved);
    VEC_FREE(&from->index);
    into->has_line_twins |= from->has_line_twins;
    for (size_t node = 1; node < from->nodes.count; node++) {
        struct context_key key = context_tree_key(from, node);
        moved[node] = context_tree_child(into, moved[key.parent], key.arc);
        const int64_t *values = table_values(&from->nodes, node);
        int64_t *calls = &table_values(&into->nodes, moved[node])[NODE_CALLS];
        *calls = saturated_sum(*calls, values[NODE_CALLS]);
        context_tree_add_self(into, moved[node], values + NODE_SELF, 1);
    }
    for (size_t row = 0; row < from->lines.count; row++) {
        struct context_line line = *(const struct context_line *)table_key(&from->lines, row);
        line.node = moved[line.node];
        add_to_row(&into->lines, line, table_values(&from->lines, row));
    }

    free(moved);
    context_tree_free(from);
}

/* The slack lets a new context show what it costs before it has to compete with the old ones. */
void context_tree_bound(struct context_tree *tree, size_t limit) {
    enum { LEAST_SLACK = 1 << 14 };
    if (tree->nodes.count > limit + MAX(limit / 4, LEAST_SLACK))
        context_tree_prune(tree, limit, false);
}
