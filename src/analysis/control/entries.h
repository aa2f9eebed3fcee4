/* How often inlined functions were entered. No call is left to count, so it is worked out from the
 * exact counts of instructions and jumps. */
#pragma once

#include "analysis/analysis.h"

struct inlined_entries {
    int64_t count;   /* -1 if the profile cannot tell */
    uint32_t copies; /* the places that it was inlined at, and ran */
    bool estimated;
};

/* By node, in `arena`. */
struct inlined_entries *inlined_count_entries(const struct analysis *a, struct arena *arena);
/* The entries to some inlined nodes together, by the holder that they are inlined in. */
struct inlined_entries *inlined_count_by_holder(const struct analysis *a, const bool *nodes,
                                                struct arena *arena);
