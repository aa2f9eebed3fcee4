/* The ledger of the program's heap: a block that an image takes at its first allocation, and names
 * in its process_block. Unlike counters it lasts as long as the image, since a block of the heap
 * outlives any context table. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* Where an allocator's function has each of these, as an argument's number from 1; or 0. */
struct allocator_arguments {
    uint8_t size : 4, count : 4; /* it makes a block of `size` bytes, times `count` */
    uint8_t block : 4;           /* it frees this one, unless it fails to make the other */
    uint8_t result : 4;          /* it stores the new one here and returns 0, or returns an error */
};

enum { ALLOCATOR_ARGUMENTS = 4 };

/* A stack of calls, and what was allocated by its last call, which is then to an allocator. They
 * count from 1, and a parent comes before its children. */
struct heap_stack {
    uint64_t site;
    uint32_t parent;         /* 0 for a thread, which is the root of its stacks */
    uint32_t caller, callee; /* funcs, as in a record_arc; a thread has its number as `callee` */
    int64_t allocations, bytes, temporaries, live_bytes;
    /* A new peak would have to visit every stack. Instead, a stack notes what it held at the peak
     * when it first changes after that, and the peak for which it did so. */
    int64_t held_at_peak, peak_bytes;
};

enum { HEAP_STEPS = 256, MOST_HEAP_STACKS = 1 << 23 };

struct heap_ledger {
    int64_t live_bytes, peak_bytes;
    /* The most bytes that were live in each stretch of 2^step_log2 instructions, up to the last. */
    uint32_t step_log2, last_step;
    int64_t steps[HEAP_STEPS];
    int64_t unknown_frees;  /* of blocks that no known function had made */
    int64_t foreign_memory; /* resident at the end, and the profiler's own or inherited */
    uint32_t is_full; /* later stacks are charged to the deepest call of theirs that is known */
    /* A forked child continues its parent's numbers; those stacks are blank in its own ledger. */
    uint32_t first_stack;
    _Atomic uint32_t stack_end;
    struct heap_stack stacks[];
};

static inline int64_t heap_stack_at_peak(const struct heap_stack *stack, int64_t peak_bytes) {
    return stack->peak_bytes == peak_bytes ? stack->held_at_peak : stack->live_bytes;
}
