/* Grows the tree of a profile without stacks. A function's cost is taken to split among its callees
 * in the same way on every path to it. */
#include "analysis/graph/flow.h"
#include "analysis/tree/grower.h"
#include "base/order/priority_queue.h"

/* Whole stacks are written frame by frame, so their size grows with the square of their depth. */
enum { MOST_EXPORTED_DEPTH = 120 };

/* A cost that has reached a func, and is yet to be spread over what it ran. */
struct visit {
    struct arrival arrival;
    uint32_t depth; /* 0 for a root */
};

struct estimator {
    struct grower *g;
    struct arena scratch;
    struct flow flow;
    struct flow_edge *edges; /* by row of the analysis's `calls` */
    struct buckets calls;    /* those rows, by func */
    VEC(struct visit) visits;
    struct priority_queue waiting;  /* visits */
    struct priority_queue frontier; /* calls within the cycle at hand */
    int64_t budget;
    uint32_t depth; /* of the visit at hand */

    /* By func. */
    int64_t *own;
    struct position *placed_at; /* for the visit numbered `placed_for` - 1 */
    uint32_t *placed_for;
    bool *calls_only_as_root;
    bool *is_guessed; /* by a filter */
    bool *is_opaque;  /* with an owner: none of the user's code runs in or below it */
};

static int64_t inclusive_of(const struct estimator *e, func_id func) {
    const struct analysis *a = e->g->a;
    return a->nodes.items[holder_of(a, func)].cost.inclusive[e->g->options.event];
}

static void add_own(struct estimator *e, struct arrival arrival) {
    if (arrival.share.cost)
        VEC_PUSH(&e->g->arrivals, arrival);
}

/* The tree node keeps the cost of its callees as its own. */
static void cut_short(struct estimator *e, struct arrival arrival) {
    struct tree_node *t = grower_node(e->g, arrival.position.at);
    if (e->g->options.by_line) {
        int64_t whole = inclusive_of(e, arrival.func), own = e->own[arrival.func.index];
        arrival.share.cost = scaled(arrival.share.cost, own, MAX(whole, own));
        add_own(e, arrival);
        return;
    }
    t->self += arrival.share.cost;
    t->self_estimated = true;
    t->cut |= !arrival.position.is_hidden && buckets_size(&e->calls, arrival.func.index);
}

static void arrive(struct estimator *e, struct arrival arrival, uint32_t depth) {
    struct grower *g = e->g;
    if (e->is_opaque[arrival.func.index]) {
        grower_node(g, arrival.position.at)->self += arrival.share.cost;
        grower_node(g, arrival.position.at)->self_estimated |= arrival.share.estimated;
    } else if ((g->options.by_line && depth > MOST_EXPORTED_DEPTH) ||
               (g->options.least > 0 && depth && !arrival.position.is_hidden &&
                inclusive_of(e, arrival.func) < g->options.least)) {
        cut_short(e, arrival);
    } else {
        priority_queue_push(&e->waiting, arrival.share.cost, (uint32_t)e->visits.count);
        VEC_PUSH(&e->visits, (struct visit){arrival, depth});
    }
}

/* Gives one func's own code and calls their part of the splitter's amount. */
static void spread_func(struct estimator *e, uint32_t func, struct splitter *splitter,
                        bool estimated) {
    struct grower *g = e->g;
    const struct analysis *a = g->a;
    struct position position = e->placed_at[func];
    estimated |= e->is_guessed[func];
    bool is_split_guessed = estimated;
    add_own(e,
            (struct arrival){{func}, position, {splitter_take(splitter, e->own[func]), estimated}});
    e->budget -= 1 + (int64_t)buckets_size(&e->calls, func);
    for (size_t i = 0; i < buckets_size(&e->calls, func); i++) {
        uint32_t row = buckets_items(&e->calls, func)[i];
        const struct site *call = site_at(&a->calls, row);
        const struct flow_edge *edge = &e->edges[row];
        if (e->flow.components.of_node[edge->to] == e->flow.components.of_node[func])
            priority_queue_push(&e->frontier, edge->weight, row);
        struct share share = {splitter_take(splitter, edge->share), estimated || edge->estimated};
        is_split_guessed |=
            (edge->to == func && call->frame.index) || (edge->estimated && !share.cost);
        if (share.cost)
            arrive(e,
                   (struct arrival){call->callee,
                                    grower_call(g, position, call, share,
                                                table_values(&a->calls, row)[ARC_CALLS]),
                                    share},
                   e->depth + 1);
    }
    grower_node(g, position.at)->self_estimated |= is_split_guessed;
}

/* `clone` is a root in the new thread, where it calls, and is called in the old one, where it does
 * not. Its cost then needs no sharing out. */
static void spread_thread_start(struct estimator *e, struct visit visit, int64_t mass) {
    if (!visit.depth) {
        size_t own = e->g->arrivals.count; /* which spread_func() adds first */
        spread_func(e, visit.arrival.func.index, &(struct splitter){.amount = mass, .whole = mass},
                    false);
        e->g->arrivals.items[own].share.cost += visit.arrival.share.cost - mass;
    } else {
        add_own(e, visit.arrival);
    }
}

/* The funcs of a cycle are each placed once, below the costliest call that leads to them. */
static void spread(struct estimator *e, uint32_t number) {
    const struct analysis *a = e->g->a;
    struct visit visit = e->visits.items[number];
    uint32_t func = visit.arrival.func.index, component = e->flow.components.of_node[func];
    struct splitter splitter = {.amount = visit.arrival.share.cost,
                                .whole = e->flow.mass[component]};
    bool estimated = visit.arrival.share.estimated || splitter.amount != splitter.whole ||
                     event_set_has(a->state->with_shares, e->g->options.event);
    e->depth = visit.depth;
    e->placed_at[func] = visit.arrival.position;
    e->placed_for[func] = number + 1;
    if (e->calls_only_as_root[func]) {
        spread_thread_start(e, visit, splitter.whole);
        return;
    }
    bool is_cycle = components_size(&e->flow.components, component) > 1;
    spread_func(e, func, &splitter, estimated || is_cycle);
    while (e->frontier.count) {
        struct weighted next = priority_queue_pop(&e->frontier);
        const struct site *call = site_at(&a->calls, next.item);
        if (e->placed_for[call->callee.index] == number + 1)
            continue;
        e->placed_for[call->callee.index] = number + 1;
        e->placed_at[call->callee.index] = grower_call(e->g, e->placed_at[call->func.index], call,
                                                       (struct share){next.weight, true}, -1);
        spread_func(e, call->callee.index, &splitter, true);
    }
}

/* A root that is called too, in no cycle. */
static bool may_start_threads(const struct estimator *e, uint32_t func) {
    uint32_t component = e->flow.components.of_node[func];
    int64_t called = e->flow.mass[component] - e->flow.root_share[component];
    return e->flow.root_share[component] > 0 && called > 0 && called <= e->own[func] &&
           components_size(&e->flow.components, component) == 1;
}

static void find_thread_starts(struct estimator *e) {
    enum { CALLS = 1, IS_CALLED = 2 };
    const struct profile *p = e->g->a->profile;
    struct table roles = table_make(sizeof(struct edge), 1); /* by func and unit */
    for (uint32_t func = 0; func < p->funcs.count; func++)
        e->calls_only_as_root[func] = may_start_threads(e, func);
    for (size_t row = 0; row < p->arcs.count; row++) {
        const struct arc_key *arc = table_key(&p->arcs, row);
        for (int role = CALLS; role <= IS_CALLED; role++) {
            uint32_t func = role == CALLS ? arc->site.func.index : arc->callee.index;
            if (!e->calls_only_as_root[func])
                continue;
            uint32_t known = table_intern(&roles, &(struct edge){func, arc->unit.index});
            *table_values(&roles, known) |= role;
            e->calls_only_as_root[func] = *table_values(&roles, known) != (CALLS | IS_CALLED);
        }
    }
    table_free(&roles);
}

static bool shows_site(const struct grower *g, const struct site *site) {
    struct level levels[MAX_LEVELS];
    for (size_t i = analysis_levels(g->a, site, levels); i--;)
        if (owner_has_level(g->options.owner, g->a, site->func, &levels[i]))
            return true;
    return false;
}

/* Components are numbered from the leaves up, so one pass settles them. */
static void find_opaque(struct estimator *e) {
    const struct analysis *a = e->g->a;
    const struct components *c = &e->flow.components;
    bool *shows = arena_alloc(&e->scratch, c->count, sizeof *shows);
    for (size_t row = 0; row < a->sites.count; row++) {
        bool *found = &shows[c->of_node[site_at(&a->sites, row)->func.index]];
        *found = *found || shows_site(e->g, site_at(&a->sites, row));
    }
    for (uint32_t i = 0; i < c->first[c->count]; i++) {
        uint32_t func = c->members[i];
        bool *found = &shows[c->of_node[func]];
        for (size_t n = 0; !*found && n < buckets_size(&e->calls, func); n++) {
            const struct site *call = site_at(&a->calls, buckets_items(&e->calls, func)[n]);
            *found = shows[c->of_node[call->callee.index]] || grower_shows(e->g, call->callee) ||
                     shows_site(e->g, call);
        }
    }
    for (size_t func = 0; func < a->profile->funcs.count; func++)
        e->is_opaque[func] = !shows[c->of_node[func]];
}

static void solve_flow(struct estimator *e) {
    const struct analysis *a = e->g->a;
    size_t event = e->g->options.event;
    for (size_t row = 0; row < a->sites.count; row++) {
        uint32_t func = site_at(&a->sites, row)->func.index;
        e->own[func] += table_values(&a->sites, row)[event];
        e->is_guessed[func] |= event_set_has(site_guesses(a, row), event);
    }
    for (size_t row = 0; row < a->calls.count; row++) {
        const struct site *call = site_at(&a->calls, row);
        e->edges[row] =
            (struct flow_edge){.from = call->func.index,
                               .to = call->callee.index,
                               .weight = table_values(&a->calls, row)[ARC_INCLUSIVE + event]};
        if (event_set_has(call_guesses(a, row), event))
            e->is_guessed[call->func.index] = e->is_guessed[call->callee.index] = true;
    }
    e->flow = flow_solve(e->own, e->is_guessed, a->profile->funcs.count, e->edges, a->calls.count,
                         &e->scratch);
}

/* By func: the cost that it and its calls have beyond what the calls to it claim. */
static int64_t *find_unclaimed(struct estimator *e) {
    size_t count = e->g->a->profile->funcs.count;
    int64_t *unclaimed = arena_alloc(&e->scratch, count, sizeof *unclaimed);
    memcpy(unclaimed, e->own, count * sizeof *unclaimed);
    for (const struct flow_edge *edge = e->edges; edge < e->edges + e->g->a->calls.count; edge++) {
        unclaimed[edge->from] = saturated_sum(unclaimed[edge->from], MAX(edge->weight, 0));
        unclaimed[edge->to] = saturated_sum(unclaimed[edge->to], -MAX(edge->weight, 0));
    }
    return unclaimed;
}

/* A cycle that is a root is entered at the func that most of its cost starts in. */
static void start_at_roots(struct estimator *e) {
    const struct components *c = &e->flow.components;
    const int64_t *unclaimed = find_unclaimed(e);
    for (uint32_t component = 0; component < c->count; component++) {
        struct share share = {e->flow.root_share[component],
                              e->flow.doubtful[component] && e->g->a->is_filtered};
        if (!share.cost)
            continue;
        func_id func = {c->members[c->first[component]]};
        for (uint32_t i = c->first[component]; i < c->first[component + 1]; i++)
            if (unclaimed[c->members[i]] > unclaimed[func.index])
                func.index = c->members[i];
        share.estimated |= components_size(c, component) > 1 && unclaimed[func.index] != share.cost;
        arrive(e, (struct arrival){func, grower_start(e->g, func, share), share}, 0);
    }
}

/* The costliest call to each func, as a row of `calls` plus one. */
static uint32_t *find_chief_calls(struct estimator *e) {
    uint32_t *chief = arena_alloc(&e->scratch, e->g->a->profile->funcs.count, sizeof *chief);
    for (uint32_t row = 0; row < e->g->a->calls.count; row++) {
        uint32_t *best = &chief[e->edges[row].to];
        if (e->edges[row].from != e->edges[row].to &&
            (!*best || e->edges[row].weight > e->edges[*best - 1].weight))
            *best = row + 1;
    }
    return chief;
}

/* A func that the tree never reached goes below its costliest caller. So that no stack grows with
 * the profile, a long chain of them starts anew at the root. */
static void place_the_rest(struct estimator *e) {
    const struct analysis *a = e->g->a;
    const uint32_t *chief = find_chief_calls(e);
    uint32_t *depths = arena_alloc(&e->scratch, a->profile->funcs.count, sizeof *depths);
    index_list chain = {0};
    for (uint32_t first = 0; first < a->profile->funcs.count; first++) {
        for (uint32_t func = first; !e->placed_for[func] && !depths[func] && e->own[first];) {
            depths[func] = MOST_EXPORTED_DEPTH;
            VEC_PUSH(&chain, func);
            func = chief[func] ? e->edges[chief[func] - 1].from : func;
        }
        while (chain.count) {
            uint32_t func = chain.items[--chain.count];
            const struct site *call = chief[func] ? site_at(&a->calls, chief[func] - 1) : NULL;
            bool is_root = !call || depths[call->func.index] == MOST_EXPORTED_DEPTH;
            struct share share = {0, true};
            depths[func] = is_root ? 1 : depths[call->func.index] + 1;
            e->placed_at[func] =
                is_root ? grower_start(e->g, (func_id){func}, share)
                        : grower_call(e->g, e->placed_at[call->func.index], call, share, -1);
        }
    }
    VEC_FREE(&chain);
}

/* Scales each func's arrivals so that they add up to its own cost. */
static void make_funcs_whole(struct estimator *e) {
    struct grower *g = e->g;
    size_t func_count = g->a->profile->funcs.count, kept = 0;
    bool has_negatives = event_set_has(g->a->with_negatives, g->options.event);
    struct splitter *splitters = arena_alloc(&e->scratch, func_count, sizeof *splitters);
    place_the_rest(e);
    for (size_t i = 0; i < g->arrivals.count && !has_negatives; i++) {
        if (g->arrivals.items[i].share.cost <= 0)
            continue;
        splitters[g->arrivals.items[i].func.index].whole += g->arrivals.items[i].share.cost;
        g->arrivals.items[kept++] = g->arrivals.items[i];
    }
    g->arrivals.count = kept;
    for (size_t i = 0; i < kept; i++) {
        struct arrival *arrival = &g->arrivals.items[i];
        splitters[arrival->func.index].amount = e->own[arrival->func.index];
        arrival->share.cost = splitter_take(&splitters[arrival->func.index], arrival->share.cost);
    }
    for (uint32_t func = 0; func < func_count; func++)
        if (!splitters[func].whole)
            add_own(e, (struct arrival){{func}, e->placed_at[func], {e->own[func], true}});
}

void grow_from_arcs(struct grower *g) {
    enum { LEAST_BUDGET = 400000, BUDGET_FOR_EXPORT = 60000 };
    const struct analysis *a = g->a;
    size_t funcs = a->profile->funcs.count;
    struct estimator e = {.g = g,
                          .budget = (g->options.by_line ? BUDGET_FOR_EXPORT : LEAST_BUDGET) +
                                    2 * (int64_t)(a->calls.count + a->holder_count)};
    e.budget = g->options.work ? MIN(e.budget, g->options.work) : e.budget;
    e.edges = arena_alloc(&e.scratch, a->calls.count, sizeof *e.edges);
    e.calls = buckets_of_table(&e.scratch, &a->calls, offsetof(struct site, func), funcs);
    e.own = arena_alloc(&e.scratch, funcs, sizeof *e.own);
    e.placed_at = arena_alloc(&e.scratch, funcs, sizeof *e.placed_at);
    e.placed_for = arena_alloc(&e.scratch, funcs, sizeof *e.placed_for);
    e.calls_only_as_root = arena_alloc(&e.scratch, funcs, sizeof(bool));
    e.is_guessed = arena_alloc(&e.scratch, funcs, sizeof(bool));
    e.is_opaque = arena_alloc(&e.scratch, funcs, sizeof(bool));
    solve_flow(&e);
    find_thread_starts(&e);
    if (g->options.owner)
        find_opaque(&e);
    start_at_roots(&e);
    while (e.waiting.count && e.budget > 0)
        spread(&e, priority_queue_pop(&e.waiting).item);
    for (size_t i = 0; i < e.waiting.count; i++)
        cut_short(&e, e.visits.items[e.waiting.items[i].item].arrival);
    if (g->options.by_line)
        make_funcs_whole(&e);
    VEC_FREE(&e.visits);
    VEC_FREE(&e.waiting);
    VEC_FREE(&e.frontier);
    components_free(&e.flow.components);
    arena_free(&e.scratch);
}
