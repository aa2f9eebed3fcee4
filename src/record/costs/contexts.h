/* The part of a harvest that knows calling contexts. They become the profile's stacks, or they
 * rename and skip functions as --separate-callers and --fn-skip ask. */
#pragma once

#include "record/costs/harvest.h"

struct context_tree;

/* Starts at the snapshot's first bank. h->pen is open on the ledger to fill. This opens
 * h->context_pen, with which the caller writes the self costs and jumps of the current bank. */
struct context_tree *contexts_open(struct harvester *h, const struct snapshot *s,
                                   const struct code *code);
/* Calls from the current bank into the context at slot `callee`; `values` as in PAGE_ARCS. */
void contexts_add_call(struct context_tree *t, uint32_t arc, uint32_t callee,
                       const int64_t *values);
/* Books what the pen has written, and goes on to the next bank. */
void contexts_advance(struct context_tree *t);
void contexts_close(struct context_tree *t);
