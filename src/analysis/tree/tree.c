#include "analysis/tree/grower.h"

/* So many of a node's children are found by their chain. They lie near each other, where a hash
 * index of a million nodes misses the CPU's cache at every look-up. */
enum { CHAINED_CHILDREN = 8 };

static bool is_child(const struct grower *g, uint32_t child, uint32_t parent, uint32_t node,
                     struct level from) {
    const struct tree_node *t = grower_node(g, child);
    return t->parent == parent && t->node == node &&
           (!g->options.by_line ||
            (t->call_file.index == from.file.index && t->call_line == from.line));
}

static uint32_t find_child(struct grower *g, uint32_t parent, uint32_t node, struct level from) {
    uint32_t child = g->notes.items[parent].first_child, chained = 0;
    for (; child; child = g->notes.items[child].next_sibling, chained++)
        if (is_child(g, child, parent, node, from))
            return child;
    uint32_t added = (uint32_t)g->tree->nodes.count, sibling = g->notes.items[parent].first_child;
    if (chained < CHAINED_CHILDREN) {
        g->notes.items[parent].first_child = added;
    } else {
        uint64_t hash = hash_mix(0, (uint64_t)parent << 32 | node);
        hash = hash_mix(hash, g->options.by_line ? (uint64_t)from.file.index << 32 | from.line : 0);
        struct hash_probe probe = hash_probe(&g->branches, hash);
        while (hash_next(&g->branches, &probe, &child))
            if (is_child(g, child, parent, node, from))
                return child;
        hash_insert(&g->branches, hash, added);
    }
    VEC_PUSH(&g->tree->nodes, (struct tree_node){.node = node,
                                                 .parent = parent,
                                                 .calls = -1,
                                                 .call_file = from.file,
                                                 .call_line = from.line});
    VEC_PUSH(&g->notes, (struct growth_notes){INT64_MIN, .next_sibling = sibling});
    return added;
}

/* `from` is the calling line, which counts unless the position has one. */
static struct position descend(struct grower *g, struct position position, uint32_t node,
                               struct level from, struct share share) {
    bool keeps_recursion = g->options.by_line && g->tree->from_stacks;
    if (grower_node(g, position.at)->node == node && !keeps_recursion)
        return (struct position){.at = position.at};
    if (position.is_hidden)
        from = (struct level){.file = position.file, .line = position.line};
    uint32_t child = find_child(g, position.at, node, from);
    struct tree_node *t = grower_node(g, child);
    t->estimated |= share.estimated;
    t->through_library |= position.is_hidden;
    if (share.cost > g->notes.items[child].chief_call) {
        g->notes.items[child].chief_call = share.cost;
        t->call_file = from.file;
        t->call_line = from.line;
    }
    return (struct position){.at = child};
}

static struct position hide(struct position position, struct level from) {
    return position.is_hidden ? position
                              : (struct position){position.at, from.file, from.line & INT32_MAX, 1};
}

/* Goes through a site's levels, and leaves in `*last` the innermost one. */
static struct position descend_levels(struct grower *g, struct position position,
                                      const struct site *site, struct share share,
                                      struct level *last) {
    struct level levels[MAX_LEVELS], from = {0};
    size_t count = analysis_levels(g->a, site, levels);
    const struct owner *owner = g->options.owner;
    for (size_t i = count; i--; from = levels[i]) {
        if (owner && !owner_has_level(owner, g->a, site->func, &levels[i]))
            position = hide(position, from);
        else if (i + 1 < count || grower_node(g, position.at)->node != levels[i].node)
            position = descend(g, position, levels[i].node, from, share);
        else
            position = (struct position){.at = position.at};
    }
    *last = from;
    return position;
}

struct position grower_start(struct grower *g, func_id func, struct share share) {
    struct position root = {0};
    return grower_shows(g, func) ? descend(g, root, holder_of(g->a, func), (struct level){0}, share)
                                 : hide(root, (struct level){0});
}

struct position grower_call(struct grower *g, struct position from, const struct site *call,
                            struct share share, int64_t calls) {
    if (analysis_is_continuation(g->a, call))
        return from;
    struct level line;
    struct position caller = descend_levels(g, from, call, share, &line);
    if (!grower_shows(g, call->callee))
        return hide(caller, line);
    struct position callee = descend(g, caller, holder_of(g->a, call->callee), line, share);
    struct tree_node *t = grower_node(g, callee.at);
    if (calls >= 0 && g->a->profile->flags & PROFILE_HAS_CALLS && callee.at != caller.at)
        t->calls = saturated_sum(MAX(t->calls, 0), calls);
    return callee;
}

static uint32_t add_cost(struct grower *g, uint32_t at, struct share share) {
    grower_node(g, at)->self += share.cost;
    grower_node(g, at)->self_estimated |= share.estimated;
    return at;
}

uint32_t grower_add_self(struct grower *g, struct position from, const struct site *site,
                         struct share share) {
    struct level line;
    struct position position = descend_levels(g, from, site, share, &line);
    return add_cost(
        g, g->options.by_line ? find_child(g, position.at, NODE_LINE, line) : position.at, share);
}

uint32_t grower_add_unrecorded(struct grower *g, struct position from, struct share share) {
    return add_cost(g, descend(g, from, NODE_UNRECORDED, (struct level){0}, share).at, share);
}

static bool is_inlined(const struct grower *g, const struct tree_node *t) {
    return t->node < g->a->nodes.count && g->a->nodes.items[t->node].inlined;
}

static void add_up(struct grower *g) {
    struct tree_node *nodes = g->tree->nodes.items;
    size_t count = g->tree->nodes.count;
    bool is_estimated = event_set_has(g->a->state->estimated_self, g->options.event);
    for (size_t i = 1; i < count; i++) {
        const struct tree_node *parent = &nodes[nodes[i].parent];
        bool is_split_off = parent->is_split_guessed && is_inlined(g, &nodes[i]);
        nodes[i].is_split_guessed |= is_split_off;
        nodes[i].estimated |= is_estimated || is_split_off ||
                              (!g->tree->from_stacks && nodes[i].parent && parent->self_estimated);
        nodes[i].self_estimated |= nodes[i].is_split_guessed || is_estimated ||
                                   (!g->tree->from_stacks && nodes[i].estimated);
    }
    for (size_t i = count; i--;) {
        nodes[i].total += nodes[i].self;
        nodes[nodes[i].parent].total += i ? nodes[i].total : 0;
        nodes[i].calls = nodes[i].estimated && !g->tree->from_stacks ? -1 : nodes[i].calls;
        g->tree->estimated |= nodes[i].estimated || nodes[i].self_estimated;
    }
}

void call_tree_build(struct call_tree *tree, const struct analysis *a,
                     struct tree_options options) {
    *tree = (struct call_tree){.from_stacks = event_set_has(a->with_stacks, options.event)};
    struct grower g = {.tree = tree, .a = a, .options = options};
    if (event_set_has(a->with_negatives, options.event))
        g.options.least = 0;
    VEC_PUSH(&tree->nodes,
             (struct tree_node){.node = NO_NODE,
                                .calls = -1,
                                .estimated = event_set_has(a->estimated_totals, options.event)});
    VEC_PUSH(&g.notes, (struct growth_notes){0});
    if (tree->from_stacks)
        grow_from_stacks(&g);
    else
        grow_from_arcs(&g);
    grow_sites(&g);
    if (tree->from_stacks && a->state->stacks->shape->unrecorded_before && !options.by_line)
        mark_unrecorded(&g);
    hash_free(&g.branches);
    VEC_FREE(&g.notes);
    VEC_FREE(&g.arrivals);
    add_up(&g);
}

void call_tree_free(struct call_tree *tree) {
    VEC_FREE(&tree->nodes);
    free(tree->of_rows);
    free(tree->lacks);
    tree->lacks = NULL;
    tree->of_rows = NULL;
}
