/* Tarjan's algorithm, with the path kept in an array. */
#include "graph/cycles.h"

#include "base/alloc.h"

#include <string.h>

struct adjacency adjacency_make(struct arena *arena, const struct edge *edges, size_t edge_count,
                                size_t node_count) {
    struct buckets b =
        buckets_make(arena, (const uint32_t *)edges, sizeof *edges, edge_count, node_count);
    for (uint32_t i = 0; i < b.first[node_count]; i++)
        b.order[i] = edges[b.order[i]].to;
    return (struct adjacency){(uint32_t)node_count, b.first, b.order};
}

/* Above every real rank, so a node that has its component lowers no other's `low`. */
static const uint32_t RANK_CLOSED = UINT32_MAX;

struct search_step {
    uint32_t node, next_edge;
    uint32_t low; /* the lowest rank that the node reaches */
};

struct search {
    const struct adjacency *graph;
    struct components *found;
    uint32_t *rank; /* one more than the node's position in `open`; 0 until it is met */
    uint32_t *open, open_count;
    struct search_step *path;
    uint32_t depth;
};

static void enter(struct search *s, uint32_t node) {
    s->open[s->open_count++] = node;
    s->rank[node] = s->open_count;
    s->path[s->depth++] = (struct search_step){node, s->graph->first[node], s->open_count};
}

static void close_component(struct search *s, uint32_t head) {
    struct components *found = s->found;
    uint32_t start = s->rank[head] - 1, size = s->open_count - start;
    uint32_t *members = found->members + found->first[found->count];
    memcpy(members, s->open + start, size * sizeof *members);
    for (uint32_t i = 0; i < size; i++) {
        found->of_node[members[i]] = found->count;
        s->rank[members[i]] = RANK_CLOSED;
    }
    found->first[found->count + 1] = found->first[found->count] + size;
    found->count++;
    s->open_count = start;
}

static void search_from(struct search *s, uint32_t root) {
    for (enter(s, root); s->depth;) {
        struct search_step *step = &s->path[s->depth - 1];
        if (step->next_edge < s->graph->first[step->node + 1]) {
            uint32_t target = s->graph->targets[step->next_edge++];
            if (s->rank[target])
                step->low = MIN(step->low, s->rank[target]);
            else
                enter(s, target);
            continue;
        }
        s->depth--;
        if (step->low == s->rank[step->node])
            close_component(s, step->node);
        else
            step[-1].low = MIN(step[-1].low, step->low);
    }
}

struct components components_find(const struct adjacency *graph) {
    size_t size = (size_t)graph->node_count + 1;
    struct components found = {.of_node = xcalloc(size, sizeof(uint32_t)),
                               .first = xcalloc(size, sizeof(uint32_t)),
                               .members = xcalloc(size, sizeof(uint32_t))};
    struct search s = {.graph = graph,
                       .found = &found,
                       .rank = xcalloc(size, sizeof *s.rank),
                       .open = xcalloc(size, sizeof *s.open),
                       .path = xcalloc(size, sizeof *s.path)};
    for (uint32_t node = 0; node < graph->node_count; node++)
        if (!s.rank[node])
            search_from(&s, node);
    free(s.rank);
    free(s.open);
    free(s.path);
    return found;
}

void components_free(struct components *components) {
    free(components->of_node);
    free(components->first);
    free(components->members);
    *components = (struct components){0};
}
