/* Follows the program's allocator. Translated code calls a helper as it enters one of its
 * functions, and another as that returns; where the engine makes the call itself, it does the same.
 *
 * A new block counts at the outermost function that makes one. Any of them may free a block, since
 * that can happen only once. The helpers have a lock of their own, which is taken only in a process
 * that has threads, and never around the engine's. */
#pragma once

#include "engine/allocations/block_table.h"
#include "protocol/heap.h"

struct thread;

/* The outermost open call that is to make a block. All zero is none. */
struct allocator_call {
    uint64_t sp;        /* as in its frame */
    uint64_t result_at; /* or 0 */
    uint64_t size;      /* UINT64_MAX if that overflows */
    uint32_t stack;
    struct live_block old; /* which it resizes: out of the table, but still in the ledger */
};

struct thread_allocations {
    struct allocator_call call;
    struct live_block latest; /* that it has made */
    int64_t clock;            /* as far as the plot has its instructions */
};

static inline bool allocator_makes_blocks(struct allocator_arguments allocator) {
    return allocator.size;
}

static inline bool is_allocator(struct allocator_arguments allocator) {
    return allocator.size || allocator.block;
}

/* In both, the function's frame is the top one, and t->cpu has that and the clock. */
void allocations_enter(struct thread *t, const uint64_t arguments[ALLOCATOR_ARGUMENTS]);
void allocations_return(struct thread *t, uint64_t result);
/* The same frame closes without a result, as by an exception. */
void allocations_abandon(struct thread *t);

/* Brings the ledger up to date, before anything that may let the recorder read it. */
void allocations_settle(struct thread *t);

/* Before a thread is made that shares memory. */
void allocations_expect_threads(void);
/* Around a fork, so that the child gets no table that another thread is changing. */
void allocations_before_fork(struct thread *t);
void allocations_after_fork(bool is_child);
void allocations_begin_thread(struct thread *t);
void allocations_end_thread(struct thread *t);
/* The threads have been stopped. */
void allocations_end_process(void);
