/* The one call tree of an event, with inlined functions as nodes. Its self costs add up to the
 * analysis's total.
 *
 * It follows the stacks where there are any. Otherwise a function's cost is shared out among its
 * callers' paths in proportion, the costliest paths first, until a fixed amount of work is done.
 * Where the stacks are by function, or there are none, a function's own cost on each path is shared
 * out among the code inlined in it. Whatever rests on such sharing is marked. */
#pragma once

#include "analysis/owner.h"

/* In place of a node of the analysis. The root has NO_NODE. */
enum {
    NODE_UNRECORDED = INT32_MAX - 1, /* its parent's calls that got no context */
    NODE_LINE,                       /* with `by_line`: its parent's own code on one line */
};

#define UNRECORDED_NAME "[calls not recorded]"

struct tree_node {
    uint32_t node;
    uint32_t parent; /* comes before its children */
    int64_t self, total;
    int64_t calls; /* from the parent; -1 if unknown */
    str_id call_file;
    uint32_t call_line; /* in the parent: the costliest place that makes this call */
    bool estimated, self_estimated, calls_estimated;
    bool cut;              /* it was not grown further, so `self` holds the cost of callees too */
    bool through_library;  /* with `owner`: some of the calls came by way of hidden code */
    bool is_split_guessed; /* private: how its cost splits among its inlined calls */
};

struct call_tree {
    VEC(struct tree_node) nodes; /* 0 is the root, above the first function of every thread */
    bool from_stacks;
    bool estimated;     /* some node is */
    bool has_misplaced; /* with `owner`: folded recursion hides for whom some library code ran */
    bool *lacks; /* by node of the analysis: some of it may lie in unrecorded contexts; or NULL */
    uint32_t *of_rows; /* private: with stacks by line, the tree node of each of their rows */
};

struct tree_options {
    size_t event;
    /* If set, only the user's code has nodes, and the rest is in their self costs. What has none of
     * the user's code above it is the root's self cost. */
    const struct owner *owner;
    int64_t least; /* saves time: a function whose total is below this may be cut */
    int64_t work;  /* so does this, without stacks: the most calls to follow; 0 for the usual */
    /* For whole stacks in other formats: calls from different lines stay apart, recursion is kept
     * as recorded, and all self cost is in NODE_LINE leaves. Without stacks nothing is cut, and
     * each line ends just its own cost's worth of paths, at the price of the nodes' totals. */
    bool by_line;
};

void call_tree_build(struct call_tree *tree, const struct analysis *a, struct tree_options options);
void call_tree_free(struct call_tree *tree);

struct hot_steps {
    index_list steps;  /* tree nodes, from `main` or the thread's first function down */
    struct level line; /* the last step's costliest; 0 if unknown */
    int64_t line_cost;
    bool line_estimated;
};

/* Follows the costliest callee for as long as it costs more than the function's own code, and 1% of
 * the total. The tree has no `owner`. The caller frees `steps` with VEC_FREE(). */
struct hot_steps call_tree_hot_path(const struct call_tree *tree, const struct analysis *a,
                                    size_t event);
