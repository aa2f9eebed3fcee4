#include "analysis/graph/flow.h"

#include "base/alloc.h"

struct solver {
    struct flow flow;
    struct flow_edge *edges;
    struct buckets entering; /* edges by the component that they enter */
};

static void share_component(struct solver *s, uint32_t component) {
    const uint32_t *edges = s->entering.order + s->entering.first[component];
    size_t count = s->entering.first[component + 1] - s->entering.first[component];
    int64_t mass = s->flow.mass[component], claimed = 0;
    size_t claimants = 0;
    for (size_t i = 0; i < count; i++) {
        claimed += MAX(s->edges[edges[i]].weight, 0);
        claimants += s->edges[edges[i]].weight > 0;
    }
    int64_t shared = MAX(MIN(mass, claimed), 0);
    s->flow.root_share[component] = mass - shared;
    struct splitter splitter = {.amount = shared, .whole = claimed};
    for (size_t i = 0; i < count; i++) {
        struct flow_edge *edge = &s->edges[edges[i]];
        if (edge->weight <= 0)
            continue;
        edge->share = splitter_take(&splitter, edge->weight);
        edge->estimated =
            s->flow.doubtful[component] || (shared && shared != claimed && claimants > 1);
        if (edge->from == FLOW_SINK)
            continue;
        uint32_t caller = s->flow.components.of_node[edge->from];
        s->flow.mass[caller] += edge->share;
        s->flow.doubtful[caller] |= edge->estimated;
    }
}

struct flow flow_solve(const int64_t *own, const bool *own_estimated, size_t vertex_count,
                       struct flow_edge *edges, size_t edge_count, struct arena *arena) {
    struct edge *plain = arena_alloc(arena, edge_count, sizeof *plain);
    for (size_t i = 0; i < edge_count; i++)
        plain[i] = (struct edge){edges[i].from, edges[i].to};
    struct adjacency graph = adjacency_make(arena, plain, edge_count, vertex_count);
    struct solver s = {.flow.components = components_find(&graph), .edges = edges};
    const uint32_t *component_of = s.flow.components.of_node;
    size_t count = s.flow.components.count;
    s.flow.mass = arena_alloc(arena, count, sizeof *s.flow.mass);
    s.flow.root_share = arena_alloc(arena, count, sizeof *s.flow.root_share);
    s.flow.doubtful = arena_alloc(arena, count, sizeof *s.flow.doubtful);
    for (size_t vertex = 0; vertex < vertex_count; vertex++) {
        s.flow.mass[component_of[vertex]] += own[vertex];
        s.flow.doubtful[component_of[vertex]] |= own_estimated && own_estimated[vertex];
    }
    for (size_t i = 0; i < edge_count; i++) {
        uint32_t to = component_of[edges[i].to];
        bool is_inside = edges[i].from != FLOW_SINK && component_of[edges[i].from] == to;
        plain[i].from = is_inside ? UINT32_MAX : to;
    }
    s.entering = buckets_make(arena, &plain->from, sizeof *plain, edge_count, count);
    for (uint32_t component = 0; component < count; component++)
        share_component(&s, component);
    return s.flow;
}
