#include "analysis/stacks/tree.h"

#include "analysis/graph/flow.h"
#include "analysis/graph/hosts.h"
#include "base/heap.h"

struct grower {
    struct call_tree *tree;
    const struct analysis *a;
    struct table branches; /* by tree node, edge (parent, node): the cost of its chief call */
    int64_t least;         /* inclusive cost of a function whose callees are wanted */
};

/* What a site adds to the tree. */
struct share {
    int64_t cost;
    bool estimated;
};

/* Direct recursion stays in its node. */
static uint32_t descend(struct grower *g, uint32_t parent, uint32_t node, const struct level *from,
                        struct share share) {
    if (g->tree->nodes.items[parent].node == node)
        return parent;
    uint32_t child = table_intern(&g->branches, &(struct edge){parent, node});
    if (child == g->tree->nodes.count)
        VEC_PUSH(&g->tree->nodes, (struct tree_node){.node = node, .parent = parent, .calls = -1});
    struct tree_node *t = &g->tree->nodes.items[child];
    t->estimated |= share.estimated;
    if (from && share.cost >= *table_values(&g->branches, child)) {
        *table_values(&g->branches, child) = share.cost;
        t->call_file = from->file;
        t->call_line = from->line;
    }
    return child;
}

/* From the tree node of the site's symbol down through its inlined calls. */
static uint32_t descend_inlined(struct grower *g, uint32_t at, const struct site *site,
                                struct share share) {
    struct level levels[MAX_LEVELS];
    size_t count = analysis_levels(g->a, site, levels);
    at = descend(g, at, levels[count - 1].node, NULL, share);
    while (--count)
        at = descend(g, at, levels[count - 1].node, &levels[count], share);
    return at;
}

static uint32_t descend_call(struct grower *g, uint32_t at, const struct site *call,
                             struct share share) {
    if (analysis_is_continuation(g->a, call))
        return at;
    struct level from = {.file = call->file, .line = call->line};
    return descend(g, descend_inlined(g, at, call, share), host_of(g->a, call->callee), &from,
                   share);
}

static void add_calls(struct grower *g, uint32_t at, const struct site *call, int64_t calls) {
    struct tree_node *t = &g->tree->nodes.items[at];
    if (g->a->profile->flags & PROFILE_HAS_CALLS && !analysis_is_continuation(g->a, call) &&
        analysis_node_at(g->a, call->func, call->frame) != t->node)
        t->calls = MAX(t->calls, 0) + calls;
}

static void grow_from_stacks(struct grower *g) {
    const struct analysis *a = g->a;
    const struct profile *p = a->profile;
    const struct stacks *s = &a->hosts->stacks;
    size_t event = g->tree->event;
    uint32_t *nodes = xcalloc(p->contexts.count, sizeof *nodes);
    g->tree->of_rows = xcalloc(p->stack_self.count, sizeof *g->tree->of_rows);
    for (uint32_t context = 1; context < p->contexts.count; context++) {
        if (!s->live[context])
            continue;
        uint32_t parent = profile_context(p, (context_id){context})->parent.index;
        struct site call = stacks_call_into(p, context);
        struct share share = {s->totals[context * a->event_count + event], false};
        nodes[context] = parent ? descend_call(g, nodes[parent], &call, share)
                                : descend(g, 0, host_of(a, call.callee), NULL, share);
    }
    for (uint32_t i = 0; i < s->rows.first[p->contexts.count]; i++) {
        uint32_t row = s->rows.order[i];
        const struct self_key *key = table_key(&p->stack_self, row);
        struct site site = stacks_site_of_row(p, row);
        struct share share = {table_values(&p->stack_self, row)[event], false};
        if (!share.cost)
            continue;
        uint32_t at = descend_inlined(g, nodes[key->context.index], &site, share);
        g->tree->nodes.items[at].self += share.cost;
        g->tree->of_rows[row] = at;
    }
    for (size_t row = 0; row < p->stack_calls.count; row++) {
        const struct stack_calls_key *key = table_key(&p->stack_calls, row);
        struct site call = stacks_call_into(p, key->context.index);
        if (nodes[key->context.index] && call.func.index && analysis_has_unit(a, key->unit))
            add_calls(g, nodes[key->context.index], &call, *table_values(&p->stack_calls, row));
    }
    free(nodes);
}

/* A cost that has reached a func at a tree node, and is yet to be spread over what it ran. */
struct arrival {
    uint32_t at, func;
    struct share share;
};

struct estimator {
    struct grower *g;
    struct flow flow;
    struct flow_edge *edges;     /* by row of the analysis's `calls` */
    struct buckets calls, sites; /* rows of `calls` and of the hosts' `frames`, by func */
    VEC(struct arrival) arrivals;
    struct heap waiting;              /* arrivals */
    struct heap frontier;             /* calls within the cycle at hand */
    uint32_t *placed_at, *placed_for; /* by func: its tree node, for this arrival plus one */
    bool *calls_only_as_root;         /* by func */
    int64_t budget;
};

/* The tree node keeps the cost of its callees as its own. */
static void cut_short(struct estimator *e, struct arrival arrival) {
    struct tree_node *t = &e->g->tree->nodes.items[arrival.at];
    t->self += arrival.share.cost;
    t->split_by_guess = true;
    t->cut |= e->calls.first[arrival.func] != e->calls.first[arrival.func + 1];
}

static void arrive(struct estimator *e, uint32_t at, uint32_t func, struct share share) {
    const struct grower *g = e->g;
    const struct node *host = &g->a->nodes.items[host_of(g->a, (func_id){func})];
    bool is_root = !g->tree->nodes.items[at].parent;
    if (g->least > 0 && !is_root && host->cost.inclusive[g->tree->event] < g->least) {
        cut_short(e, (struct arrival){at, func, share});
        return;
    }
    heap_push(&e->waiting, share.cost, (uint32_t)e->arrivals.count);
    VEC_PUSH(&e->arrivals, (struct arrival){at, func, share});
}

/* Gives one func's own code and calls their part of the splitter's amount. */
static void spread_func(struct estimator *e, uint32_t func, struct splitter *splitter,
                        bool estimated) {
    const struct analysis *a = e->g->a;
    const struct table *frames = &a->hosts->frames;
    uint32_t at = e->placed_at[func];
    e->g->tree->nodes.items[at].split_by_guess |= estimated;
    for (uint32_t i = e->sites.first[func]; i < e->sites.first[func + 1]; i++, e->budget--) {
        uint32_t row = e->sites.order[i];
        int64_t cost = splitter_take(splitter, table_values(frames, row)[e->g->tree->event]);
        if (!cost)
            continue;
        uint32_t leaf =
            descend_inlined(e->g, at, site_at(frames, row), (struct share){cost, estimated});
        e->g->tree->nodes.items[leaf].self += cost;
    }
    for (uint32_t i = e->calls.first[func]; i < e->calls.first[func + 1]; i++, e->budget--) {
        uint32_t row = e->calls.order[i];
        const struct flow_edge *edge = &e->edges[row];
        if (e->flow.components.of_node[edge->to] == e->flow.components.of_node[func])
            heap_push(&e->frontier, edge->weight, row);
        struct share share = {splitter_take(splitter, edge->share), estimated || edge->estimated};
        bool recurses_inlined = edge->to == func && site_at(&a->calls, row)->frame.index;
        e->g->tree->nodes.items[at].split_by_guess |=
            recurses_inlined || (edge->estimated && !share.cost);
        if (!share.cost)
            continue;
        uint32_t callee = descend_call(e->g, at, site_at(&a->calls, row), share);
        add_calls(e->g, callee, site_at(&a->calls, row), table_values(&a->calls, row)[ARC_CALLS]);
        arrive(e, callee, edge->to, share);
    }
}

/* `clone` is a root in the new thread, where it calls, and is called in the old one, where it does
 * not. Returns whether the arrival was at such a func, whose cost then needs no sharing out. */
static bool spread_thread_start(struct estimator *e, struct arrival arrival, int64_t mass) {
    if (!e->calls_only_as_root[arrival.func])
        return false;
    int64_t own = arrival.share.cost;
    if (!e->g->tree->nodes.items[arrival.at].parent) {
        spread_func(e, arrival.func, &(struct splitter){.amount = mass, .whole = mass}, false);
        own -= mass;
    }
    e->g->tree->nodes.items[arrival.at].self += own;
    return true;
}

/* The funcs of a cycle are each placed once, below the costliest call that leads to them. */
static void spread(struct estimator *e, uint32_t number) {
    const struct analysis *a = e->g->a;
    struct arrival arrival = e->arrivals.items[number];
    uint32_t component = e->flow.components.of_node[arrival.func];
    struct splitter splitter = {.amount = arrival.share.cost, .whole = e->flow.mass[component]};
    bool estimated = arrival.share.estimated || splitter.amount != splitter.whole ||
                     a->profile->events[e->g->tree->event].inclusive == ACCURACY_ESTIMATED;
    e->placed_at[arrival.func] = arrival.at;
    e->placed_for[arrival.func] = number + 1;
    if (spread_thread_start(e, arrival, splitter.whole))
        return;
    bool is_cycle = components_size(&e->flow.components, component) > 1;
    spread_func(e, arrival.func, &splitter, estimated || is_cycle);
    while (e->frontier.count) {
        struct weighted next = heap_pop(&e->frontier);
        const struct site *call = site_at(&a->calls, next.item);
        if (e->placed_for[call->callee.index] == number + 1)
            continue;
        e->placed_for[call->callee.index] = number + 1;
        e->placed_at[call->callee.index] = descend_call(e->g, e->placed_at[call->func.index], call,
                                                        (struct share){next.weight, true});
        spread_func(e, call->callee.index, &splitter, true);
    }
}

/* A root that is called too, in no cycle and with nothing inlined in it. */
static bool may_start_threads(const struct estimator *e, uint32_t func, const int64_t *own) {
    uint32_t component = e->flow.components.of_node[func], first = e->sites.first[func];
    int64_t called = e->flow.mass[component] - e->flow.root_share[component];
    return e->flow.root_share[component] > 0 && called > 0 && called <= own[func] &&
           components_size(&e->flow.components, component) == 1 &&
           e->sites.first[func + 1] == first + 1 &&
           !site_at(&e->g->a->hosts->frames, e->sites.order[first])->frame.index;
}

static void find_thread_starts(struct estimator *e, const int64_t *own) {
    enum { CALLS = 1, IS_CALLED = 2 };
    const struct profile *p = e->g->a->profile;
    struct table roles = table_make(sizeof(struct edge), 1); /* by func and unit */
    for (uint32_t func = 0; func < p->funcs.count; func++)
        e->calls_only_as_root[func] = may_start_threads(e, func, own);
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

static void start_at_roots(struct estimator *e) {
    const struct components *c = &e->flow.components;
    for (uint32_t component = 0; component < c->count; component++) {
        struct share share = {e->flow.root_share[component], false};
        uint32_t func = c->members[c->first[component]];
        if (share.cost)
            arrive(e, descend(e->g, 0, host_of(e->g->a, (func_id){func}), NULL, share), func,
                   share);
    }
}

static void grow_from_arcs(struct grower *g) {
    enum { LEAST_BUDGET = 400000 };
    const struct analysis *a = g->a;
    const struct table *frames = &a->hosts->frames;
    size_t funcs = a->profile->funcs.count, event = g->tree->event;
    struct arena scratch = {0};
    struct estimator e = {.g = g,
                          .edges = arena_alloc(&scratch, a->calls.count, sizeof *e.edges),
                          .calls = buckets_make(&scratch, table_key(&a->calls, 0),
                                                sizeof(struct site), a->calls.count, funcs),
                          .sites = buckets_make(&scratch, table_key(frames, 0), sizeof(struct site),
                                                frames->count, funcs),
                          .placed_at = arena_alloc(&scratch, funcs, sizeof *e.placed_at),
                          .placed_for = arena_alloc(&scratch, funcs, sizeof *e.placed_for),
                          .calls_only_as_root = arena_alloc(&scratch, funcs, sizeof(bool)),
                          .budget = LEAST_BUDGET + 2 * (int64_t)(a->calls.count + frames->count)};
    int64_t *own = arena_alloc(&scratch, funcs, sizeof *own);
    for (size_t row = 0; row < frames->count; row++)
        own[site_at(frames, row)->func.index] += table_values(frames, row)[event];
    for (size_t row = 0; row < a->calls.count; row++)
        e.edges[row] =
            (struct flow_edge){.from = site_at(&a->calls, row)->func.index,
                               .to = site_at(&a->calls, row)->callee.index,
                               .weight = table_values(&a->calls, row)[ARC_INCLUSIVE + event]};
    e.flow = flow_solve(own, funcs, e.edges, a->calls.count, &scratch);
    find_thread_starts(&e, own);
    start_at_roots(&e);
    while (e.waiting.count && e.budget > 0)
        spread(&e, heap_pop(&e.waiting).item);
    for (size_t i = 0; i < e.waiting.count; i++)
        cut_short(&e, e.arrivals.items[e.waiting.items[i].item]);
    VEC_FREE(&e.arrivals);
    VEC_FREE(&e.waiting);
    VEC_FREE(&e.frontier);
    components_free(&e.flow.components);
    arena_free(&scratch);
}

static int compare_branches(const void *left, const void *right, void *grower) {
    const struct grower *g = grower;
    const struct tree_node *l = &g->tree->nodes.items[*(const uint32_t *)left];
    const struct tree_node *r = &g->tree->nodes.items[*(const uint32_t *)right];
    if (l->total != r->total)
        return COMPARE(r->total, l->total);
    return analysis_compare_nodes(&g->a->nodes.items[l->node], &g->a->nodes.items[r->node]);
}

static void link_branches(struct grower *g) {
    struct tree_node *nodes = g->tree->nodes.items;
    size_t count = g->tree->nodes.count;
    for (size_t i = 1; i < count; i++) {
        nodes[i].estimated |= nodes[nodes[i].parent].split_by_guess;
        nodes[i].split_by_guess |= nodes[i].estimated;
    }
    for (size_t i = count - 1; i > 0; i--) {
        nodes[i].total += nodes[i].self;
        nodes[nodes[i].parent].total += nodes[i].total;
        nodes[i].calls = nodes[i].estimated ? -1 : nodes[i].calls;
        g->tree->estimated |= nodes[i].split_by_guess;
    }
    struct arena scratch = {0};
    struct buckets children =
        buckets_make(&scratch, table_key(&g->branches, 0), sizeof(struct edge), count, count);
    for (size_t parent = 0; parent < count; parent++) {
        uint32_t *list = children.order + children.first[parent];
        size_t size = children.first[parent + 1] - children.first[parent];
        qsort_r(list, size, sizeof *list, compare_branches, g);
        while (size--) {
            nodes[list[size]].next_sibling = nodes[parent].first_child;
            nodes[parent].first_child = list[size];
        }
    }
    arena_free(&scratch);
}

void call_tree_build(struct call_tree *tree, const struct analysis *a, size_t event) {
    call_tree_build_top(tree, a, event, 0);
}

void call_tree_build_top(struct call_tree *tree, const struct analysis *a, size_t event,
                         int64_t least) {
    *tree =
        (struct call_tree){.event = event, .from_stacks = event_set_has(a->trusted_stacks, event)};
    struct grower g = {tree, a, table_make(sizeof(struct edge), 1), least};
    table_intern(&g.branches, &(struct edge){NO_NODE, NO_NODE});
    VEC_PUSH(&tree->nodes, (struct tree_node){.node = NO_NODE, .calls = -1});
    if (tree->from_stacks)
        grow_from_stacks(&g);
    else
        grow_from_arcs(&g);
    link_branches(&g);
    table_free(&g.branches);
}

void call_tree_free(struct call_tree *tree) {
    VEC_FREE(&tree->nodes);
    free(tree->of_rows);
    tree->of_rows = NULL;
}
