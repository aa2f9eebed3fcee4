#include "record/costs/contexts/contexts.h"

struct entry_pass {
    const struct harvester *h;
    const struct snapshot *s;
    const struct code *code;
    struct context_sink *sink;
    size_t columns;
};

/* The context in which a fragment ran, on a path that `entry` counts. */
static uint32_t context_of(const struct entry_pass *pass, const struct listed_entry *entry,
                           const struct loaded_fragment *f) {
    if (!f->folded_arc)
        return entry->parent;
    const struct snapshot *s = pass->s;
    uint32_t ancestor = context_of_recursion(s->entries.items, s->contexts.items[entry->parent],
                                             code_func(pass->code, f->func)->recursion_id);
    return ancestor ? snapshot_entry(s, ancestor)->context
                    : pass->sink->add_context(pass->sink, entry->parent, f->folded_arc);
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
    int64_t folded[ARC_INCLUSIVE + EVENT_KINDS];
    size_t folded_size = (ARC_INCLUSIVE + pass->columns) * sizeof *folded;
    const struct loaded_fragment *f = code_fragment(pass->code, edge->fragment);
    if (f->folded_arc)
        memset(folded, 0, folded_size);
    for (uint32_t context = context_of(pass, entry, f);;) {
        if (sink->add_runs)
            take_instructions(pass, context, f, edge, runs);
        if (f->folded_arc)
            harvest_weigh(pass->h, f, 0, edge->executed, runs, folded + ARC_INCLUSIVE);
        if (!f->entry_edge_plus_one || !(f->has_folded || sink->add_runs))
            return;
        edge = code_edge(pass->code, f->entry_edge_plus_one - 1);
        const struct loaded_fragment *before = code_fragment(pass->code, edge->fragment);
        if (f->folded_arc && !before->folded_arc) {
            sink->add_call(sink, entry->parent, f->folded_arc, context, folded);
            context = entry->parent;
        } else if (!f->folded_arc && before->folded_arc) {
            memset(folded, 0, folded_size);
            folded[ARC_CALLS] = runs;
            context = context_of(pass, entry, before);
        }
        f = before;
    }
}

static void take_costs(const struct entry_pass *pass, const struct listed_entry *entry,
                       const struct path_edge *edge, const int64_t *values) {
    struct context_sink *sink = pass->sink;
    const struct loaded_fragment *f = code_fragment(pass->code, edge->fragment);
    uint32_t context = context_of(pass, entry, f);
    int64_t folded[ARC_INCLUSIVE + EVENT_KINDS] = {0};
    harvest_spread(edge->detail, values, folded + ARC_INCLUSIVE);
    if (sink->add_self)
        sink->add_self(sink, context, fragment_instruction(f, edge->executed),
                       folded + ARC_INCLUSIVE);
    if (f->folded_arc)
        sink->add_call(sink, entry->parent, f->folded_arc, context, folded);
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
        const struct path_edge *edge = code_edge(
            pass->code, code_context_counter(pass->code, snapshot_entry(s, id)->key.ordinal)->edge);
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
