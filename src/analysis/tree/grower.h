/* The steps of call_tree_build(). Private to src/analysis/tree. */
#pragma once

#include "analysis/stacks/stacks.h"
#include "analysis/tree/tree.h"

/* How far a stack has come in the tree. */
struct position {
    uint32_t at;
    /* Set once the stack has gone on into hidden code: the line of `at` that called that. */
    str_id file;
    uint32_t line : 31, is_hidden : 1;
};

/* What a site adds to the tree. */
struct share {
    int64_t cost;
    bool estimated;
};

/* A symbol's own cost on one path, yet to be shared out among its sites. */
struct arrival {
    func_id func; /* a plain one, if there are stacks */
    struct position position;
    struct share share;
};

/* What is kept of a tree node only while the tree grows. */
struct growth_notes {
    int64_t chief_call;                 /* the cost of the call that gave it its line */
    uint32_t first_child, next_sibling; /* a chain of its first few children; 0 ends it */
};

struct grower {
    struct call_tree *tree;
    const struct analysis *a;
    struct tree_options options;
    struct hash_index branches;     /* the other nodes, by parent and node, and by line if wanted */
    VEC(struct growth_notes) notes; /* by tree node */
    VEC(struct arrival) arrivals;
};

static inline struct tree_node *grower_node(const struct grower *g, uint32_t at) {
    return &g->tree->nodes.items[at];
}

/* Whether calls of the symbol make a node. */
static inline bool grower_shows(const struct grower *g, func_id func) {
    return !g->options.owner || g->options.owner->is_mine[holder_of(g->a, func)];
}

/* From the root into a symbol. */
struct position grower_start(struct grower *g, func_id func, struct share share);
/* From a position in the caller's symbol, through its inlined calls, into the callee. `calls` is
 * below 0 if unknown. */
struct position grower_call(struct grower *g, struct position from, const struct site *call,
                            struct share share, int64_t calls);
/* Adds the cost of a site of the symbol at `from`, and returns the tree node that got it. */
uint32_t grower_add_self(struct grower *g, struct position from, const struct site *site,
                         struct share share);
uint32_t grower_add_unrecorded(struct grower *g, struct position from, struct share share);

void grow_from_stacks(struct grower *g);
void grow_from_arcs(struct grower *g);
/* Shares out the arrivals. */
void grow_sites(struct grower *g);
/* Marks the nodes that the calls in unrecorded contexts could have added to. */
void mark_unrecorded(struct grower *g);
