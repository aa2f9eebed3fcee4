/* Making a profile from cost tables. */
#include "record/session/recorder.h"

#include "base/text.h"

static void add_events(struct profile *p, const struct engine_config *config) {
    for (int event = 0; event < EVENT_KINDS; event++) {
        if (!(config->events >> event & 1))
            continue;
        struct event *added = &p->events[profile_add_event(p, event_name(event))];
        if (EVENTS_SAMPLED >> event & 1) {
            added->self = added->inclusive = ACCURACY_SAMPLED;
            added->period = config->sample_period_ns;
        }
    }
}

static bool folds_depths(const struct rules *rules) {
    bool folds = rules->usual.depths < 2 || rules_need_contexts(rules);
    for (size_t i = 0; i < rules->list.count; i++)
        folds |= rules->list.items[i].kind == RULE_DEPTHS && rules->list.items[i].value < 2;
    return folds;
}

struct profile *recorder_open_profile(struct recorder *r) {
    struct profile *p = symbolizer_settle(r->symbolizer);
    struct table *costs[] = {&p->self, &p->arcs, &p->jumps, &p->stack_self, &p->stack_calls};
    for (size_t i = 0; i < COUNT_OF(costs); i++)
        table_free(costs[i]);
    p->units.count = 1;
    hash_free(&p->units.index);
    p->facts.count = p->warnings.count = 0;
    p->overflowed = false;
    if (!p->event_count)
        add_events(p, &r->recording->engine);
    p->flags = PROFILE_HAS_CALLS | PROFILE_HAS_ADDRESSES;
    p->flags |= folds_depths(&r->recording->rules) ? 0 : PROFILE_HAS_DEPTHS;
    if (r->recording->context_limit)
        p->flags |=
            PROFILE_HAS_STACKS |
            (r->recording->engine.contexts == CONTEXTS_OF_CALLS ? PROFILE_STACKS_BY_FUNCTION : 0);
    return p;
}

void recorder_publish(struct recorder *r, struct cost_tables *tables, unit_id unit) {
    cost_tables_publish(tables, unit, &r->index, r->symbolizer, &r->harvester.rows,
                        r->recording->context_limit);
}

static void warn_of_unsettled(struct profile *p, size_t context_limit) {
    int64_t unsettled = 0;
    for (size_t row = 0; row < p->stack_self.count; row++) {
        const struct self_key *key = table_key(&p->stack_self, row);
        if (profile_func(p, key->place.func)->flags & FUNC_UNSETTLED)
            unsettled += *table_values(&p->stack_self, row);
    }
    if (!unsettled)
        return;
    double share = 100.0 * (double)unsettled / (double)MAX(p->totals[0], unsettled);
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

bool recorder_close_profile(struct recorder *r, struct error *err) {
    struct profile *p = symbolizer_settle(r->symbolizer);
    clamp_arcs(p);
    if (!profile_finish(p, "the recording", err))
        return false;
    warn_of_unsettled(p, r->recording->context_limit);
    return true;
}

void recorder_seal_profile(struct recorder *r) {
    symbolizer_conclude(r->symbolizer);
    harvester_free(&r->harvester);
    code_index_free(&r->index);
}
