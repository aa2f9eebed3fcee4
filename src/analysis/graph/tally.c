#include "analysis/graph/tally.h"

/* A site or a call that counts for a group. */
struct entry {
    uint32_t group, row;
    bool is_call, owns;
};

struct tallier {
    const struct analysis *a;
    const struct table *sites;
    tally_grouper *grouper;
    const void *context;
    struct table tally;
    VEC(struct entry) entries; /* by host */
    index_list last_row;       /* by group: the entry that it was last given */

    /* By component: the last group that it is known to lead into, or known not to. */
    uint32_t *leads_in, *stays_out;
    index_list queue;
    int64_t budget; /* of edges that the searches may still follow */
};

static struct table make_tally(const struct analysis *a) {
    return table_make(sizeof(struct tally_key), TALLY_FIXED + TALLY_COLUMNS * a->event_count);
}

static const struct table *table_of(const struct tallier *t, bool is_call) {
    return is_call ? &t->a->calls : t->sites;
}

static void add_entries(struct tallier *t, uint32_t row, bool is_call) {
    const struct site *site = site_at(table_of(t, is_call), row);
    if (is_call && analysis_is_continuation(t->a, site))
        return;
    struct membership groups[MAX_LEVELS];
    size_t count = t->grouper(t->a, t->context, site, is_call, groups);
    size_t first = t->entries.count;
    for (size_t i = 0; i < count; i++) {
        uint32_t group = table_intern(&t->tally, &groups[i].key);
        uint32_t entry = (uint32_t)t->entries.count;
        if (group == t->last_row.count) {
            VEC_PUSH(&t->last_row, entry);
        } else if (t->last_row.items[group] >= first) {
            t->entries.items[t->last_row.items[group]].owns |= groups[i].owns;
            continue;
        }
        t->last_row.items[group] = entry;
        VEC_PUSH(&t->entries, (struct entry){group, row, is_call, groups[i].owns});
    }
}

static void collect_entries(struct tallier *t, struct arena *scratch) {
    size_t site_count = t->sites->count, count = site_count + t->a->calls.count;
    uint32_t *hosts = arena_alloc(scratch, count, sizeof *hosts);
    for (size_t i = 0; i < count; i++) {
        bool is_call = i >= site_count;
        hosts[i] = host_of(t->a, site_at(table_of(t, is_call), is_call ? i - site_count : i)->func);
    }
    struct buckets sorted = buckets_make(scratch, hosts, sizeof *hosts, count, t->a->hosts->count);
    for (size_t i = 0; i < count; i++) {
        uint32_t item = sorted.order[i];
        bool is_call = item >= site_count;
        add_entries(t, is_call ? item - (uint32_t)site_count : item, is_call);
    }
}

static uint32_t component_of(const struct analysis *a, func_id func) {
    return a->hosts->components.of_node[host_of(a, func)];
}

/* Whether calls from `start` may reach code of the group that `stamp` stands for, whose lowest
 * component is `lowest`. A search that runs out of budget says yes. */
static bool may_reenter(struct tallier *t, uint32_t start, uint32_t stamp, uint32_t lowest) {
    if (start < lowest || t->stays_out[start] == stamp)
        return false;
    const struct adjacency *graph = &t->a->hosts->condensed;
    bool found = t->leads_in[start] == stamp;
    t->queue.count = 0;
    VEC_PUSH(&t->queue, start);
    for (size_t i = 0; i < t->queue.count && !found; i++) {
        uint32_t from = t->queue.items[i];
        for (uint32_t edge = graph->first[from]; edge < graph->first[from + 1] && !found; edge++) {
            uint32_t to = graph->targets[edge];
            found = t->leads_in[to] == stamp || --t->budget < 0;
            if (to >= lowest && t->stays_out[to] != stamp) {
                t->stays_out[to] = stamp;
                VEC_PUSH(&t->queue, to);
            }
        }
    }
    for (size_t i = 0; i < t->queue.count; i++)
        t->stays_out[t->queue.items[i]] = found ? 0 : stamp;
    if (found)
        t->leads_in[start] = stamp;
    return found;
}

/* What is known of one event's inclusive cost for a group. */
struct bounds {
    int64_t host_raw, host_outermost; /* within the host at hand */
    int64_t upper, lower;
    bool has_calls;
    int64_t safe;    /* the group's own cost, and its calls that cannot lead back to it */
    int64_t entered; /* its calls that enter the outermost activation of their one callee */
};

static void close_host(const struct analysis *a, uint32_t host, struct bounds *bounds) {
    for (size_t event = 0; event < a->event_count; event++) {
        struct bounds *b = &bounds[event];
        int64_t share = MIN(b->host_raw, a->nodes.items[host].cost.inclusive[event]);
        b->upper = saturated_sum(b->upper, share);
        b->lower = MAX(b->lower, b->host_outermost);
        b->host_raw = b->host_outermost = 0;
    }
}

static void add_entry(struct tallier *t, const struct entry *entry, bool is_safe,
                      struct bounds *bounds) {
    const struct analysis *a = t->a;
    const struct site *site = site_at(table_of(t, entry->is_call), entry->row);
    const int64_t *costs = table_values(table_of(t, entry->is_call), entry->row);
    if (entry->is_call) {
        table_values(&t->tally, entry->group)[TALLY_CALLS] += entry->owns ? costs[ARC_CALLS] : 0;
        costs += ARC_INCLUSIVE;
    } else if (entry->owns) {
        costs_add(tally_column(&t->tally, entry->group, TALLY_SELF), costs, a->event_count);
    }
    int64_t *raw = tally_column(&t->tally, entry->group, TALLY_RAW);
    bool is_outermost = a->hosts->outermost[site->func.index];
    bool enters = entry->is_call && entry->owns && a->hosts->outermost[site->callee.index];
    for (size_t event = 0; event < a->event_count; event++) {
        struct bounds *b = &bounds[event];
        bool has_depths = event_set_has(a->with_depths, event);
        b->has_calls |= entry->is_call;
        raw[event] = saturated_sum(raw[event], costs[event]);
        b->host_raw = saturated_sum(b->host_raw, costs[event]);
        b->safe = saturated_sum(b->safe, is_safe ? costs[event] : 0);
        if (has_depths && is_outermost)
            b->host_outermost = saturated_sum(b->host_outermost, costs[event]);
        b->entered += has_depths && enters ? costs[event] : 0;
    }
}

/* `callee` is the node that all of the group's calls go to, or NO_NODE. */
static void settle(struct tallier *t, uint32_t group, uint32_t callee,
                   const struct bounds *bounds) {
    const struct analysis *a = t->a;
    int64_t *inclusive = tally_column(&t->tally, group, TALLY_INCLUSIVE);
    const int64_t *raw = tally_column(&t->tally, group, TALLY_RAW);
    event_set estimated = 0;
    for (size_t event = 0; event < a->event_count; event++) {
        const struct bounds *b = &bounds[event];
        bool is_exact;
        if (event_set_has(a->with_negatives, event)) {
            inclusive[event] = b->safe;
            is_exact = b->safe == raw[event];
        } else {
            inclusive[event] = MIN(b->upper, a->totals[event]);
            if (callee != NO_NODE)
                inclusive[event] =
                    MIN(inclusive[event], a->nodes.items[callee].cost.inclusive[event]);
            is_exact = inclusive[event] == MAX(MAX(b->lower, b->safe), b->entered);
        }

        const struct event *e = &a->profile->events[event];
        if (!is_exact || e->self == ACCURACY_ESTIMATED ||
            (b->has_calls && e->inclusive == ACCURACY_ESTIMATED))
            estimated |= (event_set)1 << event;
    }
    table_values(&t->tally, group)[TALLY_ESTIMATED] = (int64_t)estimated;
}

static const struct site *site_of(const struct tallier *t, uint32_t entry) {
    const struct entry *e = &t->entries.items[entry];
    return site_at(table_of(t, e->is_call), e->row);
}

static void measure_group(struct tallier *t, uint32_t group, const uint32_t *entries,
                          size_t count) {
    enum { STEPS_PER_ENTRY = 32 };
    const struct analysis *a = t->a;
    uint32_t stamp = group + 1, lowest = UINT32_MAX, callee = NO_NODE;
    for (size_t i = 0; i < count; i++) {
        uint32_t component = component_of(a, site_of(t, entries[i])->func);
        t->leads_in[component] = stamp;
        lowest = MIN(lowest, component);
    }
    t->budget = MAX(t->budget, 0) + STEPS_PER_ENTRY * (int64_t)count;
    struct bounds bounds[PROFILE_MAX_EVENTS];
    memset(bounds, 0, a->event_count * sizeof *bounds);
    bool only_calls = true;
    for (size_t i = 0; i < count; i++) {
        const struct entry *entry = &t->entries.items[entries[i]];
        const struct site *site = site_of(t, entries[i]);
        bool is_safe =
            !entry->is_call || !may_reenter(t, component_of(a, site->callee), stamp, lowest);
        add_entry(t, entry, is_safe, bounds);
        only_calls &= entry->is_call && entry->owns;
        callee = only_calls ? host_of(a, site->callee) : NO_NODE;
        uint32_t host = host_of(a, site->func);
        if (i + 1 == count || host != host_of(a, site_of(t, entries[i + 1])->func))
            close_host(a, host, bounds);
    }
    settle(t, group, callee, bounds);
}

struct stack_walk {
    const struct analysis *a;
    tally_grouper *grouper;
    const void *context;
    struct table tally;
    index_list open;   /* by group: how often it is on the stack at hand */
    index_list opened; /* those groups, outermost first */
};

static void open_site(struct stack_walk *w, const struct site *site, bool is_call,
                      const int64_t *costs) {
    struct membership groups[MAX_LEVELS];
    size_t count = w->grouper(w->a, w->context, site, is_call, groups);
    for (size_t i = 0; i < count; i++) {
        uint32_t group = table_intern(&w->tally, &groups[i].key);
        if (group == w->open.count)
            VEC_PUSH(&w->open, 0);
        if (w->open.items[group]++ == 0)
            costs_add(tally_column(&w->tally, group, TALLY_INCLUSIVE), costs, w->a->event_count);
        VEC_PUSH(&w->opened, group);
    }
}

static void close_sites(struct stack_walk *w, size_t opened) {
    while (w->opened.count > opened)
        w->open.items[w->opened.items[--w->opened.count]]--;
}

static void enter_context(struct stack_walk *w, uint32_t context) {
    const struct profile *p = w->a->profile;
    const struct stacks *s = &w->a->hosts->stacks;
    struct site call = stacks_call_into(p, context);
    if (profile_context(p, (context_id){context})->parent.index &&
        !analysis_is_continuation(w->a, &call))
        open_site(w, &call, true, s->totals + context * w->a->event_count);
    size_t opened = w->opened.count;
    for (uint32_t i = s->rows.first[context]; i < s->rows.first[context + 1]; i++) {
        struct site site = stacks_site_of_row(p, s->rows.order[i]);
        open_site(w, &site, false, table_values(&p->stack_self, s->rows.order[i]));
        close_sites(w, opened);
    }
}

struct table tally_stacks(const struct analysis *a, tally_grouper *grouper, const void *context) {
    struct visit {
        uint32_t context, opened;
    };
    const struct buckets *children = &a->hosts->stacks.children;
    struct stack_walk w = {a, grouper, context, make_tally(a), {0}, {0}};
    VEC(struct visit) pending = {0};
    VEC_PUSH(&pending, (struct visit){0, 0});
    while (pending.count) {
        struct visit visit = pending.items[--pending.count];
        close_sites(&w, visit.opened);
        enter_context(&w, visit.context);
        for (uint32_t i = children->first[visit.context]; i < children->first[visit.context + 1];
             i++)
            VEC_PUSH(&pending, (struct visit){children->order[i], (uint32_t)w.opened.count});
    }
    VEC_FREE(&pending);
    VEC_FREE(&w.open);
    VEC_FREE(&w.opened);
    return w.tally;
}

/* Replaces what the arcs left open with the stacks' figures. */
static void consult_stacks(struct tallier *t) {
    const struct analysis *a = t->a;
    event_set always = a->with_stacks & ~a->with_depths, doubtful = 0;
    for (size_t row = 0; row < t->tally.count; row++)
        doubtful |= (event_set)table_values(&t->tally, row)[TALLY_ESTIMATED];
    if (!always && !(doubtful & a->whole_stacks))
        return;
    struct table stacked = tally_stacks(a, t->grouper, t->context);
    for (size_t from = 0; from < stacked.count; from++) {
        uint32_t row = table_intern(&t->tally, table_key(&stacked, from));
        int64_t *estimated = &table_values(&t->tally, row)[TALLY_ESTIMATED];
        event_set taken = always | ((event_set)*estimated & a->whole_stacks);
        for (size_t event = 0; event < a->event_count; event++) {
            if (!event_set_has(taken, event))
                continue;
            int64_t cost = tally_column(&stacked, from, TALLY_INCLUSIVE)[event];
            int64_t *raw = &tally_column(&t->tally, row, TALLY_RAW)[event];
            tally_column(&t->tally, row, TALLY_INCLUSIVE)[event] = cost;
            *raw = *raw ? *raw : cost;
        }
        *estimated = (int64_t)(((event_set)*estimated & ~taken) | (taken & ~a->whole_stacks));
    }
    table_free(&stacked);
}

struct table tally_groups(const struct analysis *a, const struct table *sites,
                          tally_grouper *grouper, const void *context) {
    enum { FIRST_BUDGET = 1 << 20 };
    struct arena scratch = {0};
    size_t components = a->hosts->components.count;
    struct tallier t = {.a = a,
                        .sites = sites,
                        .grouper = grouper,
                        .context = context,
                        .tally = make_tally(a),
                        .leads_in = arena_alloc(&scratch, components, sizeof *t.leads_in),
                        .stays_out = arena_alloc(&scratch, components, sizeof *t.stays_out),
                        .budget = FIRST_BUDGET};
    collect_entries(&t, &scratch);
    struct buckets groups = buckets_make(&scratch, (const uint32_t *)t.entries.items,
                                         sizeof *t.entries.items, t.entries.count, t.tally.count);
    for (uint32_t group = 0; group < t.tally.count; group++)
        measure_group(&t, group, groups.order + groups.first[group],
                      groups.first[group + 1] - groups.first[group]);
    consult_stacks(&t);
    VEC_FREE(&t.entries);
    VEC_FREE(&t.last_row);
    VEC_FREE(&t.queue);
    arena_free(&scratch);
    return t.tally;
}

int64_t *tally_copy(const struct analysis *a, const int64_t *costs, struct arena *arena) {
    int64_t *copy = arena_alloc(arena, a->event_count, sizeof *copy);
    costs_add(copy, costs, a->event_count);
    return copy;
}

struct figures tally_figures(const struct analysis *a, const struct table *tally, size_t row,
                             struct arena *arena) {
    return (struct figures){tally_copy(a, tally_column(tally, row, TALLY_SELF), arena),
                            tally_copy(a, tally_column(tally, row, TALLY_INCLUSIVE), arena),
                            (event_set)table_values(tally, row)[TALLY_ESTIMATED]};
}
