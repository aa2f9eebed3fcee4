/* How the cost of a merged profile was spread over its ranks. A rank is one of the profiles that
 * were summed: a process of a parallel job, or one run of many.
 *
 * These are the keys and values of a profile's `ranks`, `rank_costs` and `spreads`, which are empty
 * in a profile that was not merged. Events go by name, so the tables outlast a change of events. */
#pragma once

#include "model/profile.h"

struct rank {
    uint32_t number_plus_one; /* as its launcher numbered it; 0 if it had none */
    str_id origin, host;      /* the file that it was read from, and where it ran */
};

struct rank_cost_key {
    uint32_t rank; /* a row of `ranks` */
    str_id event;
};
enum {
    RANK_TOTAL,
    RANK_IN_MPI, /* in and below MPI's functions, where a rank that waits for another spins */
    RANK_WIDTH
};

/* A function, as arcprof's reports join it. */
struct spread_key {
    str_id name, file, object, event;
    uint32_t inlined;
};
/* Of the ranks that ran the function; the others count as 0. SPREAD_MAX_RANK is a row of `ranks`.
 */
enum { SPREAD_MIN, SPREAD_MAX, SPREAD_SUM, SPREAD_MAX_RANK, SPREAD_FIGURES };
enum {
    SPREAD_RANKS,       /* how many ran it */
    SPREAD_OUTSIDE_MPI, /* how many of those called it other than through MPI */
    SPREAD_SELF,        /* + a figure */
    SPREAD_INCLUSIVE = SPREAD_SELF + SPREAD_FIGURES,
    SPREAD_WIDTH = SPREAD_INCLUSIVE + SPREAD_FIGURES
};

static inline const struct rank *profile_rank(const struct profile *p, size_t row) {
    return table_key(&p->ranks, row);
}

/* Orders rows of `ranks` by number, then by file. Of equal costs, the first rank's is the maximum.
 */
int ranks_compare(const struct profile *p, uint32_t left, uint32_t right);
/* Takes the SPREAD_WIDTH `values` of some more ranks into the function's row. */
void ranks_add_spread(struct profile *p, const struct spread_key *key, const int64_t *values);
void ranks_forget(struct profile *p);
