/* Time as events: samples of a thread's CPU time, and what its system calls take. */
#pragma once

#include "engine/runtime/thread.h"

struct fragment;

/* A thread's own timer, which sends SIGSEGV with POKE_MARK as its value. */
void timing_start(struct thread *t);
void timing_stop(struct thread *t);
/* Around a wait in the engine, which the timer would only interrupt. */
uint64_t timing_rest(const struct thread *t);
void timing_resume(const struct thread *t, uint64_t rested);

/* The timer fell in the profiler's own code. Safe in a signal handler. */
void timing_sample_profiler(struct thread *t);
/* It fell on this instruction. */
void timing_sample(struct thread *t, uint64_t pc);

struct syscall_times {
    uint64_t wall_ns, cpu_ns;
};

static inline bool timing_watches_syscalls(void) {
    return engine.config.events & (EVENTS_SYSTEM | EVENTS_TIME);
}

struct syscall_times timing_before_syscall(struct thread *t);
/* Charges the system call's instruction at `pc`, and the open calls. */
void timing_after_syscall(struct thread *t, struct syscall_times before, uint64_t pc, bool has_run);
