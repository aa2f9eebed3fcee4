#include "record/costs/contexts/contexts.h"

struct entry_pass {
    const struct harvester *h;
    const struct code *code;
    struct context_sink *sink;
    size_t columns;
};

static void take_folded_call(const struct entry_pass *pass, uint32_t parent, uint32_t arc,
                             int64_t *values) {
    struct context_sink *sink = pass->sink;
    sink->add_call(sink, parent, arc, sink->follow(sink, parent, arc), values);
    memset(values, 0, (ARC_INCLUSIVE + pass->columns) * sizeof *values);
}

static uint32_t node_of_fragment(const struct entry_pass *pass, uint32_t parent,
                                 const struct loaded_fragment *f) {
    return f->folded_arc ? pass->sink->follow(pass->sink, parent, f->folded_arc) : parent;
}

static void take_instructions(const struct entry_pass *pass, uint32_t parent,
                              const struct path_edge *edge, int64_t runs) {
    const struct loaded_fragment *f = code_fragment(pass->code, edge->fragment);
    struct context_sink *sink = pass->sink;
    uint32_t node = node_of_fragment(pass, parent, f);
    for (size_t i = edge->executed; i--;) {
        int64_t costs[EVENT_KINDS];
        memset(costs, 0, pass->columns * sizeof *costs);
        harvest_weigh(pass->h, f, i, i + 1, runs, costs);
        sink->add_self(sink, node, fragment_instruction(f, i), costs);
    }
    if (sink->add_jump && edge->kind != EDGE_CALL && edge->detail)
        sink->add_jump(sink, node, edge->detail, runs);
}

/* Goes back from the path's end to its root. A folded call that the path leaves unfinished is not
 * counted here: it gets a frame, and that counts it. */
static void take_path(const struct entry_pass *pass, uint32_t parent, const struct path_edge *edge,
                      int64_t runs) {
    int64_t folded[ARC_INCLUSIVE + EVENT_KINDS] = {0};
    for (const struct loaded_fragment *f = code_fragment(pass->code, edge->fragment);;) {
        if (pass->sink->add_self)
            take_instructions(pass, parent, edge, runs);
        if (f->folded_arc)
            harvest_weigh(pass->h, f, 0, edge->executed, runs, folded + ARC_INCLUSIVE);
        if (!f->entry_edge_plus_one || !(f->has_folded || pass->sink->add_self))
            return;
        edge = code_edge(pass->code, f->entry_edge_plus_one - 1);
        const struct loaded_fragment *before = code_fragment(pass->code, edge->fragment);
        if (f->folded_arc && !before->folded_arc)
            take_folded_call(pass, parent, f->folded_arc, folded);
        else if (!f->folded_arc && before->folded_arc)
            folded[ARC_CALLS] = runs;
        f = before;
    }
}

static void take_costs(const struct entry_pass *pass, uint32_t parent, const struct path_edge *edge,
                       const int64_t *values) {
    const struct loaded_fragment *f = code_fragment(pass->code, edge->fragment);
    int64_t folded[ARC_INCLUSIVE + EVENT_KINDS] = {0};
    harvest_spread(edge->detail, values, folded + ARC_INCLUSIVE);
    if (pass->sink->add_self)
        pass->sink->add_self(pass->sink, node_of_fragment(pass, parent, f),
                             fragment_instruction(f, edge->executed), folded + ARC_INCLUSIVE);
    if (f->folded_arc)
        take_folded_call(pass, parent, f->folded_arc, folded);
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

/* In the snapshot's copy, each entry's `parent` and `context` become numbers of contexts. */
static void number_contexts(const struct entry_pass *pass, struct snapshot *s) {
    VEC(struct context_key) contexts = {0};
    VEC_PUSH(&contexts, (struct context_key){0});
    snapshot_entry(s, ROOT_ENTRY)->context = 0;
    for (uint32_t id = snapshot_first_entry(s); id < s->entries.count;
         id = snapshot_next_entry(s, id)) {
        struct context_entry *entry = snapshot_entry(s, id);
        entry->parent = snapshot_entry(s, entry->parent)->context;
        if (entry->context == id) {
            entry->context = (uint32_t)contexts.count;
            VEC_PUSH(&contexts,
                     (struct context_key){
                         entry->parent, code_context_counter(pass->code, entry->key.ordinal)->arc});
        } else if (entry->context) {
            entry->context = snapshot_entry(s, entry->context)->context;
        }
    }
    pass->sink->start(pass->sink, contexts.items, contexts.count);
    VEC_FREE(&contexts);
}

static void take_entries(const struct entry_pass *pass, const struct snapshot *s, int64_t *seen,
                         uint32_t owed, uint32_t held) {
    struct context_sink *sink = pass->sink;
    for (uint32_t id = snapshot_first_entry(s); id < s->entries.count;
         id = snapshot_next_entry(s, id)) {
        const struct context_entry *entry = snapshot_entry(s, id);
        const struct context_counter *counter =
            code_context_counter(pass->code, entry->key.ordinal);
        uint32_t parent = entry->parent;
        int64_t values[ARC_INCLUSIVE + EVENT_KINDS];
        if (!take_values(s->entries.items + id, seen ? seen + id : NULL, entry->width, values) &&
            id != owed)
            continue;
        int64_t runs = values[0];
        if (counter->arc) {
            values[ARC_CALLS] += (id == owed) - (id == held);
            sink->add_call(sink, parent, counter->arc, entry->context, values);
        }
        if (!counter->has_folded && !sink->add_self)
            continue;
        const struct path_edge *edge = code_edge(pass->code, counter->edge);
        if (edge->kind == EDGE_COST)
            take_costs(pass, parent, edge, values);
        else if (runs && edge->fragment)
            take_path(pass, parent, edge, runs);
    }
}

void contexts_harvest(struct harvester *h, struct snapshot *s, const struct code *code,
                      struct counters_seen *seen, uint32_t held_entry, struct cost_tables *into) {
    if (s->entries.count <= snapshot_first_entry(s))
        return;
    struct entry_pass pass = {h, code, NULL, events_count(h->config->events)};
    pass.sink = harvest_renames(h) ? renaming_open(h, into) : stacks_open(h, &into->contexts);
    number_contexts(&pass, s);
    take_entries(&pass, s, seen ? count_list_extend(&seen->entries, s->entries.count) : NULL,
                 seen ? seen->held_entry : 0, held_entry);
    pass.sink->close(pass.sink);
    if (seen)
        seen->held_entry = held_entry;
}
