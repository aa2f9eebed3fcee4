/* Strongly connected components of a directed graph, in linear time and constant C stack. */
#pragma once

#include "base/order/buckets.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Node n has the edges first[n] to first[n + 1] - 1; edge e leads to targets[e]. */
struct adjacency {
    uint32_t node_count;
    const uint32_t *first; /* node_count + 1 entries */
    const uint32_t *targets;
};

struct edge {
    uint32_t from, to;
};

/* Edges that start at `node_count` or above are left out. */
struct adjacency adjacency_make(struct arena *arena, const struct edge *edges, size_t edge_count,
                                size_t node_count);

/* Components are numbered from the leaves up: an edge never leads to a higher number. Component c
 * holds members[first[c]] to members[first[c + 1] - 1], in the order that a depth-first search met
 * them. The search starts from each node in turn and follows a node's edges in their order. */
struct components {
    uint32_t count;
    uint32_t *of_node;
    uint32_t *first; /* count + 1 entries */
    uint32_t *members;
};

struct components components_find(const struct adjacency *graph);
void components_free(struct components *components);

/* A component of two or more nodes is a cycle. A node's edge to itself does not make one. */
static inline uint32_t components_size(const struct components *components, uint32_t component) {
    return components->first[component + 1] - components->first[component];
}
