/* Time as events: samples of a thread's CPU time, and what its system calls take. */
#pragma once

#include "engine/count/time/stopwatch.h"

struct sampling {
    int timer, cpu_timer; /* -1 for none */
    bool uses_cpu_timer;
    volatile bool is_in_kernel;
    uint32_t calls; /* since the last sample */
    uint64_t last_cpu_ns, remaining_ns;
    struct syscall_times call; /* of the one in progress */
};

/* A thread's own timers, which send SIGSEGV with POKE_MARK as their value. */
void timing_start(struct thread *t);
void timing_stop(struct thread *t);
/* Around a wait in the engine, which the timer would only interrupt. */
uint64_t timing_rest(const struct thread *t);
void timing_resume(const struct thread *t, uint64_t rested);

/* The timer fell in the profiler's own code. Safe in a signal handler. */
void timing_sample_profiler(struct thread *t);
/* It fell on this instruction. */
void timing_sample(struct thread *t, uint64_t pc);

static inline bool timing_watches_syscalls(void) {
    return engine.config.events & (EVENTS_SYSTEM | EVENTS_TIME);
}

/* Around all that the engine does for one of the program's system calls. The second charges the
 * instruction at `pc`, and the open calls. */
void timing_before_syscall(struct thread *t);
void timing_after_syscall(struct thread *t, uint64_t pc, bool has_run);
/* Around the kernel's part of that, which alone is the program's time. These need no lock. */
void timing_enter_kernel(struct thread *t);
void timing_leave_kernel(struct thread *t, long number);
