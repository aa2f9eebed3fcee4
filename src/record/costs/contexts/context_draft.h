/* Calling contexts on their way into a tree. Nothing is looked up here, so one context may have
 * several nodes, and one line several rows. */
#pragma once

#include "base/alloc.h"
#include "base/table.h"
#include "protocol/counters.h"

/* Node 0 is the root, which stands for no function. A parent comes before its children. */
struct context_key {
    uint32_t parent;
    uint32_t arc; /* or 0: it holds the cost of its parent's calls that have been pruned */
};

enum { NODE_CALLS, NODE_SELF /* + column */ };

/* The instruction stands for its whole line. */
struct context_line {
    uint32_t node, instruction;
};

/* All zero can be started. */
struct context_draft {
    struct table nodes, lines; /* as in a tree */
    VEC(uint32_t) last_rows;   /* by node: that of its latest line, plus 1; or 0 */
};

/* Leaves only the root, and keeps the memory. `columns` is the same each time. */
void context_draft_start(struct context_draft *draft, size_t columns);
void context_draft_free(struct context_draft *draft);

static inline struct context_key *context_keys(const struct table *nodes) {
    return (struct context_key *)(void *)nodes->keys;
}

static inline struct context_line *context_lines(const struct table *lines) {
    return (struct context_line *)(void *)lines->keys;
}

static inline uint32_t context_draft_add_node(struct context_draft *draft, uint32_t parent,
                                              uint32_t arc) {
    table_append_sized(&draft->nodes, &(struct context_key){parent, arc},
                       sizeof(struct context_key));
    return (uint32_t)draft->nodes.count - 1;
}

/* Costs of the line, to be added to. They last until the next are asked for. */
int64_t *context_draft_line(struct context_draft *draft, struct context_line line);

/* Adds `sign` times the costs. A self cost may be a difference of sums that have overflowed, so it
 * is kept modulo INCLUSIVE_OVERFLOW. */
static inline void self_costs_add(int64_t *sums, const int64_t *costs, size_t columns, int sign) {
    const uint64_t modulus = INCLUSIVE_OVERFLOW;
    for (size_t column = 0; column < columns; column++) {
        uint64_t sum = (uint64_t)sums[column] + (uint64_t)sign * (uint64_t)costs[column];
        sums[column] = (int64_t)((sum + modulus / 2) % modulus) - (int64_t)(modulus / 2);
    }
}

static inline void context_add_self(struct table *nodes, uint32_t node, const int64_t *costs,
                                    int sign) {
    self_costs_add(table_values(nodes, node) + NODE_SELF, costs, nodes->width - NODE_SELF, sign);
}
