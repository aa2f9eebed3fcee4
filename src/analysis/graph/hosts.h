/* What the files of the analysis share among themselves. A host is a node that has machine code of
 * its own, as opposed to an inlined one. */
#pragma once

#include "analysis/analysis.h"
#include "graph/cycles.h"

/* In the order in which they choose their host. */
enum piece { PIECE_WHOLE, PIECE_CLONE, PIECE_PART, PIECE_COLD };

enum { USED_AS_SYMBOL = 1, USED_INLINED = 2 };

/* The contexts that the chosen units ran in. */
struct stacks {
    bool *live;              /* by context */
    int64_t *totals;         /* by context and event: its own cost and all below it */
    struct buckets children; /* live contexts by parent */
    struct buckets rows;     /* the chosen rows of `stack_self` by context */
};

struct hosts {
    uint32_t count; /* the hosts are the first nodes */

    /* By func_id. */
    uint8_t *use, *piece;
    uint32_t *name; /* the same number for the same name, less any clone suffix */
    uint32_t *inlined_node;
    bool *outermost; /* activations of the host's outermost funcs never lie inside each other */

    struct components components; /* of the calls between hosts */
    struct adjacency condensed;   /* the calls between components */
    struct table frames;          /* the analysis's `sites` without their files and lines */
    struct stacks stacks;         /* if any event has them */
};

static inline const struct site *site_at(const struct table *table, size_t row) {
    return table_key(table, row);
}

static inline uint32_t host_of(const struct analysis *a, func_id func) {
    return a->node_of_func[func.index];
}

/* Fills `same_file`. */
void files_match(struct analysis *a);
/* Makes the nodes, without costs, for the funcs that `use` marks. */
void nodes_make(struct analysis *a);
/* Gives the hosts their calls, `self_with_inlined` and inclusive costs, and settles
 * `whole_stacks`. */
void hosts_measure(struct analysis *a);

/* Sets `with_stacks`, and indexes the stacks if there are any. */
void stacks_index(struct analysis *a);
/* Sets `trusted_stacks`. */
void stacks_judge(struct analysis *a);
/* The call that enters a context. Its func is 0 for a root. */
struct site stacks_call_into(const struct profile *p, uint32_t context);
/* Where a row of `stack_self` spent its cost. */
struct site stacks_site_of_row(const struct profile *p, uint32_t row);
