/* Callgrind's --separate-callers and --fn-skip: where a function's name, or who pays for it,
 * depends on its callers. */
#include "record/costs/contexts/contexts.h"

#include "base/buffer.h"

struct renamed_context {
    uint32_t func;   /* renamed after its callers; 0 for the root */
    uint32_t caller; /* the node of the nearest caller that is not skipped */
    uint32_t payer;  /* of a skipped function: the instruction, in that caller, that pays for it */
};

struct renaming_sink {
    struct context_sink sink;
    struct harvester *h;
    VEC(struct renamed_context) nodes;
    struct buffer name;
};

/* The same instruction as part of the context's func, or the one that pays for it. */
static uint32_t instruction_in(const struct renaming_sink *s, uint32_t node, uint32_t instruction) {
    const struct renamed_context *context = &s->nodes.items[node];
    struct code_index *index = s->h->index;
    if (context->payer)
        return context->payer;
    if (!instruction || !context->func ||
        context->func == code_index_instruction_func(index, instruction))
        return instruction;
    return code_index_add_instruction(index, context->func,
                                      code_index_instruction_address(index, instruction));
}

static uint32_t rename_func(struct renaming_sink *s, uint32_t func, uint32_t caller,
                            unsigned count) {
    struct profile *p = symbolizer_settle(s->h->symbolizer);
    s->name.count = 0;
    for (; caller && count--; caller = s->nodes.items[caller].caller) {
        func_id named = symbolizer_func(s->h->symbolizer, s->nodes.items[caller].func);
        buffer_printf(&s->name, "'%s", profile_text(p, profile_func(p, named)->name));
    }
    struct func_key key = code_index_func(s->h->index, func);
    key.callers = profile_string(p, buffer_text(&s->name));
    return code_index_add_func(s->h->index, key);
}

static struct renamed_context describe(struct renaming_sink *s, uint32_t parent, uint32_t arc_id) {
    struct indexed_arc arc = code_index_arc(s->h->index, arc_id);
    struct renamed_context context = {.func = arc.callee}, above = s->nodes.items[parent];
    if (!parent)
        return context;
    struct func_key callee = code_index_func(s->h->index, arc.callee);
    struct treatment treatment = modules_treatment(s->h->modules, callee.module, callee.address);
    context.caller = above.payer ? above.caller : parent;
    /* As in Callgrind, a function that calls itself is not among its own callers. */
    struct func_key caller = code_index_func(s->h->index, s->nodes.items[context.caller].func);
    if (!treatment.is_skipped && caller.module == callee.module && caller.address == callee.address)
        context.caller = s->nodes.items[context.caller].caller;
    if (treatment.is_skipped)
        context.payer = instruction_in(s, parent, arc.site);
    else if (treatment.callers)
        context.func = rename_func(s, arc.callee, context.caller, treatment.callers);
    return context;
}

static uint32_t add_context(struct context_sink *sink, uint32_t parent, uint32_t arc) {
    struct renaming_sink *s = (struct renaming_sink *)sink;
    struct renamed_context context = describe(s, parent, arc);
    VEC_PUSH(&s->nodes, context);
    return (uint32_t)s->nodes.count - 1;
}

static void add_call(struct context_sink *sink, uint32_t parent, uint32_t arc_id, uint32_t node,
                     const int64_t *values) {
    struct renaming_sink *s = (struct renaming_sink *)sink;
    if (s->nodes.items[node].payer)
        return;
    struct indexed_arc arc = code_index_arc(s->h->index, arc_id);
    arc.site = instruction_in(s, parent, arc.site);
    arc.callee = s->nodes.items[node].func;
    row_index_add(&s->h->rows, TABLE_ARCS, code_index_add_arc(s->h->index, arc), values);
}

static void add_self(struct context_sink *sink, uint32_t node, uint32_t instruction,
                     const int64_t *costs) {
    struct renaming_sink *s = (struct renaming_sink *)sink;
    row_index_add(&s->h->rows, TABLE_SELF, instruction_in(s, node, instruction), costs);
}

static void add_runs(struct context_sink *sink, uint32_t node, const struct loaded_fragment *f,
                     size_t executed, int64_t runs) {
    for (size_t i = executed; i--;) {
        int64_t costs[EVENT_KINDS] = {0};
        harvest_weigh(((struct renaming_sink *)sink)->h, f, i, i + 1, runs, costs);
        add_self(sink, node, fragment_instruction(f, i), costs);
    }
}

static void add_jump(struct context_sink *sink, uint32_t node, uint32_t jump_id, int64_t runs) {
    struct renaming_sink *s = (struct renaming_sink *)sink;
    if (s->nodes.items[node].payer)
        return;
    struct indexed_jump jump = code_index_jump(s->h->index, jump_id);
    jump.from = instruction_in(s, node, jump.from);
    jump.to = instruction_in(s, node, jump.to);
    row_index_add(&s->h->rows, TABLE_JUMPS, code_index_add_jump(s->h->index, jump), &runs);
}

static void close_sink(struct context_sink *sink) {
    struct renaming_sink *s = (struct renaming_sink *)sink;
    row_index_close(&s->h->rows);
    VEC_FREE(&s->nodes);
    buffer_free(&s->name);
    free(s);
}

struct context_sink *renaming_open(struct harvester *h, struct cost_tables *into) {
    struct renaming_sink *s = xmalloc(sizeof *s);
    *s = (struct renaming_sink){
        .sink = {add_context, add_call, add_self, add_runs, NULL, add_jump, close_sink}, .h = h};
    VEC_PUSH(&s->nodes, (struct renamed_context){0});
    row_index_open(&h->rows, into);
    return &s->sink;
}
