/* How often control went from each instruction of a host to each other one. The counts of
 * instructions and of jumps settle that exactly. */
#pragma once

#include "analysis/graph/code_rows.h"

struct control_step {
    const struct place *place;
    inline_id frame; /* code that the compiler merged has no line, and takes its neighbour's */
    int64_t count;
    int64_t called; /* the part of `count` that started the function */
    uint32_t rank;  /* its place in `order` */
    bool branches, calls;
};

struct control_edge {
    uint32_t from, to; /* steps */
    int64_t count;
};

struct control_flow {
    VEC(struct control_step) steps; /* the instructions that ran, by address */
    VEC(struct control_edge) edges;
    struct buckets edges_from, edges_to; /* by step */
    uint32_t *order; /* steps in reverse postorder: only an edge that closes a loop leads back */
    struct arena arena;
};

/* `event` counts instructions. */
struct control_flow control_flow_build(const struct analysis *a, const struct code_rows *rows,
                                       uint32_t host, size_t event);
void control_flow_free(struct control_flow *flow);

static inline bool control_flow_closes_loop(const struct control_flow *flow,
                                            const struct control_edge *edge) {
    return flow->steps.items[edge->to].rank <= flow->steps.items[edge->from].rank;
}
