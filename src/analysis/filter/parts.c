/* How much of each function lies in or below a match, judged by the arcs alone. */
#include "analysis/filter/filterer.h"

#include <math.h>

/* A func's part is the weighted mean of its links' parts: 1 for a link that matches, else the part
 * of the func at its other end. */
struct func_link {
    uint32_t func, other;
    double weight;
    bool matches;
};

#define NO_OTHER UINT32_MAX

typedef VEC(struct func_link) link_list;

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

/* A link as a sweep reads it. */
struct sweep_link {
    double weight;
    uint32_t from; /* a func, or one of the two constant parts that follow the funcs' */
    uint32_t func;
};

typedef VEC(struct sweep_link) sweep_link_list;

/* In the order of a sweep, which then reads straight on. A func with no match in reach stays 0. */
static sweep_link_list line_up(const link_list *links, const uint32_t *order, const double *parts,
                               size_t count, struct arena *scratch) {
    struct buckets own =
        buckets_make(scratch, &links->items->func, sizeof *links->items, links->count, count);
    sweep_link_list line = {0};
    for (size_t n = 0; n < count; n++) {
        uint32_t func = order[n], none = (uint32_t)count, all = none + 1;
        for (uint32_t i = own.first[func]; parts[func] && i < own.first[func + 1]; i++) {
            const struct func_link *link = &links->items[own.order[i]];
            uint32_t from = link->matches ? all : link->other == NO_OTHER ? none : link->other;
            VEC_PUSH(&line, (struct sweep_link){link->weight, from, func});
        }
    }
    return line;
}

/* Returns the largest change. */
static double sweep(const sweep_link_list *line, double *parts) {
    double change = 0;
    for (size_t i = 0; i < line->count;) {
        uint32_t func = line->items[i].func;
        double sum = 0, whole = 0;
        for (; i < line->count && line->items[i].func == func; i++) {
            sum += line->items[i].weight * parts[line->items[i].from];
            whole += line->items[i].weight;
        }
        double part = whole > 0 ? sum / whole : parts[func];
        change = MAX(change, fabs(part - parts[func]));
        parts[func] = part;
    }
    return change;
}

/* `order` lists the funcs so that one sweep settles all but cycles. */
static double *solve_parts(const link_list *links, const uint32_t *order, size_t count,
                           struct arena *scratch) {
    enum { LEAST_SWEEPS = 20, WORK = 20000000 };
    double *parts = arena_alloc(scratch, count + 2, sizeof *parts);
    if (!links->count)
        return parts;
    parts[count + 1] = 1;
    seed_parts(parts, count, links, scratch);
    sweep_link_list line = line_up(links, order, parts, count, scratch);
    size_t sweeps = LEAST_SWEEPS + WORK / (links->count + count);
    while (sweeps-- && sweep(&line, parts) > 1e-12) {
    }
    VEC_FREE(&line);
    return parts;
}

struct filter_graph filter_graph_make(const struct filterer *f, const struct table *calls,
                                      struct arena *arena) {
    size_t count = f->from->profile->funcs.count;
    double *by_func = arena_alloc(arena, 4 * count, sizeof *by_func);
    return (struct filter_graph){calls,
                                 arena_alloc(arena, calls->count, sizeof(double)),
                                 by_func,
                                 by_func + count,
                                 by_func + 2 * count,
                                 by_func + 3 * count};
}

static void add_link(link_list *links, struct func_link link) {
    if (link.weight > 0)
        VEC_PUSH(links, link);
}

struct filter_parts filter_graph_solve(const struct filterer *f, const struct filter_graph *graph,
                                       struct arena *arena) {
    const struct analysis *a = f->from;
    size_t count = a->profile->funcs.count, edge_count = 0;
    double *unclaimed = arena_alloc(arena, count, sizeof *unclaimed);
    struct edge *edges = arena_alloc(arena, graph->calls->count, sizeof *edges);
    link_list up = {0}, down = {0};
    for (size_t row = 0; row < graph->calls->count; row++) {
        const struct site *call = site_at(graph->calls, row);
        uint32_t from = call->func.index, to = call->callee.index;
        double cost = graph->weights[row];
        bool matches = filter_site_matches(f, call);
        if ((from == to && !matches) || (!cost && graph->calls != &a->calls))
            continue;
        edges[edge_count++] = (struct edge){from, to};
        unclaimed[from] += cost;
        unclaimed[to] -= cost;
        VEC_PUSH(&up, (struct func_link){to, from, cost, matches});
        VEC_PUSH(&down, (struct func_link){from, to, cost,
                                           matches || f->matched[holder_of(a, call->callee)]});
    }
    for (uint32_t func = 0; func < count; func++) {
        unclaimed[func] += graph->matching[func] + graph->other[func] -
                           graph->unrecorded_under[func] - graph->unrecorded_other[func];
        add_link(&down, (struct func_link){func, NO_OTHER, graph->matching[func], true});
        add_link(&down, (struct func_link){func, NO_OTHER, graph->other[func], false});
        add_link(&up, (struct func_link){func, NO_OTHER, graph->unrecorded_under[func], true});
        add_link(&up, (struct func_link){func, NO_OTHER,
                                         graph->unrecorded_other[func] + MAX(unclaimed[func], 0),
                                         false});
    }
    struct adjacency adjacency = adjacency_make(arena, edges, edge_count, count);
    struct components components = components_find(&adjacency);
    uint32_t *downward = arena_alloc(arena, count, sizeof *downward);
    for (size_t i = 0; i < count; i++)
        downward[i] = components.members[count - 1 - i];
    struct filter_parts parts = {solve_parts(&up, downward, count, arena),
                                 solve_parts(&down, components.members, count, arena)};
    components_free(&components);
    VEC_FREE(&up);
    VEC_FREE(&down);
    return parts;
}

static double part_under(const struct filterer *f, const struct filter_parts *parts,
                         const struct site *call) {
    bool matches = filter_site_matches(f, call) || f->matched[holder_of(f->from, call->callee)];
    return matches ? 1 : parts->under[call->func.index];
}

double filter_part_of_call(const struct filterer *f, const struct filter_parts *parts,
                           const struct site *call) {
    double under = part_under(f, parts, call), reaching = parts->reaching[call->callee.index];
    return reaching == 1 ? 1 : under + (1 - under) * reaching;
}

double filter_part_of_count(const struct filterer *f, const struct filter_parts *parts,
                            const struct site *call) {
    return f->keeps_matches && parts->reaching[call->callee.index] > 0 ? 1
                                                                       : part_under(f, parts, call);
}

int64_t filter_scale(int64_t value, double part) {
    return (int64_t)llroundl((long double)value * part);
}
