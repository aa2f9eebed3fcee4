/* A stop under ptrace ends a system call as a signal would, but the program expects no signal. */
#pragma once

#include "cpu/host.h"

enum transfer_state { TRANSFER_NONE, TRANSFER_ENTERING, TRANSFER_RUNNING };

/* A read or a write that was cut short, and that we make the thread finish. */
struct resumed_call {
    enum transfer_state transfer;
    struct stopped_thread cut_short;
};

/* Restarts a call that would fail with EINTR, or starts the rest of a transfer. While that is under
 * way, resume the thread with PTRACE_SYSCALL. */
void interrupted_call_mend(pid_t tid, struct resumed_call *resumed, struct stopped_thread thread);
/* Follows the rest of a transfer to its end, or gives it up for any other stop. */
void interrupted_call_follow(pid_t tid, struct resumed_call *resumed, bool is_syscall_stop,
                             const struct stopped_thread *thread);
