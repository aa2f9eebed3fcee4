/* Contexts for their own sake. */
#include "record/costs/contexts/contexts.h"

enum {

    /* A profile knows a call by its line, so the calls from one line can share a context, and so
     * can all that a function without lines makes to another. That is worth waiting for the
     * symbolizer only in a large tree. */
    CONTEXTS_WORTH_LINES = 1 << 14,
};

struct stack_sink {
    struct context_sink sink;
    struct harvester *h;
    struct context_tree *tree;
    id_list nodes; /* by the number of a context */
    bool knows_lines;
    /* Neighbouring instructions mostly share a line, whose costs wait here. */
    struct context_line line;
    int64_t line_costs[EVENT_KINDS];
};

static uint32_t *id_list_at(id_list *list, uint32_t id) {
    while (list->count <= id)
        VEC_PUSH(list, 0);
    return &list->items[id];
}

/* The first `id` that was seen with the instruction's line and this callee, which may be 0. */
static uint32_t first_on_line(struct harvester *h, uint32_t instruction, uint32_t callee,
                              uint32_t id) {
    struct place line = symbolizer_place(h->symbolizer, instruction);
    line.address = callee;
    if (!h->lines.key_size)
        h->lines = table_make(sizeof(struct place), 1);
    int64_t *first = table_values(&h->lines, table_intern(&h->lines, &line));
    return (uint32_t)(*first ? *first : (*first = id));
}

static uint32_t arc_by_line(struct stack_sink *s, uint32_t id) {
    if (!s->knows_lines)
        return id;
    uint32_t *known = id_list_at(&s->h->line_arcs, id);
    if (!*known) {
        struct indexed_arc arc = code_index_arc(s->h->index, id);
        *known = arc.site ? first_on_line(s->h, arc.site, arc.callee, id) : id;
    }
    return *known;
}

static void start(struct context_sink *sink, const struct context_key *contexts, size_t count) {
    struct stack_sink *s = (struct stack_sink *)sink;
    s->knows_lines = sink->add_self || s->tree->nodes.count + count > CONTEXTS_WORTH_LINES;
    s->tree->has_line_twins |= !s->knows_lines;
    if (s->knows_lines)
        symbolizer_settle(s->h->symbolizer);
    VEC_RESERVE(&s->nodes, count);
    s->nodes.count = count;
    uint32_t *nodes = s->nodes.items;
    nodes[0] = 0;
    for (size_t i = 1; i < count; i++)
        nodes[i] =
            context_tree_child(s->tree, nodes[contexts[i].parent], arc_by_line(s, contexts[i].arc));
}

/* As in the engine, recursion that adds no function to the stack leads back to an ancestor, but not
 * past generated code. That is never folded. */
static uint32_t same_stack_ancestor(const struct stack_sink *s, uint32_t node, uint32_t arc) {
    const struct code_index *index = s->h->index;
    uint32_t callee = code_index_arc(index, arc).callee;
    for (uint32_t func = callee; node && code_index_func(index, func).depth > 0;) {
        struct context_key key = context_tree_key(s->tree, node);
        func = code_index_arc(index, key.arc).callee;
        if (func == callee)
            return node;
        const struct module *module = code_index_func(index, func).module;
        if (!module || module->file->names)
            break;
        node = key.parent;
    }
    return 0;
}

static uint32_t follow(struct context_sink *sink, uint32_t parent, uint32_t arc) {
    struct stack_sink *s = (struct stack_sink *)sink;
    uint32_t node = same_stack_ancestor(s, s->nodes.items[parent], arc);
    if (!node)
        node = context_tree_child(s->tree, s->nodes.items[parent], arc_by_line(s, arc));
    if (s->nodes.items[s->nodes.count - 1] != node)
        VEC_PUSH(&s->nodes, node);
    return (uint32_t)s->nodes.count - 1;
}

/* Unless it is known by line, a context's self cost is that of the calls that led to it, less that
 * of the calls that it made. */
static void add_call(struct context_sink *sink, uint32_t parent, uint32_t arc, uint32_t context,
                     const int64_t *values) {
    (void)arc;
    struct stack_sink *s = (struct stack_sink *)sink;
    uint32_t node = s->nodes.items[context];
    add_saturating(table_values(&s->tree->nodes, node) + NODE_CALLS, values + ARC_CALLS, 1);
    if (sink->add_self)
        return;
    context_tree_add_self(s->tree, node, values + ARC_INCLUSIVE, 1);
    context_tree_add_self(s->tree, s->nodes.items[parent], values + ARC_INCLUSIVE, -1);
}

static void end_line(struct stack_sink *s) {
    if (s->line.node)
        context_tree_add_line(s->tree, s->line, s->line_costs);
    memset(s->line_costs, 0, s->tree->lines.width * sizeof *s->line_costs);
}

static void add_self(struct context_sink *sink, uint32_t context, uint32_t instruction,
                     const int64_t *costs) {
    struct stack_sink *s = (struct stack_sink *)sink;
    uint32_t *first = id_list_at(&s->h->line_instructions, instruction);
    *first = *first ? *first : first_on_line(s->h, instruction, 0, instruction);
    struct context_line line = {s->nodes.items[context], *first};
    if (line.node != s->line.node || line.instruction != s->line.instruction)
        end_line(s);
    s->line = line;
    add_saturating(s->line_costs, costs, s->tree->lines.width);
}

static void close_sink(struct context_sink *sink) {
    struct stack_sink *s = (struct stack_sink *)sink;
    end_line(s);
    VEC_FREE(&s->nodes);
    context_tree_bound(s->tree, s->h->context_limit);
    free(s);
}

struct context_sink *stacks_open(struct harvester *h, struct context_tree *tree) {
    struct stack_sink *s = xmalloc(sizeof *s);
    bool is_by_line = h->config->contexts == CONTEXTS_OF_ALL;
    *s = (struct stack_sink){
        .sink = {start, follow, add_call, is_by_line ? add_self : NULL, NULL, close_sink},
        .h = h,
        .tree = tree};
    return &s->sink;
}
