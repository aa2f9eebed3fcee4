/* Load imbalance: how unevenly the ranks of a merged profile share the work. */
#pragma once

#include "analysis/analysis.h"
#include "model/ranks.h"

bool balance_is_mpi(const struct node *node);
/* By node: whether it runs with no MPI function on the stack. It needs the arcs. The caller frees
 * it. */
bool *balance_find_outside_mpi(const struct analysis *a);

/* Makes a finished profile one rank, read from `origin`, unless it has ranks already. */
void balance_make_rank(struct profile *p, const char *origin);
/* The number that a launcher gave the profile's process, plus one; or 0. */
uint32_t balance_rank_plus_one(const struct profile *p);

/* Over all the ranks that have the event. */
struct range {
    int64_t min, max;
    double mean;
    uint32_t max_rank; /* a row of `ranks` */
};

struct rank_load {
    uint32_t rank; /* a row of `ranks` */
    int64_t total, in_mpi;
    int64_t work; /* the rest */
};

struct function_load {
    const struct spread_key *key;
    struct range self, inclusive;
    bool in_mpi; /* only MPI calls it, or it is one of MPI's */
};

struct balance {
    VEC(struct rank_load)
    ranks; /* the most work first; none if the profile has none for the event */
    struct range work, in_mpi;
    VEC(struct function_load) functions; /* by how far the greatest self cost is above the mean */
};

void balance_build(struct balance *b, const struct profile *p, size_t event);
void balance_free(struct balance *b);
