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
    struct context_draft *draft; /* its nodes have the contexts' numbers */
    struct context_tree *tree;
    bool knows_lines;
    VEC(bool) has_lines; /* by node, if any are kept by line */
    /* A table has each path in many contexts, so its lines are worked out once. They follow their
     * number here, each as its instruction and then the costs of one run. */
    count_list paths;
    id_list path_starts; /* by ordinal: the place in `paths`, plus 1; or 0 */
};

static inline uint32_t *id_list_at(id_list *list, uint32_t id) {
    if (id >= list->count) {
        VEC_RESERVE(list, (size_t)id + 1);
        memset(list->items + list->count, 0, (list->capacity - list->count) * sizeof *list->items);
        list->count = list->capacity;
    }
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

static uint32_t add_context(struct context_sink *sink, uint32_t parent, uint32_t arc) {
    struct stack_sink *s = (struct stack_sink *)sink;
    if (sink->add_self)
        VEC_PUSH(&s->has_lines,
                 !code_index_is_one_line(s->h->index, code_index_arc(s->h->index, arc).callee));
    return context_draft_add_node(s->draft, parent, arc_by_line(s, arc));
}

/* A context's self cost is that of the calls that led to it, less that of the calls that it made.
 */
static void add_call(struct context_sink *sink, uint32_t parent, uint32_t arc, uint32_t node,
                     const int64_t *values) {
    (void)arc;
    struct table *nodes = &((struct stack_sink *)sink)->draft->nodes;
    add_saturating(table_values(nodes, node) + NODE_CALLS, values + ARC_CALLS, 1);
    context_add_self(nodes, node, values + ARC_INCLUSIVE, 1);
    context_add_self(nodes, parent, values + ARC_INCLUSIVE, -1);
}

/* The instruction that stands for its line. */
static inline uint32_t line_of(struct harvester *h, uint32_t instruction) {
    uint32_t *first = id_list_at(&h->line_instructions, instruction);
    return *first ? *first : (*first = first_on_line(h, instruction, 0, instruction));
}

static void add_self(struct context_sink *sink, uint32_t node, uint32_t instruction,
                     const int64_t *costs) {
    struct stack_sink *s = (struct stack_sink *)sink;
    if (!s->has_lines.items[node])
        return;
    int64_t *sums =
        context_draft_line(s->draft, (struct context_line){node, line_of(s->h, instruction)});
    add_saturating(sums, costs, s->draft->lines.width);
}

/* Where the line of the instruction at `first` ends, before `executed`. */
static size_t end_of_line(struct harvester *h, const struct loaded_fragment *f, size_t first,
                          size_t executed) {
    uint32_t line = line_of(h, fragment_instruction(f, first));
    while (++first < executed && line_of(h, fragment_instruction(f, first)) == line)
        continue;
    return first;
}

static void add_runs(struct context_sink *sink, uint32_t node, const struct loaded_fragment *f,
                     size_t executed, int64_t runs) {
    struct stack_sink *s = (struct stack_sink *)sink;
    for (size_t first = 0, end; s->has_lines.items[node] && first < executed; first = end) {
        struct context_line line = {node, line_of(s->h, fragment_instruction(f, first))};
        end = end_of_line(s->h, f, first, executed);
        harvest_weigh(s->h, f, first, end, runs, context_draft_line(s->draft, line));
    }
}

/* The costs of a line in the last of the paths, which begins at `start`. */
static int64_t *path_line(struct stack_sink *s, size_t start, uint32_t line) {
    size_t stride = 1 + s->draft->lines.width, at = start + 1;
    while (at < s->paths.count && s->paths.items[at] != line)
        at += stride;
    if (at == s->paths.count) {
        count_list_extend(&s->paths, at + stride)[at] = line;
        s->paths.items[start]++;
    }
    return s->paths.items + at + 1;
}

static size_t describe_path(struct stack_sink *s, const struct code *code, uint32_t ordinal) {
    size_t start = s->paths.count;
    VEC_PUSH(&s->paths, 0);
    for (uint32_t next = code_context_counter(code, ordinal)->edge + 1; next;) {
        const struct path_edge *edge = code_edge(code, next - 1);
        const struct loaded_fragment *f = code_fragment(code, edge->fragment);
        for (size_t first = 0, end; first < edge->executed; first = end) {
            end = end_of_line(s->h, f, first, edge->executed);
            harvest_weigh(s->h, f, first, end, 1,
                          path_line(s, start, line_of(s->h, fragment_instruction(f, first))));
        }
        next = f->entry_edge_plus_one;
    }
    return start;
}

static void add_path(struct context_sink *sink, uint32_t node, const struct code *code,
                     uint32_t ordinal, int64_t runs) {
    struct stack_sink *s = (struct stack_sink *)sink;
    if (!s->has_lines.items[node])
        return;
    uint32_t *known = id_list_at(&s->path_starts, ordinal);
    *known = *known ? *known : (uint32_t)describe_path(s, code, ordinal) + 1;
    const int64_t *next = s->paths.items + *known;
    for (int64_t lines = next[-1]; lines--;) {
        int64_t *sums =
            context_draft_line(s->draft, (struct context_line){node, (uint32_t)*next++});
        for (size_t column = 0; column < s->draft->lines.width; column++)
            sums[column] = (int64_t)((uint64_t)sums[column] + (uint64_t)runs * (uint64_t)*next++);
    }
}

static void close_sink(struct context_sink *sink) {
    struct stack_sink *s = (struct stack_sink *)sink;
    VEC_FREE(&s->has_lines);
    VEC_FREE(&s->paths);
    VEC_FREE(&s->path_starts);
    context_tree_take_draft(s->tree, s->draft);
    context_tree_bound(s->tree, s->h->context_limit);
    free(s);
}

/* Once lines are known, a small tree is made again with them. One twin would make publishing look
 * up every context of the large tree that it may become. */
static void join_twins(struct stack_sink *s) {
    struct table *nodes = &s->tree->nodes;
    context_draft_start(s->draft, s->tree->lines.width);
    for (uint32_t node = 1; node < nodes->count; node++) {
        struct context_key key = context_tree_key(s->tree, node);
        context_draft_add_node(s->draft, key.parent, arc_by_line(s, key.arc));
        memcpy(table_values(&s->draft->nodes, node), table_values(nodes, node),
               nodes->width * sizeof(int64_t));
    }
    context_tree_free(s->tree);
    context_tree_take_draft(s->tree, s->draft);
}

static const struct context_sink by_call = {add_context, add_call, .close = close_sink},
                                 by_line = {add_context, add_call, add_self,
                                            add_runs,    add_path, .close = close_sink};

struct context_sink *stacks_open(struct harvester *h, struct context_tree *tree, size_t count) {
    struct stack_sink *s = xmalloc(sizeof *s);
    bool is_by_line = h->config->contexts == CONTEXTS_OF_ALL;
    *s = (struct stack_sink){.sink = is_by_line ? by_line : by_call,
                             .h = h,
                             .draft = &h->draft,
                             .tree = tree,
                             .knows_lines =
                                 is_by_line || tree->nodes.count + count > CONTEXTS_WORTH_LINES};
    tree->has_line_twins |= !s->knows_lines;
    if (s->knows_lines)
        symbolizer_settle(h->symbolizer);
    if (s->knows_lines && tree->has_line_twins &&
        tree->nodes.count <= 2 * (size_t)CONTEXTS_WORTH_LINES)
        join_twins(s);
    context_draft_start(s->draft, tree->lines.width);
    VEC_PUSH(&s->has_lines, false);
    return &s->sink;
}
