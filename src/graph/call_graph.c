#include "graph/call_graph.h"

#include <string.h>

struct call_graph call_graph_make(uint32_t function_count, size_t expected_arcs) {
    /* A cycle has at least two members. */
    size_t most_nodes = (size_t)function_count + function_count / 2 + 1;
    struct call_graph g = {.function_count = function_count,
                           .nodes = xreallocarray(NULL, most_nodes, sizeof *g.nodes)};
    memset(g.nodes, 0, function_count * sizeof *g.nodes);
    VEC_RESERVE(&g.arcs, expected_arcs);
    return g;
}

static void free_lists(struct arc_lists *lists) {
    free(lists->first);
    free(lists->arcs);
}

void call_graph_free(struct call_graph *g) {
    free(g->nodes);
    VEC_FREE(&g->arcs);
    free_lists(&g->out);
    free_lists(&g->in);
    components_free(&g->components);
    *g = (struct call_graph){0};
}

void call_graph_add_arc(struct call_graph *g, uint32_t caller, uint32_t callee, uint64_t calls,
                        double cost) {
    VEC_PUSH(&g->arcs, (struct call_arc){caller, callee, calls, .children = cost});
}

static struct arc_lists list_arcs(const struct call_graph *g, bool by_caller) {
    struct arc_lists lists = {xcalloc((size_t)g->function_count + 1, sizeof(uint32_t)),
                              xcalloc(g->arcs.count + 1, sizeof(uint32_t))};
    const struct call_arc *arcs = g->arcs.items;
    for (size_t id = 0; id < g->arcs.count; id++)
        lists.first[by_caller ? arcs[id].caller : arcs[id].callee]++;
    for (uint32_t function = 0; function < g->function_count; function++)
        lists.first[function + 1] += lists.first[function];
    /* Each list fills from its end, which leaves `first` at its start. */
    for (size_t id = 0; id < g->arcs.count; id++)
        lists.arcs[--lists.first[by_caller ? arcs[id].caller : arcs[id].callee]] = (uint32_t)id;
    return lists;
}

/* Going by caller needs no hash table, whose cache misses would be the largest cost. */
static void merge_arcs(struct call_graph *g) {
    struct arc_lists out = list_arcs(g, true);
    struct call_arc *arcs = g->arcs.items;
    struct {
        uint32_t caller_plus_one, arc;
    } *latest = xcalloc((size_t)g->function_count + 1, sizeof *latest); /* by callee */
    for (size_t i = g->arcs.count; i--;) {
        struct call_arc *arc = &arcs[out.arcs[i]];
        if (latest[arc->callee].caller_plus_one == arc->caller + 1) {
            arcs[latest[arc->callee].arc].calls += arc->calls;
            arcs[latest[arc->callee].arc].children += arc->children;
            arc->is_cut = true;
        } else {
            latest[arc->callee].caller_plus_one = arc->caller + 1;
            latest[arc->callee].arc = out.arcs[i];
        }
    }
    size_t kept = 0;
    for (size_t id = 0; id < g->arcs.count; id++)
        if (!arcs[id].is_cut)
            arcs[kept++] = arcs[id];
    g->arcs.count = kept;
    free(latest);
    free_lists(&out);
}

void call_graph_link(struct call_graph *g) {
    if (!g->out.first) {
        merge_arcs(g);
        g->out = list_arcs(g, true);
        g->in = list_arcs(g, false);
    }
    uint32_t *targets = xcalloc(g->arcs.count + 1, sizeof *targets);
    for (size_t i = 0; i < g->arcs.count; i++) {
        const struct call_arc *arc = &g->arcs.items[g->out.arcs[i]];
        targets[i] = arc->is_cut ? arc->caller : arc->callee;
    }
    components_free(&g->components);
    g->components = components_find(&(struct adjacency){g->function_count, g->out.first, targets});
    free(targets);
}

/* Cycles are numbered in the order of the members through which the search entered them. */
static void number_cycles(struct call_graph *g) {
    for (uint32_t function = 0; function < g->function_count; function++) {
        uint32_t component = g->components.of_node[function];
        struct id_span members = call_graph_members(g, component);
        g->nodes[function].component = component;
        if (members.count == 1 || members.ids[0] != function)
            continue;
        uint32_t number = ++g->cycle_count;
        *call_graph_cycle(g, number) = (struct call_node){.cycle = number, .component = component};
        for (uint32_t i = 0; i < members.count; i++)
            g->nodes[members.ids[i]].cycle = number;
    }
}

static void count_call(struct call_node *node, const struct call_arc *arc) {
    node->calls += arc->calls;
    if (!arc->is_cut)
        node->sharing_calls += arc->calls;
}

static void count_calls(struct call_graph *g) {
    for (size_t id = 0; id < g->arcs.count; id++) {
        struct call_arc *arc = &g->arcs.items[id];
        struct call_node *callee = &g->nodes[arc->callee];
        __builtin_prefetch(&g->nodes[g->arcs.items[MIN(id + 16, g->arcs.count - 1)].callee].calls);
        arc->is_inner = callee->component == g->nodes[arc->caller].component;
        if (arc->caller == arc->callee) {
            callee->inner_calls += arc->calls;
            continue;
        }
        count_call(callee, arc);
        if (callee->cycle && !arc->is_inner)
            count_call(call_graph_cycle(g, callee->cycle), arc);
        else if (callee->cycle && !arc->is_cut)
            call_graph_cycle(g, callee->cycle)->inner_calls += arc->calls;
    }
}

static bool passes_time(const struct call_arc *arc) {
    return !arc->is_cut && !arc->is_inner;
}

/* The part of the callee's (or its cycle's) time that an arc stands for. */
static double share_of(const struct call_graph *g, const struct call_arc *arc,
                       const struct call_node *whole, double measured_total) {
    if (g->is_measured)
        return measured_total > 0 ? arc->children / measured_total : 0;
    return whole->sharing_calls ? (double)arc->calls / (double)whole->sharing_calls : 0;
}

static double measured_entries(const struct call_graph *g, struct id_span members) {
    double total = 0;
    for (uint32_t i = 0; g->is_measured && i < members.count; i++) {
        struct id_span in = arc_list(&g->in, members.ids[i]);
        for (uint32_t j = 0; j < in.count; j++)
            if (passes_time(&g->arcs.items[in.ids[j]]))
                total += g->arcs.items[in.ids[j]].children;
    }
    return total;
}

/* A function or cycle is printed if a caller is, and keeps the mean of its callers' fractions. */
static void inherit(const struct call_graph *g, struct id_span members, struct call_node *whole) {
    double measured_total = measured_entries(g, members);
    for (uint32_t i = 0; i < members.count; i++) {
        struct id_span in = arc_list(&g->in, members.ids[i]);
        for (uint32_t j = 0; j < in.count; j++) {
            const struct call_arc *arc = &g->arcs.items[in.ids[j]];
            if (!passes_time(arc))
                continue;
            const struct call_node *caller = &g->nodes[arc->caller];
            whole->is_printed |= caller->is_printed;
            whole->fraction += caller->fraction * share_of(g, arc, whole, measured_total);
        }
    }
    /* gprof hides a cycle that nothing enters. In a measured profile it may be the whole run. */
    if (g->is_measured && whole->cycle && measured_total <= 0) {
        whole->is_printed |= !g->prints_included_only;
        whole->fraction = !g->times_included_only;
    }
}

static bool is_chosen(bool inherited, struct choice choice, bool included_only) {
    return choice.included || (!choice.excluded && (inherited || !included_only));
}

static void apply_choices(struct call_graph *g, struct call_node *node,
                          const struct call_node *whole) {
    double fraction = whole->fraction;
    node->is_printed = is_chosen(whole->is_printed, node->print_choice, g->prints_included_only);
    if (!is_chosen(fraction != 0, node->time_choice, g->times_included_only))
        node->fraction = 0;
    else
        node->fraction = fraction != 0 ? fraction : 1;
    node->kept_self = node->self * node->fraction;
    g->kept_total += node->kept_self;
}

/* Asks for the arcs, and then for their other ends, of the functions that are soon to be visited:
 * callers on the way down from the roots (a `step` of -1), and callees on the way up. */
PREFETCHER prefetch_ahead(const struct call_graph *g, const uint32_t *order, size_t at, int step) {
    const struct arc_lists *lists = step < 0 ? &g->in : &g->out;
    if (at < 4 || at + 4 >= g->function_count)
        return;
    const uint32_t *now = order + at;
    __builtin_prefetch(&lists->first[now[4 * step]]);
    __builtin_prefetch(&g->nodes[now[4 * step]].fraction);
    __builtin_prefetch(arc_list(lists, now[3 * step]).ids);
    call_graph_prefetch(g, arc_list(lists, now[2 * step]));
    struct id_span arcs = arc_list(lists, now[step]);
    for (uint32_t i = 0; i < MIN(arcs.count, 64); i++) {
        const struct call_arc *arc = &g->arcs.items[arcs.ids[i]];
        const struct call_node *other = &g->nodes[step < 0 ? arc->caller : arc->callee];
        __builtin_prefetch(other);
        __builtin_prefetch(&other->is_printed);
    }
}

static void choose_from_roots(struct call_graph *g, const uint32_t *order) {
    for (uint32_t component = g->components.count; component--;) {
        struct id_span members = call_graph_members(g, component);
        struct call_node *whole = call_graph_whole(g, members.ids[0]);
        prefetch_ahead(g, order, g->components.first[component], -1);
        inherit(g, members, whole);
        for (uint32_t i = members.count; i--;)
            apply_choices(g, &g->nodes[order[g->components.first[component] + i]], whole);
        if (!whole->cycle)
            continue;
        for (uint32_t i = 0; i < members.count; i++)
            if (g->nodes[members.ids[i]].fraction != 0)
                whole->self += g->nodes[members.ids[i]].self;
        whole->kept_self = whole->fraction * whole->self;
    }
}

static void charge(struct call_node *node, double time, double fraction) {
    node->children += time;
    node->kept_children += fraction * time;
}

/* `full` is what each callee (or cycle) would cost if no choice had dropped any time below it. */
static void gather(struct call_graph *g, uint32_t function, double *full) {
    struct call_node *caller = &g->nodes[function];
    struct id_span out = arc_list(&g->out, function);
    full[caller->component] += caller->self;
    for (uint32_t i = 0; i < out.count; i++) {
        struct call_arc *arc = &g->arcs.items[out.ids[i]];
        const struct call_node *whole = call_graph_whole(g, arc->callee);
        double share = 0;
        if (passes_time(arc)) {
            full[caller->component] += arc->children;
            if (caller->fraction != 0 && g->nodes[arc->callee].fraction != 0)
                share = share_of(g, arc, whole, g->is_measured ? full[whole->component] : 0);
        }
        arc->self = whole->self * share;
        arc->children = whole->children * share;
        charge(caller, arc->self + arc->children, caller->fraction);
        if (caller->cycle)
            charge(call_graph_cycle(g, caller->cycle), arc->self + arc->children, caller->fraction);
        arc->self *= caller->fraction;
        arc->children *= caller->fraction;
    }
}

/* The functions from the leaves up, and those of one cycle in their own order. */
static uint32_t *order_functions(const struct call_graph *g) {
    uint32_t *order = xcalloc((size_t)g->function_count + 1, sizeof *order);
    uint32_t *placed = xcalloc((size_t)g->components.count + 1, sizeof *placed);
    for (uint32_t function = 0; function < g->function_count; function++) {
        uint32_t component = g->components.of_node[function];
        order[g->components.first[component] + placed[component]++] = function;
    }
    free(placed);
    return order;
}

void call_graph_propagate(struct call_graph *g) {
    call_graph_link(g);
    number_cycles(g);
    count_calls(g);
    uint32_t *order = order_functions(g);
    choose_from_roots(g, order);
    double *full = xcalloc((size_t)g->components.count + 1, sizeof *full);
    for (uint32_t i = 0; i < g->function_count; i++) {
        prefetch_ahead(g, order, i, 1);
        gather(g, order[i], full);
    }
    free(full);
    free(order);
}
