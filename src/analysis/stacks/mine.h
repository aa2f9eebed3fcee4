/* The "my code" view: the cost of libraries and system headers, charged to the nearest line of the
 * user's own on the stack. */
#pragma once

#include "analysis/owner.h"
#include "base/order/buckets.h"

struct my_line {
    struct level at;  /* line 0 stands for the function as a whole */
    int64_t cost;     /* the line's own code, and the library code that ran for it */
    int64_t own;      /* the first of those */
    uint32_t library; /* the node that it calls for most of the second, or NO_NODE */
    bool estimated;
};

/* The sum of some lines, which may be exact where they are not. */
struct my_sum {
    int64_t cost;
    bool estimated;
};

struct my_code {
    VEC(struct my_line) lines; /* those with a cost, or an estimate of none, in order */
    struct buckets by_node;
    struct my_sum *nodes;
    struct my_sum outside; /* cost with none of the user's code on the stack */
    /* The part of that below each head: the first node on a stack that is a known chore, or else
     * the first that is no launcher. */
    struct table outside_by_head;
    struct arena arena;
};

/* The lines and `outside` add up to the total. */
void my_code_build(struct my_code *mine, const struct analysis *a, size_t event,
                   const struct owner *owner);
/* NULL if the line has no cost. */
const struct my_line *my_code_find(const struct my_code *mine, struct level at);
void my_code_free(struct my_code *mine);
