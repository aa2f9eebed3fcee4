/* The part of a harvest that knows calling contexts. They become the profile's stacks, or they
 * rename and skip functions as --separate-callers and --fn-skip ask. */
#pragma once

#include "record/costs/harvest.h"

struct context_tree;

/* Starts at the snapshot's first bank. h->row index is open on the cost tables to fill. This opens
 * h->context_row_index, with which the caller writes the self costs and jumps of the current bank.
 */
struct context_tree *contexts_open(struct harvester *h, const struct snapshot *s,
                                   const struct code *code);
/* Calls from the current bank into the context at counter `callee`; `values` as in TABLE_ARCS. */
void contexts_add_call(struct context_tree *t, uint32_t arc, uint32_t callee,
                       const int64_t *values);
/* Costs what the row index has written, and goes on to the next bank. */
void contexts_advance(struct context_tree *t);
void contexts_close(struct context_tree *t);
