/* Calling contexts with their calls and self costs, by the code index's ids. A compiler has
 * millions, so they are compact; and a tree that passes its limit is pruned where that loses the
 * least. */
#pragma once

#include "record/naming/symbolizer.h"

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

struct context_tree {
    struct table nodes; /* context_key: NODE_CALLS, then NODE_SELF for each event */
    struct table lines; /* context_line: the self costs again, where they are wanted by line */
    /* Finds a node by its key. It holds nodes, and above them some of their hash; empty until
     * needed. */
    VEC(uint32_t) index;
    bool has_line_twins; /* some calls from one line to one function may have separate nodes */
    float price;         /* the share of the cost that a node had to be worth at the last pruning */
};

struct context_tree context_tree_make(size_t columns);
/* Leaves it empty and fit for use. */
void context_tree_free(struct context_tree *tree);

/* The child, which is added if it is new. */
uint32_t context_tree_child(struct context_tree *tree, uint32_t parent, uint32_t arc);

/* Adds `sign` times the costs. A self cost may be a difference of sums that have overflowed, so it
 * is kept modulo INCLUSIVE_OVERFLOW. */
void context_tree_add_self(struct context_tree *tree, uint32_t node, const int64_t *costs,
                           int sign);
/* Adds them to the node and to its line. */
void context_tree_add_line(struct context_tree *tree, struct context_line line,
                           const int64_t *costs);

/* Adds `from` into `into`, and empties it. */
void context_tree_move(struct context_tree *into, struct context_tree *from);
/* Prunes a tree that has grown well past `limit` nodes. No call may be partly counted. */
void context_tree_bound(struct context_tree *tree, size_t limit);
/* Appends at most `limit` contexts, and their costs, to the symbolizer's profile, whose events from
 * `first_event` on are the tree's. */
void context_tree_publish(struct context_tree *tree, size_t limit, size_t first_event, unit_id unit,
                          const struct code_index *index, struct symbolizer *symbolizer);

static inline struct context_key context_tree_key(const struct context_tree *tree, size_t node) {
    return ((const struct context_key *)(const void *)tree->nodes.keys)[node];
}

/* ---- For the tree's own files ---- */

/* Leaves at most `limit` nodes besides the root; and, if `is_last`, nearly that many. */
void context_tree_prune(struct context_tree *tree, size_t limit, bool is_last);
