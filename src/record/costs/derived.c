#include "record/costs/derived.h"

/* Sums wrap here, since a count that the program has written over may be anything. */
static void add_times(int64_t *sum, uint64_t cost, int64_t times) {
    *sum = (int64_t)((uint64_t)*sum + (uint64_t)times * cost);
}

/* The costs in an arc's entry, from the first of `events` on. */
static int64_t *costs_in(const struct snapshot *s, uint32_t id, uint64_t on, uint64_t events) {
    return s->entries.items + id + ARC_COUNTER_EVENTS + event_column(on, __builtin_ctzl(events));
}

static void weigh_paths(struct snapshot *s, const struct snapshot_source *from) {
    for (size_t i = 0; i < s->listed.count; i++) {
        const struct listed_entry *entry = &s->listed.items[i];
        if (!entry->parent)
            continue;
        const struct counter_weights *weights =
            code_counter_weights(from->code, snapshot_entry(s, entry->id)->key.ordinal);
        int64_t *costs =
            costs_in(s, s->contexts.items[entry->parent], from->config->events, EVENTS_DERIVED);
        for (size_t event = 0; event < DERIVED_EVENTS; event++)
            add_times(&costs[event], weights->of[event], s->entries.items[entry->id]);
    }
}

/* `events` have adjacent columns. A context comes before the calls that it makes. */
static void pass_to_callers(struct snapshot *s, uint64_t on, uint64_t events) {
    size_t count = events_count(on & events);
    for (size_t i = count ? s->listed.count : 0; i--;) {
        const struct listed_entry *entry = &s->listed.items[i];
        if (!entry->arc || !entry->parent)
            continue;
        const int64_t *costs = costs_in(s, entry->id, on, events);
        int64_t *sums = costs_in(s, s->contexts.items[entry->parent], on, events);
        for (size_t event = 0; event < count; event++)
            add_times(&sums[event], 1, costs[event]);
    }
}

void derive_call_costs(struct snapshot *s, const struct snapshot_source *from) {
    uint64_t on = from->config->events;
    if (on & EVENTS_DERIVED)
        weigh_paths(s, from);
    pass_to_callers(s, on, EVENTS_DERIVED);
    pass_to_callers(s, on, EVENTS_OF_LINES);
}
