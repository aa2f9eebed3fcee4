#include "record/costs/derived.h"

/* These wrap, since a count that the program has written over may be anything. */
static void add_times(int64_t *sums, const uint32_t *weights, int64_t times) {
    for (size_t i = 0; i < DERIVED_EVENTS; i++)
        sums[i] = (int64_t)((uint64_t)sums[i] + (uint64_t)times * weights[i]);
}

static void add_costs(int64_t *sums, const int64_t *costs) {
    for (size_t i = 0; i < DERIVED_EVENTS; i++)
        sums[i] = (int64_t)((uint64_t)sums[i] + (uint64_t)costs[i]);
}

void derive_call_costs(struct snapshot *s, const struct snapshot_source *from, int64_t *counters) {
    if (!(from->config->events & EVENTS_DERIVED))
        return;
    size_t first = ARC_COUNTER_EVENTS + events_count(from->config->events & EVENTS_CLOCKED);
    int64_t *entries = s->entries.items;
    VEC(uint32_t) contexts = {0};
    for (uint32_t id = snapshot_first_entry(s); id < s->entries.count;
         id = snapshot_next_entry(s, id)) {
        const struct context_entry *entry = snapshot_entry(s, id);
        if (entry->context == id)
            VEC_PUSH(&contexts, id);
        if (entry->parent != ROOT_ENTRY)
            add_times(entries + entry->parent + first,
                      code_context_counter(from->code, entry->key.ordinal)->weights, entries[id]);
    }
    for (size_t i = contexts.count; i--;) { /* a parent comes before its children */
        const struct context_entry *entry = snapshot_entry(s, contexts.items[i]);
        const int64_t *costs = entries + contexts.items[i] + first;
        add_costs(counters + code_context_counter(from->code, entry->key.ordinal)->counter + first,
                  costs);
        if (entry->parent != ROOT_ENTRY)
            add_costs(entries + entry->parent + first, costs);
    }
    VEC_FREE(&contexts);
}
