/* ptrace. A tracer works on a process's registers and code, and sees each of its signals and system
 * calls. So a process that one of the run's own programs is to trace leaves the engine first, and
 * goes on natively: its stack and its signal frames are real already. */
#include "engine/linux/syscalls.h"

#include "engine/count/time/timing.h"
#include "engine/runtime/channel.h"
#include "engine/runtime/world.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

enum { PATIENCE_MS = 2000 };

static bool is_leaving;
static _Atomic uint32_t awaited_threads; /* the engine's handlers stay until it is 0 */

/* LeakSanitizer stops the program's threads from a child in the same memory. They must be parked
 * by then: a stopped thread could neither give up the engine's lock nor answer a poke. */
static long attach_from_within(struct thread *t, const struct syscall *call) {
    world_stop(t);
    long result = syscall_run_locked(t, call);
    siginfo_t info;
    if (result == 0)
        SYS(waitid, P_PID, call->arguments[1], &info, WSTOPPED | WEXITED | WNOWAIT | __WALL);
    world_resume();
    return result;
}

static bool is_in_this_memory(uint32_t tid) {
    for (const struct thread *each = engine.threads; each; each = each->next)
        if (each->tid == tid && each->state != THREAD_DEAD)
            return true;
    return false;
}

static bool is_about_to_leave(uint32_t tid) {
    struct record_task *record = channel_begin(RECORD_ATTACH, sizeof *record);
    record->tid = tid;
    return channel_request() && process->reply.follow;
}

static void wait_until_native(struct thread *t, uint32_t tid) {
    int waited_ms = 0;
    for (; waited_ms < PATIENCE_MS && is_about_to_leave(tid); waited_ms++)
        world_sleep_a_moment(t);
    if (waited_ms) /* for its last few instructions in the engine */
        world_sleep_a_moment(t);
}

/* Handlers that it shares with threads of another process have to stay the engine's. */
static bool can_leave(const struct thread *t) {
    return thread_is_own(t) || t->signals.actions == t->own_actions;
}

long sys_ptrace(struct thread *t) {
    struct syscall call = syscall_of(t);
    uint64_t request = call.arguments[0];
    uint32_t tid = (uint32_t)call.arguments[1];
    if (request == PTRACE_TRACEME && can_leave(t)) {
        t->is_to_be_traced = true;
        return SYSCALL_INTERRUPTED; /* it makes the call again natively */
    }
    bool attaches = request == PTRACE_ATTACH || request == PTRACE_SEIZE;
    if (attaches && !is_in_this_memory(tid))
        wait_until_native(t, tid);
    else if (request == PTRACE_ATTACH && !thread_is_own(t))
        return attach_from_within(t, &call);
    return syscall_run(t, &call);
}

bool tracing_is_due(const struct thread *t) {
    return t->is_to_be_traced ||
           ((is_leaving || process->tracer_mark == POKE_MARK) && thread_is_own(t));
}

static void tell_recorder(const struct thread *t) {
    struct record_leave *record = channel_begin(RECORD_LEAVE, sizeof *record);
    record->image_survives = !thread_is_own(t);
    channel_request();
}

/* A thread that cannot be called out of its system call leaves when that returns. */
static void call_all_threads(struct thread *t) {
    world_stop(t);
    if (!is_leaving) {
        thread_note_name(t);
        tell_recorder(t);
        for (struct thread *each = engine.threads; each; each = each->next) {
            if (each->state == THREAD_DEAD || !each->tid || !thread_is_own(each))
                continue;
            each->shared->attention |= ATTENTION_CONTROL;
            each->is_awaited = !each->shared->is_deaf;
            awaited_threads += each->is_awaited;
            if (each->is_awaited && each->state == THREAD_IN_SYSCALL)
                world_poke(each);
        }
    }
    is_leaving = true;
    world_resume();
}

static void leave_with_the_others(struct thread *t) {
    thread_set_state(t, THREAD_IN_SYSCALL);
    if (t->is_awaited && awaited_threads == 1) {
        signals_hand_over_actions(t);
        settings_hand_over(t);
        channel_close();
    }
    awaited_threads -= t->is_awaited;
    lock_release(&engine.lock);
    if (!awaited_threads)
        futex_wake(&awaited_threads);
    for (uint32_t count; (count = awaited_threads);)
        futex_wait(&awaited_threads, count, 0);
}

void tracing_leave_engine(struct thread *t) {
    if (thread_is_own(t) && !is_leaving) {
        call_all_threads(t);
        return;
    }
    timing_stop(t);
    SYS(sched_yield); /* a poke that is on its way arrives */
    if (!signals_block_all(t, 0))
        return;
    if (thread_is_own(t)) {
        leave_with_the_others(t);
    } else {
        tell_recorder(t);
        signals_hand_over_actions(t);
        process_end(t, 0, 0);
    }
    arch_hand_over_thread(t);
    signals_hand_over_thread(t);
    switch_leave(t);
}
