/* What the loops of a holder's machine code cost. Private to src/analysis. */
#pragma once

#include "analysis/control/loops.h"

struct loop_tally {
    int64_t self, with_inner;
    int64_t raw;       /* with its calls, which under recursion count once for each open call */
    int64_t outermost; /* the part of that in the holder's outermost activations */
    int64_t reentrant, outermost_reentrant; /* the calls that may lead back to the holder */
    bool self_estimated, estimated, calls;
};

struct loop_costs {
    const struct analysis *a;
    uint32_t holder;
    struct loop_tally *tallies; /* by loop and event; after the last loop, all of the holder */
    size_t loop_count;
};

/* The tallies live in `arena`. */
struct loop_costs loop_costs_tally(const struct loop_nest *nest, struct filter_effect *effect,
                                   const struct code_rows *rows, uint32_t holder,
                                   struct arena *arena);
/* Gives `loop` the costs of some machine loops, none of which lies in another. */
void loop_costs_sum(const struct loop_costs *costs, const uint32_t *copies, size_t count,
                    struct loop *loop, struct arena *arena);
