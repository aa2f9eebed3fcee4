/* gprof's analysis: cycles are collapsed, and time flows from the leaves to their callers.
 *
 * Make a graph, set the functions' times and choices, add the arcs, perhaps cut cycles, and then
 * propagate once. Time is in any one unit. All but the cutting is linear in functions and arcs.
 * Sums are formed in gprof's order, so that they round and tie as gprof's do. */
#pragma once

#include "base/alloc.h"
#include "graph/cycles.h"

/* What the user asked about a function. Including beats excluding. */
struct choice {
    bool included, excluded;
};

/* A function, or a cycle as a whole. */
struct call_node {
    double self; /* given for a function */
    struct choice print_choice, time_choice;

    uint64_t calls;         /* from other functions; of a cycle, from outside */
    uint64_t sharing_calls; /* those of `calls` that were not cut */
    uint64_t inner_calls;   /* from itself; of a cycle, between its members */
    double children;        /* of a member of a cycle: only what it calls outside the cycle */
    double fraction;        /* the part of its time that the time choices leave in the graph */
    double kept_self, kept_children; /* scaled by `fraction` */
    uint32_t cycle;                  /* the number, from 1, of the cycle that it is or is in */
    uint32_t component;
    bool is_printed;
};

struct call_arc {
    uint32_t caller, callee;
    uint64_t calls;
    /* The time that passes to the caller, from the callee itself and from its children. Until the
     * propagation, `children` holds all of a measured cost. */
    double self, children;
    bool is_cut;
    bool is_inner; /* set by the propagation: see call_graph_is_inner() */
};

/* Arc ids by function, the latest arc first. */
struct arc_lists {
    uint32_t *first, *arcs;
};

struct call_graph {
    /* Only what the user included is a root of the printed graph, or of the counted time. */
    bool prints_included_only, times_included_only;
    /* Arcs come with their true costs, so nothing is shared out by call count. */
    bool is_measured;

    uint32_t function_count, cycle_count;
    struct call_node *nodes; /* the functions, and then the cycles */
    VEC(struct call_arc) arcs;
    struct arc_lists out, in;
    struct components components;
    double kept_total; /* what 100% stands for */
};

struct call_graph call_graph_make(uint32_t function_count, size_t expected_arcs);
void call_graph_free(struct call_graph *g);

/* Adds to the arc from `caller` to `callee`. The calls of all arcs together must fit 64 bits.
 * `cost` counts only in a measured graph. */
void call_graph_add_arc(struct call_graph *g, uint32_t caller, uint32_t callee, uint64_t calls,
                        double cost);

/* Leaves one arc for each pair, in order of first arrival, and fills `out`, `in` and `components`,
 * which passes over cut arcs. No arc may be added later. */
void call_graph_link(struct call_graph *g);
void call_graph_propagate(struct call_graph *g);

typedef VEC(uint32_t) arc_ids;

/* Cuts arcs until no cycle has more than `most` members, and returns them in the order of cutting.
 * Every function stays reachable from its old roots, so no time is lost to them. */
arc_ids call_graph_cut_cycles(struct call_graph *g, uint32_t most);

static inline struct call_node *call_graph_cycle(const struct call_graph *g, uint32_t number) {
    return &g->nodes[g->function_count + number - 1];
}

/* The cycle that holds a function, or else the function. */
static inline struct call_node *call_graph_whole(const struct call_graph *g, uint32_t function) {
    uint32_t cycle = g->nodes[function].cycle;
    return cycle ? call_graph_cycle(g, cycle) : &g->nodes[function];
}

/* A call of a function by itself, or within a cycle. */
static inline bool call_graph_is_inner(const struct call_graph *g, const struct call_arc *arc) {
    return g->components.of_node[arc->caller] == g->components.of_node[arc->callee];
}

struct id_span {
    const uint32_t *ids;
    uint32_t count;
};

static inline struct id_span arc_list(const struct arc_lists *lists, uint32_t function) {
    const uint32_t *first = lists->first + function;
    return (struct id_span){lists->arcs + first[0], first[1] - first[0]};
}

static inline struct id_span call_graph_members(const struct call_graph *g, uint32_t component) {
    return (struct id_span){g->components.members + g->components.first[component],
                            components_size(&g->components, component)};
}

/* For a function that only prefetches: GCC takes it to have no effect, and drops calls of it. */
#define PREFETCHER __attribute__((always_inline)) static inline void

/* A list's arcs lie anywhere in memory; asking for all at once lets the cache misses overlap. */
PREFETCHER call_graph_prefetch(const struct call_graph *g, struct id_span arcs) {
    for (uint32_t i = 0; i < MIN(arcs.count, 64); i++) {
        __builtin_prefetch(&g->arcs.items[arcs.ids[i]]);
        __builtin_prefetch(&g->arcs.items[arcs.ids[i]].is_cut);
    }
}
