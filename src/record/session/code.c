#include "record/session/code.h"

struct code *code_new(void) {
    struct code *c = xcalloc(1, sizeof *c);
    c->references = 1;
    VEC_PUSH(&c->objects, (struct loaded_object){0});
    VEC_PUSH(&c->funcs, (struct loaded_func){0});
    VEC_PUSH(&c->fragments, (struct loaded_fragment){0});
    VEC_PUSH(&c->calls, (struct loaded_arc){0});
    VEC_PUSH(&c->context_counters, (struct context_counter){0});
    VEC_PUSH(&c->counter_weights, (struct counter_weights){0});
    return c;
}

struct code *code_fork(struct code *parent) {
    struct code *c = xcalloc(1, sizeof *c);
    *c = (struct code){.parent = parent,
                       .references = 1,
                       .objects.base = LAYER_END(parent->objects),
                       .funcs.base = LAYER_END(parent->funcs),
                       .fragments.base = LAYER_END(parent->fragments),
                       .calls.base = LAYER_END(parent->calls),
                       .edges.base = LAYER_END(parent->edges),
                       .context_counters.base = LAYER_END(parent->context_counters),
                       .counter_weights.base = LAYER_END(parent->counter_weights),
                       .counter_count = parent->counter_count,
                       .inherited_counters = parent->counter_count};
    parent->references++;
    return c;
}

struct code *code_recycle(struct code *old) {
    struct code *c = code_new();
    for (size_t id = 1; id < LAYER_END(old->objects); id++)
        VEC_PUSH(&c->objects, *code_object(old, id));
    for (size_t id = 1; id < LAYER_END(old->funcs); id++)
        VEC_PUSH(&c->funcs, *code_func(old, id));
    code_release(old);
    return c;
}

void code_release(struct code *c) {
    while (c && --c->references == 0) {
        struct code *parent = c->parent;
        VEC_FREE(&c->objects);
        VEC_FREE(&c->funcs);
        VEC_FREE(&c->fragments);
        VEC_FREE(&c->calls);
        VEC_FREE(&c->edges);
        VEC_FREE(&c->context_counters);
        VEC_FREE(&c->counter_weights);
        VEC_FREE(&c->new_instructions);
        arena_free(&c->arena);
        free(c);
        c = parent;
    }
}

static bool add_func(struct code *c, const struct code_reader *reader,
                     const struct record_func *record) {
    if (record->object >= LAYER_END(c->objects))
        return false;
    struct loaded_object object = *code_object(c, record->object);
    if (!object.module)
        object.module = reader->generated;
    struct func_key key = {.module = object.module, .address = record->address - object.bias};
    struct treatment treatment = modules_treatment(reader->modules, object.module, key.address);
    key.depth = MIN(record->depth, treatment.depths - 1U);
    VEC_PUSH(&c->funcs, (struct loaded_func){object.bias, code_index_add_func(reader->index, key),
                                             record->recursion_id});
    return true;
}

static bool has_point(const struct code *c, uint32_t fragment, uint32_t executed) {
    return fragment < LAYER_END(c->fragments) && executed <= code_fragment(c, fragment)->count;
}

/* Each fragment's derived weights are the last of those that it has for an instruction. */
static void weigh_path(const struct code *c, size_t stride, const struct path_edge *edge,
                       uint32_t *sums) {
    for (;;) {
        const struct loaded_fragment *f = code_fragment(c, edge->fragment);
        for (size_t i = 1; i <= edge->executed; i++)
            for (size_t event = 0; event < DERIVED_EVENTS; event++)
                sums[event] += fragment_weights(f)[i * stride - DERIVED_EVENTS + event];
        if (!f->entry_edge_plus_one)
            return;
        edge = code_edge(c, f->entry_edge_plus_one - 1);
    }
}

static struct counter_weights weigh_counter(const struct code *c, uint64_t events,
                                            const struct path_edge *edge) {
    struct counter_weights weights = {0};
    if (edge->kind != EDGE_COST)
        weigh_path(c, events_count(events & EVENTS_WEIGHED), edge, weights.of);
    for (uint32_t i = 0; edge->kind == EDGE_COST && i < DERIVED_EVENTS; i++)
        weights.of[i] = edge->detail == 1U << (events_count(events & EVENTS_CLOCKED) + i);
    return weights;
}

static struct context_counter describe_counter(const struct code *c, const struct path_edge *edge,
                                               uint32_t width) {
    return (struct context_counter){.counter = edge->counter,
                                    .edge = (uint32_t)LAYER_END(c->edges),
                                    .arc = edge->kind == EDGE_CALL ? code_arc(c, edge->detail)->arc
                                                                   : 0,
                                    .width = (uint8_t)width,
                                    .is_path = edge->kind != EDGE_COST && edge->fragment,
                                    .has_folded = code_fragment(c, edge->fragment)->has_folded};
}

/* The edge has `width` counters, which its `counter` names as a record does. */
static bool add_edge(struct code *c, const struct code_reader *reader, struct path_edge edge,
                     uint32_t width) {
    bool is_by_context = edge.counter & COUNTER_BY_CONTEXT;
    edge.counter &= ~COUNTER_BY_CONTEXT;
    if (edge.counter + (uint64_t)width > (THREAD_FRAMES - THREAD_COUNTERS) / 8)
        return false;
    c->counter_count = MAX(c->counter_count, (size_t)edge.counter + width);
    if (is_by_context)
        VEC_PUSH(&c->context_counters, describe_counter(c, &edge, width));
    if (is_by_context && reader->events & EVENTS_DERIVED)
        VEC_PUSH(&c->counter_weights, weigh_counter(c, reader->events, &edge));
    VEC_PUSH(&c->edges, edge);
    return true;
}

/* The jump that takes a fragment to `target` after `executed` instructions, or 0. */
static uint32_t jump_to(const struct code *c, const struct code_reader *reader, uint32_t fragment,
                        uint32_t executed, uint64_t target) {
    if (!reader->wants_jumps || !executed || !target || code_fragment(c, fragment)->is_stub)
        return 0;
    const struct loaded_fragment *f = code_fragment(c, fragment);
    struct fragment_instruction last = fragment_instructions(f)[executed - 1];
    const struct loaded_func *func = code_func(c, f->func);
    uint32_t from = fragment_instruction(f, executed - 1);
    target -= func->bias;
    if (!(last.traits & TRAIT_JUMP) ||
        target == code_index_instruction_address(reader->index, from) + last.length)
        return 0;
    struct indexed_jump jump = {from, code_index_add_instruction(reader->index, func->key, target),
                                (last.traits & TRAIT_CONDITIONAL) != 0, 0};
    return code_index_add_jump(reader->index, jump);
}

static void find_instructions(struct code *c, const struct code_reader *reader,
                              const struct record_fragment *record, struct loaded_fragment *f) {
    const struct loaded_func *func = code_func(c, record->func);
    uint64_t address = (f->is_stub ? record->charged_to : record->pc) - func->bias;
    VEC_RESERVE(&c->new_instructions, f->count);
    uint32_t *instructions = c->new_instructions.items;
    bool counts_up = true;
    for (size_t i = 0; i < f->count; i++) {
        instructions[i] = code_index_add_instruction(reader->index, func->key, address);
        counts_up &= instructions[i] == instructions[0] + i;
        address += f->is_stub ? 0 : record->instructions[i].length;
    }
    f->first_instruction = instructions[0];
    size_t weights = events_count(reader->events & EVENTS_WEIGHED) * sizeof(uint16_t);
    size_t more = reader->wants_jumps || weights ? sizeof *record->instructions + weights : 0;
    if (counts_up && !more)
        return;
    uint32_t *kept = arena_alloc(&c->arena, f->count, sizeof *kept + more);
    f->instructions = memcpy(kept, instructions, f->count * sizeof *kept);
    memcpy(kept + f->count, record->instructions, f->count * more);
}

static bool join_parent(const struct code *c, const struct code_reader *reader,
                        const struct record_fragment *record, struct loaded_fragment *f) {
    const struct loaded_fragment *parent = code_fragment(c, record->parent), *within = parent;
    unsigned executed = record->parent_executed, ended = fragment_calls_ended(parent, executed);
    if (parent->lead + executed > UINT16_MAX ||
        (record->starts_call && (!executed || ended || parent->folded_calls == MOST_FOLDED_CALLS)))
        return false;
    f->lead = (uint16_t)(parent->lead + executed);
    f->has_folded = parent->has_folded || record->starts_call;
    while (ended--)
        within = code_fragment(c, within->folded_from);
    f->folded_calls = within->folded_calls + (record->starts_call != 0);
    f->folded_arc = within->folded_arc;
    f->folded_from = within->folded_from;
    if (record->starts_call) {
        struct indexed_arc arc = {.site = fragment_instruction(parent, executed - 1),
                                  .callee = code_func(c, record->func)->key};
        f->folded_arc = code_index_add_arc(reader->index, arc);
        f->folded_from = record->parent;
    }
    return true;
}

static void add_child_edge(struct code *c, const struct code_reader *reader,
                           const struct record_fragment *record, struct loaded_fragment *f) {
    uint32_t jump = jump_to(c, reader, record->parent, record->parent_executed,
                            f->is_stub || record->starts_call ? 0 : record->pc);
    VEC_PUSH(&c->edges, (struct path_edge){(uint32_t)LAYER_END(c->fragments), jump, record->parent,
                                           record->parent_executed, EDGE_CHILD});
    f->entry_edge_plus_one = (uint32_t)LAYER_END(c->edges);
}

static bool add_fragment(struct code *c, const struct code_reader *reader,
                         const struct record_fragment *record) {
    size_t count = record->count;
    if (record_fragment_size(record->count, events_count(reader->events & EVENTS_WEIGHED)) >
            record->header.size ||
        !record->func || record->func >= LAYER_END(c->funcs) ||
        !has_point(c, record->parent, record->parent ? record->parent_executed : 0))
        return false;
    struct loaded_fragment f = {
        .func = record->func, .count = record->count, .is_stub = record->charged_to != 0};
    if (count)
        find_instructions(c, reader, record, &f);
    if (record->parent && !join_parent(c, reader, record, &f))
        return false;
    if (record->ends_calls > f.folded_calls)
        return false;
    f.ends_calls = record->ends_calls;
    if (record->parent)
        add_child_edge(c, reader, record, &f);
    VEC_PUSH(&c->fragments, f);
    return true;
}

static bool add_exit(struct code *c, const struct code_reader *reader,
                     const struct record_exit *record) {
    if (!has_point(c, record->fragment, record->executed))
        return false;
    uint32_t jump = jump_to(c, reader, record->fragment, record->executed, record->target);
    return add_edge(
        c, reader,
        (struct path_edge){record->counter, jump, record->fragment, record->executed, EDGE_EXIT},
        1);
}

uint32_t code_add_arc(const struct code *c, struct code_index *index, uint32_t caller,
                      uint64_t site, uint32_t callee) {
    const struct loaded_func *func = code_func(c, caller);
    struct indexed_arc arc = {.callee = code_func(c, callee)->key};
    if (caller)
        arc.site = code_index_add_instruction(index, func->key, site - func->bias);
    return code_index_add_arc(index, arc);
}

static bool add_arc(struct code *c, const struct code_reader *reader,
                    const struct record_arc *record) {
    uint32_t executed = record->fragment ? record->executed : 0;
    if (!has_point(c, record->fragment, executed) || !record->callee ||
        MAX(record->caller, record->callee) >= LAYER_END(c->funcs))
        return false;
    uint32_t arc = code_add_arc(c, reader->index, record->caller, record->site, record->callee);
    struct path_edge edge = {record->counter, (uint32_t)LAYER_END(c->calls), record->fragment,
                             executed, EDGE_CALL};
    VEC_PUSH(&c->calls,
             (struct loaded_arc){arc, record->counter & ~COUNTER_BY_CONTEXT, record->landing});
    return add_edge(c, reader, edge, ARC_COUNTER_EVENTS + events_count(reader->events));
}

static bool add_cost(struct code *c, const struct code_reader *reader,
                     const struct record_cost *record) {
    struct path_edge edge = {record->counter, record->columns, record->fragment, record->index,
                             EDGE_COST};
    if (!record->columns || (uint64_t)record->columns >> events_count(reader->events) ||
        record->index >= UINT16_MAX || !has_point(c, record->fragment, record->index + 1))
        return false;
    if (record->columns & 1U << EVENT_IR) {
        uint32_t id = fragment_instruction(code_fragment(c, record->fragment), record->index);
        table_intern(&reader->index->repeating, &id);
    }
    return add_edge(c, reader, edge, events_count(record->columns));
}

bool code_add_record(struct code *c, const struct code_reader *reader,
                     const struct record *record) {
    switch (record->type) {
    case RECORD_FUNC:
        return add_func(c, reader, (const void *)record);
    case RECORD_FRAGMENT:
        return add_fragment(c, reader, (const void *)record);
    case RECORD_EXIT:
        return add_exit(c, reader, (const void *)record);
    case RECORD_ARC:
        return add_arc(c, reader, (const void *)record);
    default:
        return add_cost(c, reader, (const void *)record);
    }
}
