/* One run of the sampler: the program, the wait for its end, and the ways of taking samples. */
#pragma once

#include "process/clock.h"
#include "process/proc.h"
#include "sample/samples.h"

#include <poll.h>
#include <signal.h>
#include <sys/resource.h>

struct sampler {
    struct samples samples;
    struct profile *profile; /* for a method's warnings */
    int64_t period_ns;
    bool has_fallback;         /* another method is tried if this one declines */
    pid_t target;              /* the process to sample: `child`, or one that was already running */
    pid_t child;               /* the program that we start, or 0 */
    struct buffer environment; /* NAME=VALUE strings, each with its NUL, that the child is to add */

    bool is_over, child_has_ended;
    int wait_status;          /* of the child */
    struct memory_use memory; /* of a program that we started, once it has ended */
    int64_t cpu_ns;           /* that the sampled processes used; 0 if unknown */
    int64_t kernel_ns;        /* the kernel's part of that; 0 if unknown */
    int64_t start_ns;         /* on the monotonic clock */
    bool omits_traced;        /* processes that the program traces yield no samples */
    const char *blind_spot;   /* what else yields none, as a clause; or NULL */
    void *state;              /* the method's own */

    int signal_fd, go_fd, failure_fd;
    sigset_t old_mask;
};

struct sample_method {
    const char *name;
    /* Readies the method while the child is still held back. Failing leaves nothing behind. */
    bool (*open)(struct sampler *s, struct error *err);
    /* Samples until sampling is over, and releases what `open` took. */
    void (*run)(struct sampler *s);
    const char *how; /* completes "so time was sampled ..." */
};

extern const struct sample_method perf_method, ptrace_method, timer_method;

/* Forks a child, unless `argv` is empty, that waits for sampler_release() to run `path`. */
bool sampler_open(struct sampler *s, const char *path, char *const *argv, struct error *err);
void sampler_release(struct sampler *s);
/* Sleeps until one of `fds` is ready, a signal comes or the time is up. fds[0] is the sampler's own
 * to fill. Signals that ask to stop go on to a sampled child, and otherwise end the sampling. */
void sampler_wait(struct sampler *s, struct pollfd *fds, size_t count, int64_t timeout_ns);
/* Ends the sampling if the child has ended; for methods that do not wait for it themselves. */
void sampler_reap(struct sampler *s);
void sampler_note_exit(struct sampler *s, int wait_status, const struct rusage *usage);
/* The threads that exist of the target and its descendants, for the caller to free. */
pid_list sampler_threads(const struct sampler *s);
/* Makes those threads known to s->samples. */
void sampler_meet_tasks(struct sampler *s);
/* For methods that hear of no changes: reads a thread's name and its process's mappings again if
 * `*refreshed_ns`, which starts at 0, is long ago. */
void sampler_refresh_task(struct sampler *s, pid_t pid, pid_t tid, int64_t *refreshed_ns);
/* Returns the errno with which the child's exec failed, or 0. */
int sampler_close(struct sampler *s);
