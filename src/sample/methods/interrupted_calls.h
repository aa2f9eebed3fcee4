/* A stop under ptrace ends a system call as a signal would, but the program expects no signal. */
#pragma once

#include "cpu/host.h"

enum transfer_state { TRANSFER_NONE, TRANSFER_ENTERING, TRANSFER_RUNNING };

enum { ENDED_CALLS = 4 };

struct resumed_call {
    /* A read or a write that was cut short, and that we make the thread finish. */
    enum transfer_state transfer;
    struct stopped_thread cut_short;

    /* These serve where `host_cpu.restarts_before_stop`. */
    bool is_repeated; /* we have sent the thread back to make `cut_short` again */
    /* The last calls that a signal handler or a transfer came after. The thread then looks as if
     * it had just made the call, but the first argument is that of the later one. */
    struct ended_call {
        uint64_t sp;
        struct syscall_state call;
    } ended[ENDED_CALLS];
    size_t ended_count;
};

/* Restarts a call that would fail with EINTR, or starts the rest of a transfer. While that is under
 * way, resume the thread with PTRACE_SYSCALL. */
void interrupted_call_mend(pid_t tid, struct resumed_call *resumed, struct stopped_thread thread);
/* The thread is about to get a signal. A traced one is woken even by a signal that it ignores. */
void interrupted_call_signal(pid_t tid, struct resumed_call *resumed, struct stopped_thread thread,
                             int signal_number);
/* Follows the rest of a transfer to its end, or gives it up for any other stop. Then `thread` is
 * changed to what the thread has become. */
void interrupted_call_follow(pid_t tid, struct resumed_call *resumed, bool is_syscall_stop,
                             struct stopped_thread *thread);
