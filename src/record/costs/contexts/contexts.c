#include "record/costs/contexts/contexts.h"

struct entry_pass {
    const struct harvester *h;
    const struct snapshot *s;
    const struct code *code;
    struct context_sink *sink;
    size_t columns;
};

/* The folded calls that are open at a place on a path, over the context that counts the path. */
struct folded_stack {
    unsigned depth;
    struct folded_call {
        uint32_t context, arc;
        int64_t values[ARC_INCLUSIVE + EVENT_KINDS];
    } calls[1 + MOST_FOLDED_CALLS];
};

/* Opens those that the fragment runs in. Recursion leads back only from the outermost: the engine
 * folds no other call where it could. */
static void open_folded_calls(const struct entry_pass *pass, struct folded_stack *stack,
                              const struct loaded_fragment *f) {
    if (f->folded_calls <= stack->depth)
        return;
    open_folded_calls(pass, stack, code_fragment(pass->code, f->folded_from));
    const struct snapshot *s = pass->s;
    uint32_t parent = stack->calls[stack->depth].context, ancestor = 0;
    if (!stack->depth)
        ancestor = context_of_recursion(s->entries.items, s->contexts.items[parent],
                                        code_func(pass->code, f->func)->recursion_id);
    struct folded_call *call = &stack->calls[++stack->depth];
    call->arc = f->folded_arc;
    call->context = ancestor ? snapshot_entry(s, ancestor)->context
                             : pass->sink->add_context(pass->sink, parent, call->arc);
    memset(call->values, 0, (ARC_INCLUSIVE + pass->columns) * sizeof *call->values);
}

static void close_folded_call(const struct entry_pass *pass, struct folded_stack *stack) {
    struct folded_call *call = &stack->calls[stack->depth--], *outer = call - 1;
    pass->sink->add_call(pass->sink, outer->context, call->arc, call->context, call->values);
    if (stack->depth)
        add_saturating(outer->values + ARC_INCLUSIVE, call->values + ARC_INCLUSIVE, pass->columns);
}

static void take_instructions(const struct entry_pass *pass, uint32_t context,
                              const struct loaded_fragment *f, const struct path_edge *edge,
                              int64_t runs) {
    struct context_sink *sink = pass->sink;
    sink->add_runs(sink, context, f, edge->executed, runs);
    if (sink->add_jump && edge->kind != EDGE_CALL && edge->detail)
        sink->add_jump(sink, context, edge->detail, runs);
}

/* Goes back from the path's end to its root. A folded call that the path leaves unfinished is not
 * counted here: it gets a frame, and that counts it. */
static void take_path(const struct entry_pass *pass, const struct listed_entry *entry,
                      const struct path_edge *edge, int64_t runs) {
    struct context_sink *sink = pass->sink;
    struct folded_stack stack;
    stack.depth = 0;
    stack.calls[0].context = entry->parent;
    for (;;) {
        const struct loaded_fragment *f = code_fragment(pass->code, edge->fragment);
        if (f->folded_calls < stack.depth)
            close_folded_call(pass, &stack);
        open_folded_calls(pass, &stack, f);
        struct folded_call *call = &stack.calls[stack.depth];
        if (sink->add_runs)
            take_instructions(pass, call->context, f, edge, runs);
        if (stack.depth)
            harvest_weigh(pass->h, f, 0, edge->executed, runs, call->values + ARC_INCLUSIVE);
        for (unsigned ended = fragment_calls_ended(f, edge->executed); ended--; call--)
            call->values[ARC_CALLS] = runs;
        if (!f->entry_edge_plus_one || !(f->has_folded || sink->add_runs))
            return;
        edge = code_edge(pass->code, f->entry_edge_plus_one - 1);
    }
}

static void take_costs(const struct entry_pass *pass, const struct listed_entry *entry,
                       const struct path_edge *edge, const int64_t *values) {
    const struct loaded_fragment *f = code_fragment(pass->code, edge->fragment);
    struct folded_stack stack;
    stack.depth = 0;
    stack.calls[0].context = entry->parent;
    open_folded_calls(pass, &stack, f);
    struct folded_call *call = &stack.calls[stack.depth];
    int64_t *costs = memset(call->values + ARC_INCLUSIVE, 0, pass->columns * sizeof *costs);
    harvest_spread(edge->detail, values, costs);
    if (pass->sink->add_self)
        pass->sink->add_self(pass->sink, call->context, fragment_instruction(f, edge->executed),
                             costs);
    while (stack.depth)
        close_folded_call(pass, &stack);
}

/* False if nothing has changed. */
static bool take_values(const int64_t *now, int64_t *seen, size_t count, int64_t *values) {
    int64_t any = 0;
    for (size_t i = 0; i < count; i++) {
        any |= values[i] = (int64_t)((uint64_t)now[i] - (uint64_t)(seen ? seen[i] : 0));
        if (seen)
            seen[i] = now[i];
    }
    return any;
}

static void add_contexts(const struct entry_pass *pass) {
    const struct snapshot *s = pass->s;
    const uint32_t *next = s->contexts.items + 1, *end = s->contexts.items + s->contexts.count;
    for (const struct listed_entry *entry = s->listed.items; next < end; entry++) {
        if (entry->id == *next) {
            pass->sink->add_context(pass->sink, entry->parent, entry->arc);
            next++;
        }
    }
}

static void take_entries(const struct entry_pass *pass, int64_t *seen, uint32_t owed,
                         uint32_t held) {
    struct context_sink *sink = pass->sink;
    const struct snapshot *s = pass->s;
    for (size_t i = 0; i < s->listed.count; i++) {
        const struct listed_entry *entry = &s->listed.items[i];
        uint32_t id = entry->id;
        int64_t values[ARC_INCLUSIVE + EVENT_KINDS];
        if (!take_values(s->entries.items + id, seen ? seen + id : NULL, entry->width, values) &&
            id != owed)
            continue;
        int64_t runs = values[0];
        if (entry->arc) {
            values[ARC_CALLS] += (id == owed) - (id == held);
            sink->add_call(sink, entry->parent, entry->arc, snapshot_entry(s, id)->context, values);
        }
        if (!entry->has_folded && !sink->add_self)
            continue;
        uint32_t ordinal = snapshot_entry(s, id)->key.ordinal;
        if (sink->add_path && entry->is_path && !entry->has_folded) {
            sink->add_path(sink, entry->parent, pass->code, ordinal, runs);
            continue;
        }
        const struct path_edge *edge =
            code_edge(pass->code, code_context_counter(pass->code, ordinal)->edge);
        if (edge->kind == EDGE_COST)
            take_costs(pass, entry, edge, values);
        else if (runs && edge->fragment)
            take_path(pass, entry, edge, runs);
    }
}

void contexts_harvest(struct harvester *h, const struct snapshot *s, const struct code *code,
                      struct counters_seen *seen, uint32_t held_entry, struct cost_tables *into) {
    if (!s->listed.count)
        return;
    struct entry_pass pass = {h, s, code, NULL, events_count(h->config->events)};
    pass.sink = harvest_renames(h) ? renaming_open(h, into)
                                   : stacks_open(h, &into->contexts, s->contexts.count);
    add_contexts(&pass);
    take_entries(&pass, seen ? count_list_extend(&seen->entries, s->entries.count) : NULL,
                 seen ? seen->held_entry : 0, held_entry);
    pass.sink->close(pass.sink);
    if (seen)
        seen->held_entry = held_entry;
}
