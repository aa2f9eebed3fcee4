/* A context tree as rows of a profile. */
#include "record/costs/contexts/context_tree.h"

#include "protocol/events.h"

#define UNSETTLED_NAME "[calls not recorded]"

struct tree_publisher {
    struct context_tree *tree;
    const struct code_index *index;
    struct symbolizer *symbolizer;
    struct profile *p;
    unit_id unit;
    size_t first_event;
    bool is_all_new;      /* no context is in the profile yet, or comes twice */
    func_id *outermost;   /* by func of the code index; 0 until asked for */
    context_id *contexts; /* by node; 0 if nothing was counted in or below it */
};

/* A self cost comes out below zero where a frame was closed while calls above it stayed open, as
 * one that the program abandoned is; or where a count was taken while its thread ran. The excess is
 * what the parent's self cost has too much. Returns which nodes lead to any count. */
static bool *settle_costs(struct context_tree *tree) {
    bool *is_used = xcalloc(tree->nodes.count, sizeof *is_used);
    for (size_t node = tree->nodes.count; --node;) {
        int64_t *values = table_values(&tree->nodes, node), debts[EVENT_KINDS];
        for (size_t column = 0; column < tree->lines.width; column++)
            debts[column] = MIN(values[NODE_SELF + column], 0);
        for (size_t i = 0; i < tree->nodes.width; i++)
            is_used[node] |= (values[i] = MAX(values[i], 0)) > 0;
        uint32_t parent = context_tree_key(tree, node).parent;
        context_tree_add_self(tree, parent, debts, 1);
        is_used[parent] |= is_used[node];
    }
    return is_used;
}

/* Contexts tell recursion by themselves, so they name each function at depth 0. */
static func_id func_of(const struct tree_publisher *b, uint32_t arc) {
    uint32_t callee = arc ? code_index_arc(b->index, arc).callee : 0;
    if (b->outermost[callee].index)
        return b->outermost[callee];
    struct func func = {.flags = FUNC_UNSETTLED};
    if (arc)
        func = *profile_func(b->p, symbolizer_func(b->symbolizer, callee));
    else
        func.name = profile_string(b->p, UNSETTLED_NAME);
    func.depth = 0;
    return b->outermost[callee] = profile_add_func(b->p, &func);
}

static context_id add_context(const struct tree_publisher *b, struct context_key key) {
    struct context context = {.parent = b->contexts[key.parent], .func = func_of(b, key.arc)};
    if (key.parent && key.arc)
        context.site = symbolizer_place(b->symbolizer, code_index_arc(b->index, key.arc).site);
    context.site.address = 0;
    context.site.func = profile_context(b->p, context.parent)->func;
    return b->is_all_new ? (context_id){table_append(&b->p->contexts, &context)}
                         : profile_add_context(b->p, &context);
}

static void add_self(const struct tree_publisher *b, uint32_t node, struct place place,
                     const int64_t *costs) {
    struct table *self = &b->p->stack_self;
    bool has_cost = false;
    for (size_t column = 0; column < b->tree->lines.width; column++)
        has_cost |= costs[column] > 0;
    if (!has_cost || !b->contexts[node].index)
        return;
    place.address = 0;
    place.func = profile_context(b->p, b->contexts[node])->func;
    struct self_key key = {place, b->unit, b->contexts[node]};
    int64_t *row = table_append_sized(self, &key, sizeof key) + b->first_event;
    for (size_t column = 0; column < b->tree->lines.width; column++)
        row[column] = MAX(costs[column], 0);
}

static void add_node(const struct tree_publisher *b, uint32_t node) {
    struct context_key key = context_tree_key(b->tree, node);
    const int64_t *values = table_values(&b->tree->nodes, node);
    b->contexts[node] = add_context(b, key);
    if (!key.arc || !b->tree->lines.count)
        add_self(b, node, (struct place){0}, values + NODE_SELF);
    struct stack_calls_key calls = {b->unit, b->contexts[node]};
    if (values[NODE_CALLS])
        *table_append_sized(&b->p->stack_calls, &calls, sizeof calls) = values[NODE_CALLS];
}

void context_tree_publish(struct context_tree *tree, size_t limit, size_t first_event, unit_id unit,
                          const struct code_index *index, struct symbolizer *symbolizer) {
    if (!tree->nodes.count)
        return;
    context_tree_prune(tree, limit, true);
    table_truncate(&tree->nodes, tree->nodes.count);
    struct tree_publisher b = {tree,
                               index,
                               symbolizer,
                               symbolizer_settle(symbolizer),
                               unit,
                               first_event,
                               false,
                               xcalloc(index->funcs.count, sizeof *b.outermost),
                               xcalloc(tree->nodes.count, sizeof *b.contexts)};
    b.is_all_new = b.p->contexts.count == 1 && !tree->has_line_twins;
    VEC_FREE(&tree->index);
    bool *is_used = settle_costs(tree);
    for (uint32_t node = 1; node < tree->nodes.count; node++)
        if (is_used[node])
            add_node(&b, node);
    for (size_t row = 0; row < tree->lines.count; row++) {
        const struct context_line *line = table_key(&tree->lines, row);
        add_self(&b, line->node, symbolizer_place(symbolizer, line->instruction),
                 table_values(&tree->lines, row));
    }
    free(is_used);
    free(b.outermost);
    free(b.contexts);
}
