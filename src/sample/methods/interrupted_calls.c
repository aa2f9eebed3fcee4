#include "sample/methods/interrupted_calls.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

enum {
    RESTART_UNLESS_HANDLED = 514, /* the kernel's ERESTARTNOHAND */
    MEMORY_DEVICES = 1,           /* the major number of /dev/zero and /dev/urandom */
};

static bool is_memory_device(pid_t tid, int fd) {
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", tid, fd);
    return stat(path, &status) == 0 && S_ISCHR(status.st_mode) &&
           major(status.st_rdev) == MEMORY_DEVICES;
}

void interrupted_call_mend(pid_t tid, struct resumed_call *resumed, struct stopped_thread thread) {
    struct syscall_state *call = &thread.syscall;
    if (call->number < 0)
        return;
    bool is_random = call->number == SYS_getrandom;
    uint64_t *buffer = &call->arguments[is_random ? 0 : 1], *size = buffer + 1;
    if (call->result == -EINTR && call->number != SYS_close) {
        call->result = -RESTART_UNLESS_HANDLED;
        cpu_finish_syscall(tid, &thread);
    } else if (call->result > 0 && (uint64_t)call->result < *size &&
               (is_random || call->number == SYS_write || call->number == SYS_sendto ||
                (call->number == SYS_read && is_memory_device(tid, (int)call->arguments[0])))) {
        resumed->transfer = TRANSFER_ENTERING;
        resumed->cut_short = thread;
        *buffer += (uint64_t)call->result;
        *size -= (uint64_t)call->result;
        cpu_repeat_syscall(tid, &thread);
    }
}

void interrupted_call_follow(pid_t tid, struct resumed_call *resumed, bool is_syscall_stop,
                             const struct stopped_thread *thread) {
    if (is_syscall_stop && resumed->transfer == TRANSFER_ENTERING) {
        resumed->transfer = TRANSFER_RUNNING;
        return;
    }
    if (resumed->transfer == TRANSFER_RUNNING && thread->syscall.result > 0)
        resumed->cut_short.syscall.result += thread->syscall.result;
    resumed->transfer = TRANSFER_NONE;
    cpu_finish_syscall(tid, &resumed->cut_short);
}
