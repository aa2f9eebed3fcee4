/* How threads and processes begin and end. The kernel gets the program's own arguments; the child
 * leaves whatever stack they gave it for an engine stack at its first instruction. */
#include "engine/linux/syscalls.h"

#include "engine/count/calls.h"
#include "engine/count/collect.h"
#include "engine/count/time/timing.h"
#include "engine/data/sharing.h"
#include "engine/linux/repeatable.h"
#include "engine/runtime/channel.h"
#include "engine/runtime/dispatch.h"
#include "engine/runtime/warm_start.h"
#include "engine/runtime/world.h"
#include "engine/translate/code_cache.h"

struct clone_request {
    uint64_t flags;
    uint64_t stack_low, stack_top; /* 0 where not given */
};

static bool read_request(const struct syscall *call, struct clone_request *request) {
    struct clone3_arguments arguments;
    switch (call->number) {
#ifdef SYS_fork
    case SYS_fork:
        *request = (struct clone_request){0};
        return true;
    case SYS_vfork:
        *request = (struct clone_request){.flags = CLONE_VM | CLONE_VFORK};
        return true;
#endif
    case SYS_clone:
        *request = (struct clone_request){(uint32_t)call->arguments[0], 0, call->arguments[1]};
        return true;
    default:
        if (call->arguments[1] < sizeof arguments ||
            !guest_read(&arguments, call->arguments[0], sizeof arguments))
            return false;
        *request = (struct clone_request){arguments.flags, arguments.stack,
                                          arguments.stack + arguments.stack_size};
        return true;
    }
}

static void prepare_child(struct thread *child, struct thread *parent,
                          const struct clone_request *request) {
    arch_inherit_registers(child, parent);
    child->stack_low = parent->stack_low;
    child->stack_high = parent->stack_high;
    if (request->stack_top) {
        arch_set_sp(&child->registers, request->stack_top);
        child->stack_high = request->stack_top;
        child->stack_low = request->stack_low ? request->stack_low : request->stack_top;
    }
    child->is_toggled_on =
        (request->flags & CLONE_THREAD) ? engine.config.collect_at_start : parent->is_toggled_on;
    child->is_vfork_child = (request->flags & CLONE_VM) && (request->flags & CLONE_VFORK);
    child->clears_handlers = request->flags & CLONE3_CLEAR_SIGHAND;
    child->own_settings = *parent->settings;
    child->is_strict = child->is_to_be_traced = false;
    signals_inherit(child, parent, request->flags);
    repeatable_seed_child(child, parent);
}

static long run_clone(struct thread *t, const struct syscall *call, struct thread *child,
                      void (*body)(struct thread *t)) {
    long result = switch_clone(call->number, call->arguments, child, body);
    return signals_hold_trapped_call(&t->signals) ? -ENOSYS : result;
}

static void tell_origin(const struct thread *child, const struct thread *parent) {
    struct record_thread_origin *record = channel_begin(RECORD_THREAD_ORIGIN, sizeof *record);
    const struct frame *frame = parent->cpu->frame;
    record->block = child->block;
    for (size_t i = 0; i < ORIGIN_CALLS; i++) {
        const struct arc *arc = frame_arc(frame);
        record->arcs[i] = arc ? arc->id : 0;
        frame = arc ? frame_below(frame) : frame;
    }
    channel_commit();
}

static long clone_in_this_memory(struct thread *t, const struct syscall *call,
                                 const struct clone_request *request) {
    struct thread *child = thread_obtain(!(request->flags & CLONE_THREAD) || !thread_is_own(t));
    prepare_child(child, t, request);
    allocations_expect_threads();
    if (child->number)
        sharing_expect_thread();
    if (!child->is_reusable)
        tell_origin(child, t);
    child->settings = child->number ? &engine.settings : &child->own_settings;
    bool waits = child->is_vfork_child; /* any other child may be gone before the call returns */
    world_leave(t); /* a tracer may hold this thread in the call, and let the child run */
    long result = run_clone(t, call, child, dispatch_first);
    world_return(t);
    if (is_error(result)) {
        thread_give_back(child);
    } else if (waits) {
        child->was_killed |= child->state == THREAD_RUNNING;
        thread_end(child);
        child->is_gone = true;
    }
    return result;
}

static struct process_block *forked_process;

static void begin_forked(struct thread *t) {
    engine.lock = (struct lock){0};
    engine.stopper = NULL;
    engine.pid = (uint32_t)SYS(getpid);
    channel_adopt(forked_process);
    allocations_after_fork(true);
    engine.settings = t->own_settings;
    engine.future_locking = 0;
    if (engine.settings.write_execute_rule & RULE_NOT_INHERITED)
        engine.settings.write_execute_rule = 0;
    threads_forget_all();
    thread_announce(t, false);
    dispatch_first(t);
}

static void send_fork_record(enum record_type type, uint64_t block, long pid) {
    struct record_fork *record = channel_begin(type, sizeof *record);
    record->block = block;
    record->pid = (uint32_t)MAX(pid, 0);
    channel_commit();
}

/* The parent's counters and frames stay shared after a fork, so the child's are made beforehand. */
static long fork_process(struct thread *t, const struct syscall *call,
                         const struct clone_request *request) {
    uint64_t block = channel_take_block();
    forked_process = channel_map_process(block);
    struct thread *child = thread_create();
    prepare_child(child, t, request);
    child->aside = t->aside;
    calls_inherit(child, t);
    simulation_inherit(child, t);
    allocations_before_fork(t);
    send_fork_record(RECORD_FORK, block, 0);
    timing_enter_kernel(t);
    long result = run_clone(t, call, child, begin_forked);
    timing_leave_kernel(t, call->number);
    allocations_after_fork(false);
    send_fork_record(RECORD_FORKED, block, result);
    channel_wake_recorder();
    thread_destroy(child);
    channel_unmap_process(forked_process);
    return result;
}

long sys_clone(struct thread *t) {
    struct syscall call = syscall_of(t);
    struct clone_request request;
    if (!read_request(&call, &request))
        return call.arguments[1] < sizeof(struct clone3_arguments) ? -EINVAL : -EFAULT;
    if (!signals_block_all(t, t->settings->has_filter ? SIGNAL_BIT(SIGSYS) : 0))
        return SYSCALL_INTERRUPTED;
    long result = (request.flags & CLONE_VM) ? clone_in_this_memory(t, &call, &request)
                                             : fork_process(t, &call, &request);
    signals_restore_mask(t);
    return signals_hold_trapped_call(&t->signals) ? SYSCALL_NO_RESULT : result;
}

/* For a thread, or a child in borrowed memory, while the address space lives on. */
static void leave_address_space(struct thread *t) {
    timing_stop(t);
    thread_note_name(t);
    if (t->is_vfork_child) /* its parent cleans up, whether it exits or execs */
        thread_set_state(t, THREAD_DEAD);
    else
        thread_end(t);
    lock_release(&engine.lock);
}

static bool has_vfork_child(void) {
    for (const struct thread *each = engine.threads; each; each = each->next)
        if (each->is_vfork_child && !each->is_gone)
            return true;
    return false;
}

void process_wait_for_borrowers(struct thread *t) {
    enum { PATIENCE_MS = 5000 };
    for (int waited_ms = 0; waited_ms < PATIENCE_MS && has_vfork_child(); waited_ms++)
        world_sleep_a_moment(t);
}

void process_end(struct thread *t, int status, int signal) {
    if (!thread_is_own(t)) {
        leave_address_space(t);
        return;
    }
    timing_stop(t);
    process_wait_for_borrowers(t);
    if (world_stop_for_good(t)) {
        allocations_end_process();
        warm_start_offer();
        code_cache_release(); /* the recorder needs the most memory from here on */
    }
    for (struct thread *each = engine.threads; each; each = each->next)
        if (each->state != THREAD_DEAD && thread_is_own(each)) {
            thread_note_name(each);
            simulation_settle(each, false);
        }
    collect_end_process();
    channel_end(status, signal, ENDING_ORDERLY);
}

static long end_by(struct thread *t, long number) {
    int status = (int)syscall_argument(t, 0);
    if (!signals_block_all(t, 0))
        return SYSCALL_INTERRUPTED;
    _Atomic uint32_t unread;
    _Atomic uint32_t *is_gone = t->is_vfork_child ? &unread : &t->is_gone;
    if (number == SYS_exit && thread_is_own(t) && engine.threads_alive > 1)
        leave_address_space(t);
    else
        process_end(t, status & 0xff, 0);
    switch_exit_thread(status, is_gone, number);
}

long sys_exit(struct thread *t) {
    return end_by(t, SYS_exit);
}

long sys_exit_group(struct thread *t) {
    return end_by(t, SYS_exit_group);
}
