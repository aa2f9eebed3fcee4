#include "analysis/stacks/filter.h"

#include "analysis/graph/hosts.h"
#include "model/stacks.h"

#include <math.h>

struct filter {
    struct profile *p;
    const struct analysis *a;
    const bool *matched;
    bool keeps_matches;
};

static bool site_matches(const struct filter *f, const struct site *site) {
    struct level levels[MAX_LEVELS];
    for (size_t i = analysis_levels(f->a, site, levels); i--;)
        if (f->matched[levels[i].node])
            return true;
    return false;
}

static bool place_matches(const struct filter *f, const struct place *place) {
    return site_matches(f, &(struct site){.func = place->func, .frame = place->frame});
}

static void keep_row(struct table *kept, const struct table *table, size_t row) {
    uint32_t added = table_append(kept, table_key(table, row));
    costs_add(table_values(kept, added), table_values(table, row), table->width);
}

static void replace_table(struct table *table, struct table with) {
    table_free(table);
    *table = with;
}

static void filter_stacks(const struct filter *f, struct arena *scratch) {
    struct profile *p = f->p;
    const struct stacks *s = &f->a->hosts->stacks;
    bool *below = arena_alloc(scratch, p->contexts.count, sizeof *below);
    bool *leads_on = arena_alloc(scratch, p->contexts.count, sizeof *leads_on);
    for (uint32_t id = 1; id < p->contexts.count; id++) {
        uint32_t parent = profile_context(p, (context_id){id})->parent.index;
        struct site call = stacks_call_into(p, id);
        below[id] = s->live[id] && (below[parent] || f->matched[host_of(f->a, call.callee)] ||
                                    (parent && site_matches(f, &call)));
    }
    struct table kept = table_make(p->stack_self.key_size, p->stack_self.width);
    for (uint32_t i = 0; i < s->rows.first[p->contexts.count]; i++) {
        const struct self_key *key = table_key(&p->stack_self, s->rows.order[i]);
        if ((below[key->context.index] || place_matches(f, &key->place)) != f->keeps_matches)
            continue;
        keep_row(&kept, &p->stack_self, s->rows.order[i]);
        leads_on[key->context.index] = true;
    }
    replace_table(&p->stack_self, kept);
    for (uint32_t id = (uint32_t)p->contexts.count - 1; id > 0; id--)
        leads_on[profile_context(p, (context_id){id})->parent.index] |= leads_on[id];
    kept = table_make(p->stack_calls.key_size, p->stack_calls.width);
    for (size_t row = 0; row < p->stack_calls.count; row++) {
        const struct stack_calls_key *key = table_key(&p->stack_calls, row);
        if (analysis_has_unit(f->a, key->unit) && leads_on[key->context.index])
            keep_row(&kept, &p->stack_calls, row);
    }
    replace_table(&p->stack_calls, kept);
    table_free(&p->self);
    table_free(&p->arcs);
    table_free(&p->jumps);
    p->flags &= ~(uint32_t)PROFILE_HAS_ADDRESSES;
}

/* A func's part is the weighted mean of its links' parts: 1 for a link that matches, else the part
 * of the func at its other end. */
struct link {
    uint32_t func, other;
    double weight;
    bool matches;
};

#define NO_OTHER UINT32_MAX

typedef VEC(struct link) link_list;

/* Starting from 1 where a match is in reach, and 0 elsewhere, keeps clear cases exact. */
static void seed_parts(double *parts, size_t count, const link_list *links, struct arena *scratch) {
    struct buckets users =
        buckets_make(scratch, &links->items->other, sizeof *links->items, links->count, count);
    index_list pending = {0};
    for (size_t i = 0; i < links->count; i++)
        if (links->items[i].matches)
            VEC_PUSH(&pending, links->items[i].func);
    while (pending.count) {
        uint32_t func = pending.items[--pending.count];
        for (uint32_t i = users.first[func]; !parts[func] && i < users.first[func + 1]; i++)
            VEC_PUSH(&pending, links->items[users.order[i]].func);
        parts[func] = 1;
    }
    VEC_FREE(&pending);
}

/* `order` lists the funcs so that one sweep settles all but cycles. */
static double *solve_parts(const link_list *links, const uint32_t *order, size_t count,
                           struct arena *scratch) {
    enum { LEAST_SWEEPS = 20, WORK = 20000000 };
    double *parts = arena_alloc(scratch, count, sizeof *parts);
    if (!links->count)
        return parts;
    seed_parts(parts, count, links, scratch);
    struct buckets own =
        buckets_make(scratch, &links->items->func, sizeof *links->items, links->count, count);
    double change = 1;
    for (size_t sweeps = LEAST_SWEEPS + WORK / (links->count + count); sweeps && change > 1e-12;
         sweeps--) {
        change = 0;
        for (size_t n = 0; n < count; n++) {
            uint32_t func = order[n];
            double sum = 0, whole = 0;
            for (uint32_t i = own.first[func]; i < own.first[func + 1]; i++) {
                const struct link *link = &links->items[own.order[i]];
                double part = link->matches ? 1 : link->other == NO_OTHER ? 0 : parts[link->other];
                sum += link->weight * part;
                whole += link->weight;
            }
            double part = whole > 0 ? sum / whole : parts[func];
            change = fmax(change, fabs(part - parts[func]));
            parts[func] = part;
        }
    }
    return parts;
}

/* By func, for one event. */
struct parts {
    double *under;    /* how much of it runs below a match */
    double *reaching; /* how much of its inclusive cost is in or below one */
};

static struct parts find_parts(const struct filter *f, size_t event, struct arena *scratch) {
    const struct analysis *a = f->a;
    size_t count = f->p->funcs.count;
    double *unclaimed = arena_alloc(scratch, count, sizeof *unclaimed);
    struct edge *edges = arena_alloc(scratch, a->calls.count, sizeof *edges);
    link_list up = {0}, down = {0};
    for (size_t row = 0; row < a->hosts->frames.count; row++) {
        const struct site *site = site_at(&a->hosts->frames, row);
        double cost = fabs((double)table_values(&a->hosts->frames, row)[event]);
        unclaimed[site->func.index] += cost;
        VEC_PUSH(&down, (struct link){site->func.index, NO_OTHER, cost, site_matches(f, site)});
    }
    for (size_t row = 0; row < a->calls.count; row++) {
        const struct site *call = site_at(&a->calls, row);
        uint32_t from = call->func.index, to = call->callee.index;
        double cost = fabs((double)table_values(&a->calls, row)[ARC_INCLUSIVE + event]);
        bool matches = site_matches(f, call);
        edges[row] = (struct edge){from, to};
        if (from == to && !matches)
            continue;
        unclaimed[from] += cost;
        unclaimed[to] -= cost;
        VEC_PUSH(&up, (struct link){to, from, cost, matches});
        VEC_PUSH(&down,
                 (struct link){from, to, cost, matches || f->matched[host_of(a, call->callee)]});
    }
    for (uint32_t func = 0; func < count; func++)
        if (unclaimed[func] > 0)
            VEC_PUSH(&up, (struct link){func, NO_OTHER, unclaimed[func], false});
    struct adjacency graph = adjacency_make(scratch, edges, a->calls.count, count);
    struct components components = components_find(&graph);
    uint32_t *downward = arena_alloc(scratch, count, sizeof *downward);
    for (size_t i = 0; i < count; i++)
        downward[i] = components.members[count - 1 - i];
    struct parts parts = {solve_parts(&up, downward, count, scratch),
                          solve_parts(&down, components.members, count, scratch)};
    components_free(&components);
    VEC_FREE(&up);
    VEC_FREE(&down);
    return parts;
}

/* Keeps of `*value` the part that is on the filter's side. Returns whether that was a guess. */
static bool scale(const struct filter *f, int64_t *value, double matching) {
    double kept = f->keeps_matches ? matching : 1 - matching;
    bool is_guess = *value && kept > 0 && kept < 1;
    *value = (int64_t)llroundl((long double)*value * kept);
    return is_guess;
}

/* A call that leads to a match stays a whole call, whatever becomes of its cost. */
static void scale_event(const struct filter *f, size_t event) {
    struct profile *p = f->p;
    struct arena scratch = {0};
    struct parts parts = find_parts(f, event, &scratch);
    bool self_guessed = false, arcs_guessed = false;
    for (size_t row = 0; row < p->self.count; row++) {
        const struct place *place = &((const struct self_key *)table_key(&p->self, row))->place;
        self_guessed |= scale(f, &table_values(&p->self, row)[event],
                              place_matches(f, place) ? 1 : parts.under[place->func.index]);
    }
    for (size_t row = 0; row < p->arcs.count; row++) {
        const struct arc_key *key = table_key(&p->arcs, row);
        int64_t *values = table_values(&p->arcs, row);
        bool matches = place_matches(f, &key->site) || f->matched[host_of(f->a, key->callee)];
        double under = matches ? 1 : parts.under[key->site.func.index];
        double reaching = parts.reaching[key->callee.index];
        arcs_guessed |= scale(f, &values[ARC_INCLUSIVE + event],
                              reaching == 1 ? 1 : under + (1 - under) * reaching);
        if (event == 0)
            scale(f, &values[ARC_CALLS], f->keeps_matches && reaching > 0 ? 1 : under);
    }
    if (self_guessed)
        p->events[event].self = ACCURACY_ESTIMATED;
    if (self_guessed || arcs_guessed)
        p->events[event].inclusive = ACCURACY_ESTIMATED;
    arena_free(&scratch);
}

/* Drops the rows of other units, whose id is at `unit_offset` in the key, and those all zero. */
static void sweep(const struct filter *f, struct table *table, size_t unit_offset) {
    struct table kept = table_make(table->key_size, table->width);
    for (size_t row = 0; row < table->count; row++) {
        unit_id unit;
        memcpy(&unit, (const char *)table_key(table, row) + unit_offset, sizeof unit);
        size_t zeros = 0;
        while (zeros < table->width && !table_values(table, row)[zeros])
            zeros++;
        if (zeros < table->width && analysis_has_unit(f->a, unit))
            keep_row(&kept, table, row);
    }
    replace_table(table, kept);
}

static void sweep_costs(const struct filter *f) {
    sweep(f, &f->p->self, offsetof(struct self_key, unit));
    sweep(f, &f->p->arcs, offsetof(struct arc_key, unit));
}

static void filter_arcs(const struct filter *f) {
    struct profile *p = f->p;
    sweep_costs(f);
    for (size_t event = 0; event < p->event_count; event++)
        scale_event(f, event);
    sweep_costs(f);
    table_free(&p->stack_self);
    table_free(&p->stack_calls);
    table_free(&p->jumps);
    p->flags &= ~(uint32_t)(PROFILE_HAS_STACKS | PROFILE_STACKS_PARTIAL);
}

void filter_profile(struct profile *p, struct analysis *a, const bool *matched,
                    enum filter_mode mode) {
    struct filter f = {p, a, matched, mode == FILTER_FOCUS};
    struct arena scratch = {0};
    bool loses_calls = p->flags & PROFILE_HAS_CALLS && !p->stack_calls.count;
    bool by_stacks =
        (size_t)__builtin_popcountll(a->whole_stacks) == p->event_count && !loses_calls;
    if (by_stacks)
        filter_stacks(&f, &scratch);
    else
        filter_arcs(&f);
    analysis_free(a);
    arena_free(&scratch);
    if (by_stacks)
        profile_derive_from_stacks(p);
}
