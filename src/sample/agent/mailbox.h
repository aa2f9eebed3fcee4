/* The memory that the timer method's agents, one in each sampled process, share with the sampler.
 */
#pragma once

#include "cpu/host.h"

#include <stdatomic.h>

/* Its value is the path of the mailbox. */
#define MAILBOX_VARIABLE "ARCPROF_SAMPLE_MAILBOX"

enum { MAILBOX_SLOTS = 256, MAILBOX_STACK = 128 << 10, MAILBOX_TRACEES = 64 };
enum slot_state { SLOT_FREE, SLOT_WRITING, SLOT_FULL };

struct mailbox_slot {
    int32_t pid, tid;
    uint32_t weight, stack_size;
    bool is_first; /* of its program, which waits while the sampler reads its mappings */
    uint64_t registers[CPU_MAX_REGISTERS];
    uint8_t stack[MAILBOX_STACK];
};

struct mailbox {
    int64_t period_ns;
    atomic_bool is_closed;
    atomic_uint lost, threads, timers_refused;
    pid_t outer_tracer; /* of the sampler itself, and so perhaps of the whole program; or 0 */
    atomic_uint traced; /* threads that were left alone, because the program traces them */
    atomic_int attached[MAILBOX_TRACEES]; /* the last that it attached to while they ran */
    atomic_uchar states[MAILBOX_SLOTS];
    struct mailbox_slot slots[MAILBOX_SLOTS];
};
