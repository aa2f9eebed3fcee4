/* What arcs and recursion levels tell of the holders: their cycles, and bounds on their costs. */
#include "analysis/graph/inclusive.h"

/* One event's sums for a holder. */
struct holder_sums {
    int64_t self;
    int64_t calls_out;  /* to other holders */
    int64_t leaving;    /* those of them that leave its component */
    int64_t entering;   /* the calls to it from other components */
    int64_t by_depth;   /* the cost of its symbols' outermost activations... */
    int64_t in_members; /* ...of which this much lies inside another of its symbols */
};

struct shape {
    func_id entry;        /* a symbol that is entered from outside */
    bool has_entry;       /* `entry` is set */
    bool several_entries; /* and so is another */
    bool reentered;       /* some such call comes from its own component */
    bool calls_itself, has_depth;
};

struct bounder {
    struct analysis *a;
    struct holder_sums *sums; /* by holder and event */
    struct shape *shapes;
};

static bool same_symbol(const struct profile *p, func_id left, func_id right) {
    const struct func *l = profile_func(p, left), *r = profile_func(p, right);
    return l->name.index == r->name.index && l->address == r->address &&
           l->file.index == r->file.index;
}

static void find_components(struct analysis *a, struct arena *scratch) {
    struct recursion *recursion = &a->state->recursion;
    struct edge *edges = arena_alloc(scratch, a->calls.count, sizeof *edges);
    for (size_t row = 0; row < a->calls.count; row++) {
        const struct site *call = site_at(&a->calls, row);
        edges[row] = (struct edge){holder_of(a, call->func), holder_of(a, call->callee)};
    }
    struct adjacency graph = adjacency_make(scratch, edges, a->calls.count, a->holder_count);
    recursion->components = components_find(&graph);

    const struct components *c = &recursion->components;
    uint32_t *last_from = arena_alloc(scratch, c->count, sizeof *last_from);
    size_t count = 0;
    for (uint32_t i = 0; i < a->holder_count; i++) {
        uint32_t holder = c->members[i], from = c->of_node[holder];
        for (uint32_t edge = graph.first[holder]; edge < graph.first[holder + 1]; edge++) {
            uint32_t to = c->of_node[graph.targets[edge]];
            if (to != from && last_from[to] != from + 1)
                edges[count++] = (struct edge){from, to};
            last_from[to] = from + 1;
        }
    }
    recursion->condensed = adjacency_make(&a->arena, edges, count, c->count);
}

static void add_self_costs(struct bounder *m) {
    const struct analysis *a = m->a;
    const struct table *sites = &a->sites;
    for (size_t row = 0; row < sites->count; row++) {
        func_id func = site_at(sites, row)->func;
        struct holder_sums *sums = m->sums + holder_of(a, func) * a->event_count;
        bool is_outer = profile_func(a->profile, func)->depth == 0;
        m->shapes[holder_of(a, func)].has_depth |= !is_outer;
        for (size_t event = 0; event < a->event_count; event++) {
            sums[event].self += table_values(sites, row)[event];
            sums[event].by_depth += is_outer ? table_values(sites, row)[event] : 0;
        }
    }
}

static void note_call(struct bounder *m, size_t row, bool in_cycle) {
    struct analysis *a = m->a;
    const struct site *call = site_at(&a->calls, row);
    uint32_t callee = holder_of(a, call->callee);
    struct shape *shape = &m->shapes[callee];
    struct node *node = &a->nodes.items[callee];
    if (analysis_is_continuation(a, call))
        return;
    if (a->profile->flags & PROFILE_HAS_CALLS)
        node->calls = MAX(node->calls, 0) + table_values(&a->calls, row)[ARC_CALLS];
    node->calls_estimated |= node->calls >= 0 && call_count_guess(a, row) == CALLS_GUESSED;
    if (holder_of(a, call->func) == callee) {
        shape->calls_itself = true;
    } else if (profile_func(a->profile, call->callee)->depth == 0) {
        shape->several_entries |=
            shape->has_entry && !same_symbol(a->profile, shape->entry, call->callee);
        shape->reentered |= in_cycle;
        shape->entry = call->callee;
        shape->has_entry = true;
    }
}

static void add_call(struct bounder *m, size_t row) {
    const struct analysis *a = m->a;
    const struct site *call = site_at(&a->calls, row);
    const int64_t *values = table_values(&a->calls, row);
    uint32_t caller = holder_of(a, call->func), callee = holder_of(a, call->callee);
    bool in_cycle = a->state->recursion.components.of_node[caller] ==
                    a->state->recursion.components.of_node[callee];
    bool from_outer = profile_func(a->profile, call->func)->depth == 0;
    bool to_outer = profile_func(a->profile, call->callee)->depth == 0;
    note_call(m, row, in_cycle);
    m->shapes[callee].has_depth |= !to_outer;
    for (size_t event = 0; event < a->event_count; event++) {
        int64_t cost = values[ARC_INCLUSIVE + event];
        struct holder_sums *from = &m->sums[caller * a->event_count + event];
        from->by_depth = saturated_sum(from->by_depth, from_outer ? cost : 0);
        from->in_members += caller == callee && to_outer ? cost : 0;
        from->calls_out += caller != callee ? cost : 0;
        from->leaving += in_cycle ? 0 : cost;
        m->sums[callee * a->event_count + event].entering += in_cycle ? 0 : cost;
    }
}

static void total_components(struct bounder *m) {
    const struct analysis *a = m->a;
    for (uint32_t holder = 0; holder < a->holder_count; holder++) {
        int64_t *totals = a->state->recursion.totals +
                          a->state->recursion.components.of_node[holder] * a->event_count;
        for (size_t event = 0; event < a->event_count; event++) {
            const struct holder_sums *s = &m->sums[holder * a->event_count + event];
            totals[event] = saturated_sum(totals[event], saturated_sum(s->self, s->leaving));
        }
    }
}

static bool has_levels(const struct analysis *a, uint32_t holder) {
    return !a->state->guesses.levels || !a->state->guesses.levels[holder];
}

static struct bounds bound_holder(const struct bounder *m, uint32_t holder, size_t event) {
    const struct analysis *a = m->a;
    const struct holder_sums *s = &m->sums[holder * a->event_count + event];
    const struct shape *shape = &m->shapes[holder];
    int64_t least = saturated_sum(s->self, s->leaving);
    int64_t raw = saturated_sum(s->self, s->calls_out);
    if (event_set_has(a->with_negatives, event))
        return (struct bounds){least == raw ? least : INT64_MIN, least};
    uint32_t component = a->state->recursion.components.of_node[holder];
    int64_t most =
        MIN(a->state->recursion.totals[component * a->event_count + event], a->totals[event]);
    most = MIN(most, raw);
    /* Counting may have begun inside a recursion, whose outermost call is then missing. */
    int64_t by_depth = s->by_depth - s->in_members;
    if (event_set_has(a->state->with_depths, event) && has_levels(a, holder) && by_depth >= least &&
        by_depth <= most)
        return (struct bounds){shape->several_entries && shape->reentered ? least : by_depth,
                               by_depth};
    return (struct bounds){most > least && most == s->entering ? most : least, most};
}

static bool is_recursive(const struct bounder *m, uint32_t holder) {
    const struct analysis *a = m->a;
    const struct components *c = &a->state->recursion.components;
    bool is_in_cycle = components_size(c, c->of_node[holder]) > 1;
    return m->shapes[holder].has_depth || m->shapes[holder].calls_itself ||
           (!a->state->with_depths && is_in_cycle);
}

static void mark_outermost(struct bounder *m) {
    struct analysis *a = m->a;
    struct recursion *recursion = &a->state->recursion;
    recursion->outermost =
        arena_alloc(&a->arena, a->profile->funcs.count, sizeof *recursion->outermost);
    for (func_id func = {0}; func.index < a->profile->funcs.count; func.index++) {
        if (!(a->state->naming.use[func.index] & USED_AS_SYMBOL))
            continue;
        const struct node *node = &a->nodes.items[holder_of(a, func)];
        const struct shape *shape = &m->shapes[holder_of(a, func)];
        bool may_nest = node->recursive || (shape->several_entries && shape->reentered);
        func_id chief = shape->has_entry ? shape->entry : node->func;
        recursion->outermost[func.index] =
            !may_nest ||
            (has_levels(a, holder_of(a, func)) && profile_func(a->profile, func)->depth == 0 &&
             same_symbol(a->profile, func, chief));
    }
}

struct bounds *recursion_bound_holders(struct analysis *a) {
    struct arena scratch = {0};
    find_components(a, &scratch);
    size_t count = a->holder_count, events = a->event_count;
    struct bounder m = {.a = a,
                        .sums = arena_alloc(&scratch, count * events, sizeof *m.sums),
                        .shapes = arena_alloc(&scratch, count, sizeof *m.shapes)};
    a->state->recursion.totals = arena_alloc(&a->arena, count * events, sizeof(int64_t));
    add_self_costs(&m);
    for (size_t row = 0; row < a->calls.count; row++)
        add_call(&m, row);
    total_components(&m);
    struct bounds *bounds = xcalloc(count * events, sizeof *bounds);
    for (uint32_t holder = 0; holder < count; holder++) {
        a->nodes.items[holder].recursive = is_recursive(&m, holder);
        for (size_t event = 0; event < events; event++)
            bounds[holder * events + event] = bound_holder(&m, holder, event);
    }
    mark_outermost(&m);
    arena_free(&scratch);
    return bounds;
}
