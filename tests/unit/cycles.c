#include "unit.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "graph/cycles.h"

enum { NODES = 12, MOST_EDGES = 3 };

static void check_against_reachability(const struct adjacency *graph) {
    bool reaches[NODES][NODES] = {0};
    for (uint32_t from = 0; from < NODES; from++) {
        reaches[from][from] = true;
        for (uint32_t edge = graph->first[from]; edge < graph->first[from + 1]; edge++)
            reaches[from][graph->targets[edge]] = true;
    }
    for (int via = 0; via < NODES; via++)
        for (int from = 0; from < NODES; from++)
            for (int to = 0; to < NODES; to++)
                reaches[from][to] |= reaches[from][via] && reaches[via][to];
    struct components found = components_find(graph);
    for (int from = 0; from < NODES; from++) {
        for (int to = 0; to < NODES; to++) {
            bool together = found.of_node[from] == found.of_node[to];
            CHECK(together == (reaches[from][to] && reaches[to][from]));
            CHECK(!reaches[from][to] || found.of_node[to] <= found.of_node[from]);
        }
    }
    CHECK(found.first[found.count] == NODES);
    components_free(&found);
}

TEST(components_match_reachability) {
    uint64_t random = 1;
    for (int round = 0; round < 500; round++) {
        uint32_t first[NODES + 1] = {0}, targets[NODES * MOST_EDGES];
        for (int node = 0; node < NODES; node++) {
            first[node + 1] = first[node] + (random = hash_mix(random, 1)) % (MOST_EDGES + 1);
            for (uint32_t edge = first[node]; edge < first[node + 1]; edge++)
                targets[edge] = (random = hash_mix(random, 1)) % NODES;
        }
        check_against_reachability(&(struct adjacency){NODES, first, targets});
    }
}

TEST(components_of_a_ring_of_a_million) {
    enum { RING = 1000000 };
    uint32_t *first = xcalloc(RING + 1, sizeof *first), *targets = xcalloc(RING, sizeof *targets);
    for (uint32_t node = 0; node < RING; node++) {
        first[node + 1] = node + 1;
        targets[node] = (node + 1) % RING;
    }
    struct components found = components_find(&(struct adjacency){RING, first, targets});
    CHECK(found.count == 1 && components_size(&found, 0) == RING && found.members[0] == 0);
    components_free(&found);
    free(first);
    free(targets);
}
