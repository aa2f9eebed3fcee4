/* The engine's side of protocol/heap.h. The caller holds the lock of allocations.c. */
#pragma once

#include "engine/allocations/block_table.h"

struct call;

/* The stack of a thread that is in no call. */
uint32_t ledger_thread_stack(uint32_t thread_number);
/* Each is made if it is new. */
uint32_t ledger_stack(uint32_t parent, const struct call *call);

/* A block counts only if it has this as its `owner`; one that a fork inherited has another, and so
 * does one that was made while nothing was collected. It is never 0. */
uint16_t ledger_owner(void);
void ledger_add(const struct live_block *block);
void ledger_remove(const struct live_block *block, bool is_temporary);
void ledger_note_unknown_free(void);
/* Moves the plot of live bytes on. If the first is true, they are to be brought up to date for the
 * second. */
bool ledger_pass(int64_t instructions);
void ledger_plot(void);

void ledger_begin_child(void);
/* Measures the resident memory that is not the heap's to explain. `unmapped` is the profiler's own,
 * and gone by now. */
void ledger_end(size_t unmapped, bool has_uncounted_blocks);
