/* The call tree of one event, with inlined functions as nodes. It is exact where the profile has
 * stacks, unless a limit cut the callers off some of them. Otherwise a function's cost is shared
 * out among its callers' paths in proportion, the costliest paths first, until a fixed amount of
 * work is done. The self costs always add up to the analysis's total. */
#pragma once

#include "analysis/analysis.h"

struct tree_node {
    uint32_t node;                      /* of the analysis; NO_NODE for the root */
    uint32_t parent;                    /* comes before its children */
    uint32_t first_child, next_sibling; /* costliest first; 0 ends the list */
    int64_t self, total;
    int64_t calls; /* from the parent; -1 if unknown */
    str_id call_file;
    uint32_t call_line;  /* in the parent: the costliest place that makes this call */
    bool estimated;      /* `total` was shared out, not measured */
    bool split_by_guess; /* so was its division between `self` and its callees */
    bool cut;            /* the work ran out here, so `self` holds the cost of callees too */
};

struct call_tree {
    VEC(struct tree_node) nodes; /* 0 is the root, above the first function of every thread */
    size_t event;
    bool from_stacks;
    bool estimated;    /* some node is */
    uint32_t *of_rows; /* from stacks: the tree node of each row of `stack_self`, or 0 */
};

void call_tree_build(struct call_tree *tree, const struct analysis *a, size_t event);
/* Quicker: a tree from arcs is cut at each function whose inclusive cost is below `least`. */
void call_tree_build_top(struct call_tree *tree, const struct analysis *a, size_t event,
                         int64_t least);
void call_tree_free(struct call_tree *tree);

struct hot_path {
    index_list steps; /* tree nodes, from `main` or the thread's first function down */
    str_id file;      /* the last step's costliest line; 0 if unknown */
    uint32_t line;
    int64_t line_cost;
    bool line_estimated;
};

/* Follows the costliest callee for as long as it costs more than the function's own code, and 1% of
 * the total. The caller frees `steps` with VEC_FREE(). */
struct hot_path call_tree_hot_path(const struct call_tree *tree, const struct analysis *a);
