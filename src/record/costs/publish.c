/* Making a profile from cost tables. */
#include "record/session/recorder.h"

#include "base/text.h"
#include "record/costs/balance.h"

static void add_events(struct profile *p, const struct recording *recording) {
    static const char *const heap_events[HEAP_EVENTS] = {
        "allocs", "alloc_bytes", "temporary_allocs", "peak_bytes", "leaked_bytes"};
    const struct engine_config *config = &recording->engine;
    for (int event = 0; event < EVENT_KINDS; event++) {
        if (!(config->events >> event & 1))
            continue;
        struct event *added = &p->events[profile_add_event(p, event_name(event))];
        if (EVENTS_SAMPLED >> event & 1) {
            added->self = added->inclusive = ACCURACY_SAMPLED;
            added->period = config->sample_period_ns;
        }
    }
    for (size_t event = 0; recording->shows_heap && event < HEAP_EVENTS; event++)
        profile_add_event(p, heap_events[event]);
}

static bool folds_depths(const struct recording *recording) {
    const struct rules *rules = &recording->rules;
    bool folds = recording->engine.skips_direct_recursion || rules->usual.depths < 2 ||
                 rules_need_contexts(rules);
    for (size_t i = 0; i < rules->list.count; i++)
        folds |= rules->list.items[i].kind == RULE_DEPTHS && rules->list.items[i].value < 2;
    return folds;
}

struct profile *recorder_open_profile(struct recorder *r) {
    struct profile *p = symbolizer_settle(r->symbolizer);
    struct table *costs[] = {&p->self,        &p->arcs,          &p->jumps,      &p->stack_self,
                             &p->stack_calls, &p->thread_starts, &p->data_costs, &p->line_moves};
    for (size_t i = 0; i < COUNT_OF(costs); i++)
        table_free(costs[i]);
    p->units.count = 1;
    hash_free(&p->units.index);
    p->facts.count = p->warnings.count = 0;
    p->overflowed = false;
    if (!p->event_count)
        add_events(p, r->recording);
    p->flags = PROFILE_HAS_CALLS | PROFILE_HAS_ADDRESSES;
    p->flags |= folds_depths(r->recording) ? 0 : PROFILE_HAS_DEPTHS;
    p->flags |= r->recording->engine.finds_sharing ? PROFILE_HAS_SHARING : 0;
    if (r->recording->context_limit)
        p->flags |=
            PROFILE_HAS_STACKS |
            (r->recording->engine.contexts < CONTEXTS_OF_ALL ? PROFILE_STACKS_BY_FUNCTION : 0);
    return p;
}

/* The columns that one call is charged with and another call's instruction: see cache_use.h. */
static uint32_t unbalanced_by_design(const struct engine_config *config) {
    uint32_t count = events_count(config->events & EVENTS_OF_LINES);
    return config->contexts == CONTEXTS_NONE
               ? ((1U << count) - 1) << event_column(config->events, EVENT_ACCOST1)
               : 0;
}

void recorder_publish(struct recorder *r, struct cost_tables *tables, unit_id unit, bool empties) {
    if (!tables->is_rough && !harvest_renames(&r->harvester))
        r->unbalanced_columns |=
            costs_find_imbalance(tables, &r->index) & ~unbalanced_by_design(&r->recording->engine);
    data_costs_publish(r, tables, unit);
    struct publication to = {&r->index, r->symbolizer, unit, 0, r->recording->context_limit};
    cost_tables_publish(tables, to, &r->harvester.rows, empties);
}

static void warn_of_unrecorded(struct profile *p, size_t context_limit) {
    int64_t unrecorded = 0;
    for (size_t row = 0; row < p->stack_self.count; row++) {
        const struct self_key *key = table_key(&p->stack_self, row);
        if (profile_func(p, key->place.func)->flags & FUNC_UNRECORDED)
            unrecorded += *table_values(&p->stack_self, row);
    }
    if (!unrecorded)
        return;
    double share = 100.0 * (double)unrecorded / (double)MAX(p->totals[0], unrecorded);
    profile_warn(
        p,
        "A thread passed %s calling contexts, so the cheapest were given up: %s%.1f%% of the "
        "instructions have a stack that ends early. Costs of functions, lines and arcs are "
        "still exact. --max-contexts raises the limit.",
        text_grouped((int64_t)context_limit).text, share < 0.1 ? "under " : "", MAX(share, 0.1));
}

static bool sum_fits(const struct table *table, size_t column, int64_t cap) {
    int64_t sum = 0;
    for (size_t row = 0; row < table->count; row++)
        if (__builtin_add_overflow(sum, MIN(table_values(table, row)[column], cap), &sum))
            return false;
    return sum < INT64_MAX;
}

/* Under recursion an arc counts an instruction once for each open call, which can pass 64 bits. */
static void clamp_arcs(struct profile *p) {
    for (size_t column = ARC_INCLUSIVE; column < p->arcs.width; column++) {
        int64_t cap = INCLUSIVE_OVERFLOW;
        while (!sum_fits(&p->arcs, column, cap))
            cap /= 2;
        bool is_cut = false;
        for (size_t row = 0; row < p->arcs.count; row++) {
            int64_t *cost = &table_values(&p->arcs, row)[column];
            is_cut |= *cost >= cap;
            *cost = MIN(*cost, cap);
        }
        if (is_cut)
            profile_warn(p,
                         "The raw costs of some deeply recursive calls passed 64 bits and were cut "
                         "down; call counts and the costs of functions are exact.");
    }
}

/* Whatever the program wrote over its counters, the profile must be one that can be saved and read.
 */
static void drop_impossible_costs(struct profile *p) {
    struct table *tables[] = {&p->self, &p->arcs, &p->jumps, &p->stack_self, &p->stack_calls};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        int64_t *values = tables[i]->values,
                cap = INCLUSIVE_OVERFLOW / (int64_t)MAX(tables[i]->count, 1);
        for (size_t at = 0; at < tables[i]->count * tables[i]->width; at++)
            values[at] = values[at] < 0 || values[at] >= cap ? 0 : values[at];
    }
    p->overflowed = false;
}

static void mark_all_estimated(struct profile *p) {
    for (size_t column = 0; column < p->event_count; column++)
        p->events[column].self = p->events[column].inclusive = ACCURACY_ESTIMATED;
    profile_warn(
        p, "The counts fail their checks, as they do when a program writes over the profiler's "
           "memory, so all figures are only estimates, call counts too; AddressSanitizer can find "
           "such a write.");
}

/* The engine's clock has vouched for the self costs of instructions, but not for those of others.
 */
static void mark_unbalanced_estimated(struct profile *p, uint32_t columns) {
    struct buffer names = {0};
    for (size_t column = 0; column < p->event_count; column++) {
        if (!(columns >> column & 1))
            continue;
        struct event *event = &p->events[column];
        event->inclusive = ACCURACY_ESTIMATED;
        event->self = column ? ACCURACY_ESTIMATED : event->self;
        buffer_printf(&names, "%s%s", names.count ? ", " : "", profile_text(p, event->name));
    }
    profile_warn(p,
                 "The costs of calls fail their checks against those of the functions (in %s), as "
                 "they do when a program "
                 "writes over the profiler's memory, so they are only estimates.",
                 buffer_text(&names));
    buffer_free(&names);
}

bool recorder_close_profile(struct recorder *r, struct error *err) {
    struct profile *p = symbolizer_settle(r->symbolizer);
    if (r->has_damaged_counts || r->unbalanced_columns)
        drop_impossible_costs(p);
    clamp_arcs(p);
    if (!profile_finish(p, "the recording", err)) {
        r->has_damaged_counts = true;
        drop_impossible_costs(p);
        if (!profile_finish(p, "the recording", err))
            return false;
    }
    if (r->has_damaged_counts)
        mark_all_estimated(p);
    else if (r->unbalanced_columns)
        mark_unbalanced_estimated(p, r->unbalanced_columns);
    warn_of_unrecorded(p, r->recording->context_limit);
    return true;
}

void recorder_seal_profile(struct recorder *r) {
    symbolizer_conclude(r->symbolizer);
    harvester_free(&r->harvester);
    code_index_free(&r->index);
}
