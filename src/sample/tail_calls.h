/* A function that ends in a jump leaves no frame in a sampled stack. Where the stack enters OpenMP
 * or MPI, the reports need that function: it opened the region, or it tells work from waiting. */
#pragma once

#include "sample/samples.h"

struct tail_calls {
    const struct code_files *files;
    struct table answers; /* a file and the start of a function: that of its entry, or 0 */
};

struct tail_calls tail_calls_make(const struct code_files *files);
void tail_calls_free(struct tail_calls *t);

/* The start of the function that `caller` calls by name, in its own file; or 0. */
uint64_t tail_calls_named_callee(const struct tail_calls *t, const struct stack_node *caller);
/* For a frame in a function of an OpenMP runtime: the start of an entry that never waits
 * and only jumps to that function; or 0. */
uint64_t tail_calls_working_entry(struct tail_calls *t, const struct stack_node *frame);
