/* The "my code" view: the cost of libraries and system headers, charged to the nearest line of the
 * user's own on the stack. */
#pragma once

#include "analysis/analysis.h"

/* Wildcard patterns for the paths of the user's source files or objects. With none, everything is
 * the user's but the system's libraries, headers and package stores. */
struct ownership {
    const char *const *patterns;
    size_t pattern_count;
    const bool *also_nodes; /* by node: library functions that keep their own cost; may be NULL */
    bool keeps_implicit;    /* so do the members that a C++ compiler wrote */
};

/* Either path may be empty. */
bool ownership_covers(const struct ownership *ownership, const char *file, const char *object);

struct my_line {
    str_id file;   /* 0 if unknown */
    uint32_t line; /* 0 if unknown */
    uint32_t node;
    int64_t cost;     /* the line's own code, and the library code that ran for it */
    int64_t own;      /* the first of those */
    uint32_t library; /* the node that it calls for most of the second, or NO_NODE */
    bool estimated;   /* a library that calls back was shared out among its callers */
};

struct my_code {
    VEC(struct my_line) lines; /* costliest first */
    size_t line_count;         /* with those that were too cheap to list */
    int64_t outside;           /* cost with none of the user's code on the stack */
};

/* The lines and `outside` add up to the total. `ownership` may be NULL. */
void my_code_build(struct my_code *mine, const struct analysis *a, size_t event,
                   const struct ownership *ownership);
/* Quicker: leaves out the lines that cost less than `least`, but for the costliest. */
void my_code_build_top(struct my_code *mine, const struct analysis *a, size_t event,
                       const struct ownership *ownership, int64_t least);
void my_code_free(struct my_code *mine);
