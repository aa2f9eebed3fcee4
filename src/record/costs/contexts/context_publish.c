/* A context tree as rows of a profile. */
#include "record/costs/contexts/context_tree.h"

#include "protocol/events.h"

#define UNRECORDED_NAME "[calls not recorded]"

/* What every context that an arc leads to has. Looking it up would miss the CPU's caches often. */
struct named_arc {
    func_id callee; /* 0 until asked for */
    inline_id frame;
    str_id file;
    uint32_t line;
};

struct tree_publisher {
    struct context_tree *tree;
    struct publication to;
    struct profile *p;
    size_t known_contexts;  /* that the profile had before */
    func_id *outermost;     /* by func of the code index; 0 until asked for */
    struct named_arc *arcs; /* by arc of the code index */
    context_id *contexts;   /* by node; 0 if nothing was counted in or below it */
};

/* A self cost comes out below zero where a frame was closed while calls above it stayed open, as
 * one that the program abandoned is; or where a count was taken while its thread ran. The excess is
 * what the parent's self cost has too much. Returns which nodes lead to any count. */
static bool *settle_costs(struct context_tree *tree) {
    bool *is_used = xcalloc(tree->nodes.count, sizeof *is_used);
    for (size_t row = 0; row < tree->lines.count; row++)
        is_used[context_lines(&tree->lines)[row].node] = true;
    for (size_t node = tree->nodes.count; --node;) {
        int64_t *values = table_values(&tree->nodes, node), debts[EVENT_KINDS];
        for (size_t column = 0; column < tree->lines.width; column++)
            debts[column] = MIN(values[NODE_SELF + column], 0);
        for (size_t i = 0; i < tree->nodes.width; i++)
            is_used[node] |= (values[i] = MAX(values[i], 0)) > 0;
        uint32_t parent = context_tree_key(tree, node).parent;
        context_add_self(&tree->nodes, parent, debts, 1);
        is_used[parent] |= is_used[node];
    }
    return is_used;
}

/* Contexts tell recursion by themselves, so they name each function at depth 0. */
static func_id func_of(const struct tree_publisher *b, uint32_t arc) {
    uint32_t callee = arc ? code_index_arc(b->to.index, arc).callee : 0;
    if (b->outermost[callee].index)
        return b->outermost[callee];
    struct func func = {.flags = FUNC_UNRECORDED};
    if (arc)
        func = *profile_func(b->p, symbolizer_func(b->to.symbolizer, callee));
    else
        func.name = profile_string(b->p, UNRECORDED_NAME);
    func.depth = 0;
    return b->outermost[callee] = profile_add_func(b->p, &func);
}

static struct named_arc name_arc(const struct tree_publisher *b, uint32_t arc) {
    if (b->arcs[arc].callee.index)
        return b->arcs[arc];
    uint32_t site = code_index_arc(b->to.index, arc).site;
    struct place place = site ? symbolizer_place(b->to.symbolizer, site) : (struct place){0};
    return b->arcs[arc] = (struct named_arc){func_of(b, arc), place.frame, place.file, place.line};
}

static context_id add_context(const struct tree_publisher *b, struct context_key key) {
    struct named_arc arc = name_arc(b, key.arc);
    struct context context = {.parent = b->contexts[key.parent], .func = arc.callee};
    if (key.parent)
        context.site = (struct place){.frame = arc.frame, .file = arc.file, .line = arc.line};
    context.site.func = profile_context(b->p, context.parent)->func;
    bool may_be_known = b->known_contexts > 1 && context.parent.index < b->known_contexts;
    if (may_be_known || b->tree->has_line_twins)
        return profile_add_context(b->p, &context);
    table_append_sized(&b->p->contexts, &context, sizeof context);
    return (context_id){(uint32_t)b->p->contexts.count - 1};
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
    struct self_key key = {place, b->to.unit, b->contexts[node]};
    int64_t *row = table_append_sized(self, &key, sizeof key) + b->to.first_event;
    for (size_t column = 0; column < b->tree->lines.width; column++)
        row[column] = MAX(costs[column], 0);
}

static void add_node(const struct tree_publisher *b, uint32_t node) {
    struct context_key key = context_tree_key(b->tree, node);
    const int64_t *values = table_values(&b->tree->nodes, node);
    b->contexts[node] = add_context(b, key);
    if (!key.arc || !b->tree->lines.count ||
        code_index_is_one_line(b->to.index, code_index_arc(b->to.index, key.arc).callee))
        add_self(b, node, (struct place){0}, values + NODE_SELF);
    struct stack_calls_key calls = {b->to.unit, b->contexts[node]};
    if (values[NODE_CALLS])
        *table_append_sized(&b->p->stack_calls, &calls, sizeof calls) = values[NODE_CALLS];
}

void context_tree_publish(struct context_tree *tree, struct publication to) {
    if (!tree->nodes.count)
        return;
    context_tree_prune(tree, to.context_limit, true);
    table_truncate(&tree->nodes, tree->nodes.count);
    struct tree_publisher b = {.tree = tree,
                               .to = to,
                               .p = symbolizer_settle(to.symbolizer),
                               .outermost = xcalloc(to.index->funcs.count, sizeof *b.outermost),
                               .arcs = xcalloc(to.index->arcs.count, sizeof *b.arcs),
                               .contexts = xcalloc(tree->nodes.count, sizeof *b.contexts)};
    b.known_contexts = b.p->contexts.count;
    context_tree_drop_finders(tree);
    bool *is_used = settle_costs(tree);
    for (uint32_t node = 1; node < tree->nodes.count; node++)
        if (is_used[node])
            add_node(&b, node);
    for (size_t row = 0; row < tree->lines.count; row++) {
        const struct context_line *line = table_key(&tree->lines, row);
        add_self(&b, line->node, symbolizer_place(to.symbolizer, line->instruction),
                 table_values(&tree->lines, row));
    }
    free(is_used);
    free(b.outermost);
    free(b.arcs);
    free(b.contexts);
}
