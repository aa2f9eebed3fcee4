/* Calling contexts with their calls and self costs, by the code index's ids. A compiler has
 * millions, so they are compact; and a tree that passes its limit is pruned where that loses the
 * least. */
#pragma once

#include "record/costs/contexts/context_draft.h"
#include "record/naming/symbolizer.h"

/* A hash index that is made for looking up many keys at once; see context_tree.c. */
struct row_finder {
    uint32_t *words; /* each is 0, or has a row plus 1 and above that some of its hash */
    size_t size;     /* 0 until it is next needed */
    uint32_t row_bits;
};

struct context_tree {
    struct table nodes; /* context_key: NODE_CALLS, then NODE_SELF for each event */
    struct table lines; /* context_line: the self costs again, where they are wanted by line */
    struct row_finder node_finder, line_finder;
    bool has_line_twins; /* some calls from one line to one function may have separate nodes */
    float price;         /* the share of the cost that a node had to be worth at the last pruning */
};

struct context_tree context_tree_make(size_t columns);
/* Leaves it empty and fit for use. */
void context_tree_free(struct context_tree *tree);

/* Adds the draft's calls and costs. */
void context_tree_take_draft(struct context_tree *tree, struct context_draft *draft);
/* Adds `from` into `into`, and empties it. */
void context_tree_move(struct context_tree *into, struct context_tree *from);
/* Prunes a tree that has grown well past `limit` nodes. No call may be partly counted. */
void context_tree_bound(struct context_tree *tree, size_t limit);

/* Where costs go: into the symbolizer's profile, as its events from `first_event` on. */
struct publication {
    const struct code_index *index;
    struct symbolizer *symbolizer;
    unit_id unit;
    size_t first_event, context_limit;
};

/* Appends the contexts, as many as the limit allows, and their costs. */
void context_tree_publish(struct context_tree *tree, struct publication to);

static inline struct context_key context_tree_key(const struct context_tree *tree, size_t node) {
    return context_keys(&tree->nodes)[node];
}

/* ---- For the tree's own files ---- */

void context_tree_drop_finders(struct context_tree *tree);
/* Leaves at most `limit` nodes besides the root; and, if `is_last`, nearly that many. */
void context_tree_prune(struct context_tree *tree, size_t limit, bool is_last);
