/* What the readers of whole stacks share: pprof, gperftools and folded stacks. */
#pragma once

#include "model/profile.h"
#include "symbols/binary.h"

/* The first frame of a folded stack, or a comment in a pprof file, that says that the stacks were
 * not recorded. */
#define ESTIMATED_STACKS_MARK "[estimated from call arcs]"

/* Adds a sample whose frames run from the outermost to the one that was executing. */
void stack_input_add(struct profile *p, const struct place *frames, size_t count,
                     const int64_t *costs);
/* Marks inclusive costs as estimates, and says why. */
void stack_input_mark_estimated(struct profile *p, const char *origin);

/* A file mapped into the profiled process. */
struct recorded_mapping {
    uint64_t start, end, offset; /* `start` is first, to sort by */
    object_id object;
    struct binary *binary; /* NULL until needed, and if it cannot be used */
    bool was_tried, lacked_names;
};

/* The place of a run-time address, named from the mapped file if this machine has it and else
 * OBJECT+0xOFFSET. `substitute`, if not NULL, is read in its stead. `m` may be NULL. */
struct place mapping_place(struct profile *p, struct recorded_mapping *m, const char *substitute,
                           uint64_t address);
/* Closes the files, and warns if some code was left without names. */
void mappings_finish(struct profile *p, struct recorded_mapping *mappings, size_t count);
