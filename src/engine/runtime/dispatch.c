#include "engine/runtime/dispatch.h"

#include "engine/count/collect.h"
#include "engine/count/contexts.h"
#include "engine/count/stacks/transfer.h"
#include "engine/count/time/timing.h"
#include "engine/linux/syscalls.h"
#include "engine/requests/aside.h"
#include "engine/requests/requests.h"
#include "engine/requests/wrapping.h"
#include "engine/runtime/channel.h"
#include "engine/runtime/invariants.h"
#include "engine/runtime/recycle.h"
#include "engine/runtime/world.h"
#include "engine/simulate/paths.h"
#include "engine/translate/layout/schedule.h"
#include "engine/translate/translate.h"

enum { MAX_POPPED_ARGUMENTS = 512 };

static bool take_attention(struct thread *t, uint32_t bit) {
    return (t->shared->attention & bit) && (atomic_fetch_and(&t->shared->attention, ~bit) & bit);
}

/* The instruction at t->pc cannot run: do what the CPU would, or refuse it by name. */
static void reject_instruction(struct thread *t, const struct located_span *span) {
    struct instruction in = {.kind = KIND_TRUNCATED};
    size_t size = span->is_executable ? span_fetchable(span, t->pc) : 0;
    if (size)
        arch_decode(&in, t->pc, size);
    char sentence[256];
    if (in.kind == KIND_TRUNCATED && t->pc + size < span->fetch_end) {
        signals_raise(t, SIGBUS, BUS_ADRERR, t->pc + size);
    } else if (in.kind == KIND_TRUNCATED) {
        signals_raise_access_fault(t, t->pc + size);
    } else if (in.kind == KIND_REFUSED) {
        text_format(sentence, sizeof sentence,
                    "The program uses %s at 0x%lx, which the profiler cannot run; try 'arcprof "
                    "sample'.",
                    arch_refusal(&in), t->pc);
        engine_fail(sentence);
    } else if (in.kind == KIND_INVALID && signals_raise(t, SIGILL, ILL_ILLOPN, t->pc)) {
        static uint64_t warned_pc;
        text_format(sentence, sizeof sentence,
                    "The instruction at 0x%lx (%02x %02x %02x %02x %02x %02x) is not one that the "
                    "profiler can decode, so the program got SIGILL there.",
                    t->pc, in.bytes[0], in.bytes[1], in.bytes[2], in.bytes[3], in.bytes[4],
                    in.bytes[5]);
        if (warned_pc != t->pc)
            channel_warn(sentence);
        warned_pc = t->pc;
    }
}

static const uint8_t *find_code(struct thread *t) {
    if (!calls_current_func(t))
        transfer_start_root(t);
    struct translated_func *func = calls_current_func(t);
    const uint8_t *code = func ? translate_entry(t, func, t->pc) : NULL;
    if (!code && !arch_serve_kernel_entry(t)) {
        struct located_span span = code_map_locate(t->pc);
        reject_instruction(t, &span);
    }
    return code;
}

static void resume_at(struct thread *t, const uint8_t *code, unsigned mode) {
    schedule_check(t);
    if (recycle_is_wanted())
        t->shared->attention |= ATTENTION_CONTROL;
    arch_give_registers(t, mode);
    t->cpu->link = (uint64_t)code;
    lock_release(&engine.lock);
}

/* The program may have set any of the bits, and one that nobody takes would keep the thread from
 * its system calls. A real signal can come at any moment. */
static void drop_stray_attention(struct thread *t) {
    const uint32_t harmless = ATTENTION_CONTROL | ATTENTION_STOP;
    if (t->shared->attention & ~harmless)
        atomic_fetch_and(&t->shared->attention, harmless);
    if (t->signals.is_held)
        t->shared->attention |= ATTENTION_SIGNAL;
}

/* The thread is between two instructions, with its counts exact. */
static void run_on(struct thread *t) {
    const uint8_t *code = NULL;
    paths_check_blocks(t);
    while (!code) {
        invariants_check(t);
        drop_stray_attention(t);
        if (take_attention(t, ATTENTION_STOP))
            world_park(t);
        else if (take_attention(t, ATTENTION_CONTROL))
            collect_attend(t);
        else if (recycle_is_wanted())
            recycle_run(t);
        else if (contexts_want_flush(t))
            contexts_flush(t);
        else if (aside_has_returned(t))
            aside_end(t);
        else if (t->shared->attention & ATTENTION_SIGNAL)
            signals_deliver(t);
        else if (tracing_is_due(t))
            tracing_leave_engine(t);
        else
            code = find_code(t);
    }
    resume_at(t, code, 0);
}

void dispatch_rewind(struct thread *t, uint64_t pc) {
    const struct fragment *fragment = translate_lone_instruction(t, pc);
    if (fragment) {
        counters_count_path(t, fragment, 1, -1);
        t->cpu->clock--;
    }
    t->pc = pc;
}

static void count_up_to(struct thread *t, const struct fragment *fragment, uint32_t index) {
    counters_count_path(t, fragment, index, 1);
    t->cpu->clock += fragment->before + index;
    if (fragment->path)
        paths_count(t, fragment, index);
    t->pc = fragment_address(fragment, index);
}

/* Each returns the code to go on with, in the exit's mode; or NULL to go on at t->pc. */
typedef const uint8_t *exit_handler(struct thread *t, struct exit *exit);

static uint64_t last_instruction(const struct exit *exit) {
    return fragment_address(exit_fragment(exit), exit->executed - 1U);
}

static const uint8_t *on_transfer(struct thread *t, struct exit *exit) {
    const struct fragment *fragment = exit_fragment(exit);
    struct call call = fragment_call(fragment, exit->executed);
    translate_unfold(t, fragment);
    wrapping_redirect(t);
    if (call.return_pc || fragment->stub)
        transfer_call(t, &call, thread_sp(t) + ARCH_CALL_PUSHES + fragment->stub_pushed,
                      fragment->has_set_sp);
    else
        transfer_arrive(t, TRANSFER_JUMP, call.site);
    return NULL;
}

static const uint8_t *on_return(struct thread *t, struct exit *exit) {
    t->pc = arch_plain_target(arch_return_target(t, exit));
    const struct frame *top = t->cpu->frame;
    const struct arc *arc = frame_arc(top);
    if (arc && arc->call.return_pc == t->pc && thread_sp(t) - top->sp - 1 < MAX_POPPED_ARGUMENTS)
        recycle_note_long_return();
    if (thread_sp(t) == top->sp)
        allocations_return(t, arch_call_result(&t->registers));
    transfer_arrive(t, TRANSFER_RETURN, 0);
    return NULL;
}

static const uint8_t *on_stale(struct thread *t, struct exit *exit) {
    translate_discard(exit_fragment(exit));
    count_up_to(t, exit_fragment(exit), exit->executed);
    return NULL;
}

static const uint8_t *on_unfold(struct thread *t, struct exit *exit) {
    count_up_to(t, exit_fragment(exit), exit->executed);
    translate_unfold(t, exit_fragment(exit));
    return NULL;
}

static const uint8_t *on_syscall(struct thread *t, struct exit *exit) {
    arch_syscall(t, last_instruction(exit));
    return NULL;
}

static const uint8_t *on_special(struct thread *t, struct exit *exit) {
    struct instruction in;
    uint64_t pc = last_instruction(exit);
    arch_decode(&in, pc, exit->target - pc);
    if (in.kind == KIND_CLIENT_REQUEST)
        requests_serve(t, &in);
    else
        arch_carry_out(t, &in);
    return NULL;
}

static const uint8_t *on_dispatch(struct thread *t, struct exit *exit) {
    (void)t, (void)exit;
    return NULL;
}

static exit_handler *const exit_handlers[] = {
    [EXIT_EDGE] = translate_link,     [EXIT_GUARD] = translate_link, [EXIT_ENTRY] = translate_link,
    [EXIT_INDIRECT] = translate_link, [EXIT_STALE] = on_stale,       [EXIT_UNFOLD] = on_unfold,
    [EXIT_TRANSFER] = on_transfer,    [EXIT_RETURN] = on_return,     [EXIT_SYSCALL] = on_syscall,
    [EXIT_SPECIAL] = on_special,      [EXIT_DISPATCH] = on_dispatch,
};

void dispatch_exit(struct thread *t) {
    allocations_settle(t);
    lock_take(&engine.lock);
    struct exit *exit = code_cache_at(t->cpu->exit);
    unsigned mode = exit->mode;
    arch_take_registers(t, mode);
    t->pc = arch_plain_target(exit->target);
    const uint8_t *code = exit_handlers[exit->kind](t, exit);
    if (code)
        resume_at(t, code, mode);
    else
        run_on(t);
}

void dispatch_interrupted(struct thread *t) {
    allocations_settle(t);
    lock_take(&engine.lock);
    const struct code_cache_position *stop = &t->signals.stop;
    const struct fragment *fragment = stop->fragment;
    arch_take_registers(t, stop->mode);
    count_up_to(t, fragment, stop->index);
    if (stop->flags & MARK_COUNTED)
        counters_count_path(t, fragment, fragment->count, -1);
    arch_finish_stop(t, stop);
    translate_unfold(t, fragment);
    if (fragment->is_unloaded)
        recycle_ask(RECYCLE_CODE_CHANGED);
    if (take_attention(t, ATTENTION_SAMPLE))
        timing_sample(t, fragment_address(fragment, MIN(stop->index, fragment->count - 1U)));
    run_on(t);
}

void dispatch_first(struct thread *t) {
    lock_take(&engine.lock);
    thread_begin(t);
    if (t->clears_handlers)
        signals_reset_handlers(t);
    signals_restore_mask(t);
    run_on(t);
}
