/* Divides the time of a thread's system calls into CPU time and waiting, without making a short one
 * pay for further system calls. */
#pragma once

#include "engine/runtime/engine.h"

struct syscall_times {
    int64_t wall_ns, cpu_ns, wait_ns; /* the rest of the first went to other threads' turns */
};

struct stopwatch {
    bool has_ticks;
    /* The kernel's figures for the thread, as they were last read. */
    uint64_t ticks, wall_ns, cpu_ns, blockings;
    uint64_t queued_ns;     /* in all, it has been ready to run without a processor; 0 if unknown */
    int64_t off_cpu_ns;     /* since queued_ns was read */
    uint64_t started_ticks; /* of the system call in progress */
};

/* Called on a new thread, and when it may have changed its right to read the ticks. */
void stopwatch_reset(struct stopwatch *s);
/* The process has a seccomp filter, which may forbid opening files. */
void stopwatch_avoid_files(void);
/* These two need no lock. The second adds the time between them to `sum`. */
void stopwatch_start(struct stopwatch *s);
void stopwatch_stop(struct stopwatch *s, struct syscall_times *sum);
