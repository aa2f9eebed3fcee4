/* What the readers of whole stacks share: pprof, gperftools, perf and folded stacks. */
#pragma once

#include "base/io/input.h"
#include "model/profile.h"

/* The first frame of a folded stack, or a comment in a pprof file, that says that the stacks were
 * not recorded. */
#define ESTIMATED_STACKS_MARK "[estimated from call arcs]"

/* The row of `stack_self` for frames that run from the outermost to the one that was executing. */
uint32_t stack_input_row(struct profile *p, const struct place *frames, size_t count, unit_id unit);
/* Adds a cost for each event to that row. */
void stack_input_add(struct profile *p, const struct place *frames, size_t count,
                     const int64_t *costs);
/* Marks inclusive costs as estimates, and says why. */
void stack_input_mark_estimated(struct profile *p, const char *origin);
/* The function OBJECT+0xOFFSET, for an address that has no name. */
func_id stack_input_nameless(struct profile *p, object_id object, uint64_t offset);

/* The lines of a text file that could not be used. All zero is none. */
struct skipped_lines {
    uint64_t count, first;
};

static inline void skipped_lines_add(struct skipped_lines *skipped, uint64_t line_number) {
    skipped->first = skipped->count++ ? skipped->first : line_number;
}

/* `expected` is what they are not, such as "a stack and a count". */
void skipped_lines_warn(const struct skipped_lines *skipped, struct profile *p, const char *origin,
                        const char *expected);
