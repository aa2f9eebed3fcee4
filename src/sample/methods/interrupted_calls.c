#include "sample/methods/interrupted_calls.h"

#include "process/proc.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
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

static void note_ended(struct resumed_call *resumed, const struct stopped_thread *thread) {
    resumed->ended[resumed->ended_count++ % ENDED_CALLS] =
        (struct ended_call){thread->registers[host_cpu.sp], thread->syscall};
}

static bool has_ended_before(const struct resumed_call *resumed,
                             const struct stopped_thread *thread) {
    const struct syscall_state *call = &thread->syscall;
    for (size_t i = 0; i < MIN(resumed->ended_count, ENDED_CALLS); i++) {
        const struct ended_call *h = &resumed->ended[i];
        if (h->sp == thread->registers[host_cpu.sp] && h->call.number == call->number &&
            h->call.result == call->result && h->call.arguments[0] != call->arguments[0] &&
            h->call.arguments[1] == call->arguments[1] &&
            h->call.arguments[2] == call->arguments[2])
            return true;
    }
    return false;
}

static void restart_unless_handled(pid_t tid, struct resumed_call *resumed,
                                   struct stopped_thread *thread) {
    if (host_cpu.restarts_before_stop) {
        resumed->is_repeated = true;
        resumed->cut_short = *thread;
        cpu_repeat_syscall(tid, thread);
    } else {
        thread->syscall.result = -RESTART_UNLESS_HANDLED;
        cpu_finish_syscall(tid, thread);
    }
}

void interrupted_call_mend(pid_t tid, struct resumed_call *resumed, struct stopped_thread thread) {
    struct syscall_state *call = &thread.syscall;
    if (call->number < 0 || has_ended_before(resumed, &thread))
        return;
    bool is_random = call->number == SYS_getrandom;
    uint64_t *buffer = &call->arguments[is_random ? 0 : 1], *size = buffer + 1;
    if (call->result == -EINTR && call->number != SYS_close) {
        restart_unless_handled(tid, resumed, &thread);
    } else if (call->result > 0 && (uint64_t)call->result < *size &&
               (is_random || call->number == SYS_write || call->number == SYS_sendto ||
                (call->number == SYS_read && is_memory_device(tid, (int)call->arguments[0])))) {
        resumed->transfer = TRANSFER_ENTERING;
        resumed->is_repeated = false;
        resumed->cut_short = thread;
        *buffer += (uint64_t)call->result;
        *size -= (uint64_t)call->result;
        cpu_repeat_syscall(tid, &thread);
    }
}

/* Whether the thread is still where cpu_repeat_syscall() put it. */
static bool is_about_to_repeat(const struct resumed_call *resumed, struct stopped_thread thread) {
    const struct stopped_thread *before = &resumed->cut_short;
    thread.registers[host_cpu.pc] += host_cpu.call_length;
    return resumed->is_repeated && thread.syscall.arguments[0] == before->syscall.arguments[0] &&
           memcmp(thread.registers + 1, before->registers + 1,
                  (host_cpu.register_count - 1U) * sizeof *thread.registers) == 0;
}

/* Does what a kernel that restarts later would: a handler ends the call, after all. */
static void enter_handler(pid_t tid, struct resumed_call *resumed, struct stopped_thread thread) {
    if (is_about_to_repeat(resumed, thread)) {
        thread = resumed->cut_short;
        cpu_finish_syscall(tid, &thread);
    }
    resumed->is_repeated = false;
    if (has_ended_before(resumed, &thread))
        return;
    if (thread.syscall.result == -CPU_RESTART_SYSCALL) /* if it ever returns, then with this */
        thread.syscall.result = -EINTR;
    note_ended(resumed, &thread);
}

void interrupted_call_signal(pid_t tid, struct resumed_call *resumed, struct stopped_thread thread,
                             int signal_number) {
    if (host_cpu.restarts_before_stop && thread.syscall.number >= 0 &&
        proc_catches_signal(tid, signal_number))
        enter_handler(tid, resumed, thread);
    else if (thread.syscall.result == -EINTR)
        interrupted_call_mend(tid, resumed, thread);
}

void interrupted_call_follow(pid_t tid, struct resumed_call *resumed, bool is_syscall_stop,
                             struct stopped_thread *thread) {
    if (is_syscall_stop && resumed->transfer == TRANSFER_ENTERING) {
        resumed->transfer = TRANSFER_RUNNING;
        return;
    }
    if (resumed->transfer == TRANSFER_RUNNING && thread->syscall.result > 0)
        resumed->cut_short.syscall.result += thread->syscall.result;
    resumed->transfer = TRANSFER_NONE;
    *thread = resumed->cut_short;
    cpu_finish_syscall(tid, thread);
    if (host_cpu.restarts_before_stop)
        note_ended(resumed, thread);
}
