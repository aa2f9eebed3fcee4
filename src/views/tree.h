/* The call tree, from the roots down or from the self costs up. Its rows are also the frames of a
 * flame graph. Inlined functions are rows, and direct recursion stays in one row. */
#pragma once

#include "views/view.h"

enum tree_row_kind {
    ROW_FUNCTION,
    ROW_ROOT,       /* row 0, which has the total */
    ROW_SMALLER,    /* the sum of the children that were left out */
    ROW_UNRECORDED, /* calls that got no context; bottom-up, callers that are not known */
    ROW_OUTSIDE,    /* with `my_code`: cost with none of the user's code on the stack */
};

struct tree_row {
    enum tree_row_kind kind;
    uint32_t function;                  /* NO_FUNCTION unless it is ROW_FUNCTION */
    uint32_t parent;                    /* comes before its children */
    uint32_t first_child, next_sibling; /* the costliest first; 0 ends the list */
    uint32_t depth;                     /* 0 for the root */
    /* `inclusive` is `self` and the children's `inclusive`. Bottom-up, the root's children have the
     * self cost of the function table as `inclusive`, and a row's children divide it by caller. */
    struct costs in[SIDES];
    enum side side;        /* NEW, unless only OLD has the row */
    struct source_line at; /* of `side`: the caller's line that makes the costliest of the calls */
};

struct tree {
    VEC(struct tree_row) rows;
    uint32_t main; /* the costliest row of the program's main function, or 0 */
    bool pruned;   /* it has a ROW_SMALLER */
};

/* 0 sets no limit. A tree of a million contexts is only quick with one of the first two. */
struct tree_limits {
    size_t rows;    /* about this many of the costliest are kept */
    double percent; /* rows below this are left out */
    size_t depth;
};

/* The caller frees `rows` with VEC_FREE(). */
struct tree view_tree(struct view *v, struct tree_limits limits);
struct tree view_bottom_up(struct view *v, struct tree_limits limits);

/* A function's name, or "all", "(smaller)", "[calls not recorded]", "(outside your code)". */
const char *tree_row_name(const struct subject *s, const struct tree_row *row);

/* The width of a flame graph's frame as a part of another's. It is by old and new cost together. */
double tree_row_share(const struct costs in[SIDES], const struct costs within[SIDES]);

struct path_step {
    uint32_t function;
    struct costs costs;    /* on this path */
    struct source_line at; /* the line that leads on; in the last step, its costliest */
};

struct hot_path {
    VEC(struct path_step) steps; /* from `main`, or the thread's first function, down */
    struct figure line_cost;     /* of the last step's line, on this path */
};

/* In NEW, follows the costliest callee for as long as it costs more than the function's own code,
 * and 1% of the total. The caller frees `steps` with VEC_FREE(). */
struct hot_path view_hot_path(struct view *v);
