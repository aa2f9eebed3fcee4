/* A profile as whole stacks with inlined frames, stored as a tree.
 *
 * They are the recorded stacks where there are any. Otherwise they are made up from the call tree,
 * in bounded number and depth. Either way each function and each line ends exactly its own cost's
 * worth of stacks, so flat figures and totals are those of the profile. */
#pragma once

#include "analysis/analysis.h"

/* A function at a line, below the frames that led to it. */
struct stack_frame {
    uint32_t parent; /* an earlier frame; 0 is the root, which is none */
    uint32_t node;   /* of the analysis */
    str_id file;
    uint32_t line;
};

struct stack_set {
    struct table frames; /* stack_frame: for each event, the cost of the stacks that end there */
    bool is_estimated;
};

/* Events outside `events` get no cost. The caller frees `frames`. */
struct stack_set stack_set_build(const struct analysis *a, event_set events);

static inline const struct stack_frame *stack_set_frame(const struct stack_set *set, size_t row) {
    return table_key(&set->frames, row);
}
