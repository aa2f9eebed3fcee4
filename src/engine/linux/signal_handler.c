/* The handler that the kernel calls. It never takes the engine's lock for a program that goes on.
 *
 * Translated code is between two of the program's instructions only at marked places. Elsewhere,
 * in the middle of a call's bookkeeping say, the handler has the CPU step
 * to the next such place, which is a few instructions away. */
#include "engine/linux/signals.h"
#include "engine/runtime/channel.h"

#include "engine/count/calls.h"
#include "engine/count/time/timing.h"
#include "engine/runtime/dispatch.h"
#include "engine/translate/translate.h"

static bool is_between(uint64_t pc, const uint8_t *first, const uint8_t *last) {
    return pc >= (uint64_t)first && pc <= (uint64_t)last;
}

static bool is_fault(int number, const siginfo_t *info) {
    bool may_be = number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL ||
                  number == SIGTRAP;
    return may_be && info->si_code > 0;
}

static void hold(struct thread *t, const siginfo_t *info, struct machine_context *context,
                 bool is_a_fault) {
    struct signal_state *s = &t->signals;
    arch_hold_vector_state(t, context);
    s->held = *info;
    s->held_context = *context;
    s->is_held = true;
    s->is_fault = is_a_fault;
    context->mask = HOLDING_MASK;
    t->shared->attention |= ATTENTION_SIGNAL;
}

static void stop_stepping(struct thread *t, struct machine_context *context) {
    if (!t->signals.is_stepping)
        return;
    t->signals.is_stepping = false;
    if (t->signals.is_held) /* the steps may have run one of the program's instructions */
        arch_hold_vector_state(t, context);
    arch_stop_stepping(t, context);
    context->mask = t->signals.is_held ? HOLDING_MASK : kernel_mask(t->signals.mask);
}

static void leave_code_cache(struct thread *t, struct machine_context *context,
                             struct code_cache_position position) {
    stop_stepping(t, context);
    arch_context_to_thread(t, context);
    t->signals.stop = position;
    arch_context_run(context, t, dispatch_interrupted);
}

static void seek_attention(struct thread *t, struct machine_context *context) {
    uint64_t *pc = arch_context_pc(context);
    if (code_cache_holds(*pc) || is_between(*pc, switch_helper_window, switch_helper_leave)) {
        struct code_cache_position position = code_cache_position_of(*pc);
        if (position.is_safe) {
            leave_code_cache(t, context, position);
            return;
        }
        t->signals.is_stepping = true;
        arch_step(t, context);
        context->mask = HOLDING_MASK;
        return;
    }
    stop_stepping(t, context);
    if (is_between(*pc, switch_syscall_window, switch_syscall_instruction))
        *pc = (uint64_t)switch_syscall_interrupted;
    arch_interrupt_call(context);
}

static _Noreturn void fail_in_handler(enum process_ending ending, const siginfo_t *info,
                                      uint64_t pc) {
    const char *what =
        ending == ENDING_REFUSED
            ? "The program single-steps or watches itself, which the profiler cannot run"
            : "The profiler's own code failed; unless the program wrote through a stray pointer, "
              "please report this";
    char sentence[256];
    text_format(sentence, sizeof sentence, "%s (signal %d at 0x%lx, for address 0x%lx).", what,
                info->si_signo, pc, (uint64_t)info->si_addr);
    if (code_cache_holds(pc))
        lock_take(&engine.lock);
    channel_fail(sentence, ending);
}

static void on_code_cache_fault(struct thread *t, siginfo_t *info,
                                struct machine_context *context) {
    uint64_t pc = *arch_context_pc(context);
    if ((uint64_t)info->si_addr - (uint64_t)(t->frames + t->frames_size) < page_size) {
        t->cpu->frame = (struct frame *)*arch_context_frame(context);
        calls_make_room(t);
        *arch_context_frame(context) = (uint64_t)t->cpu->frame;
        return;
    }
    if (info->si_signo == SIGTRAP)
        fail_in_handler(ENDING_REFUSED, info, pc);
    struct code_cache_position position = code_cache_position_of(pc);
    if (!position.fragment)
        fail_in_handler(ENDING_FAULT, info, pc);
    if (arch_check_has_faulted(context, &position))
        return; /* the code is gone, or cannot be read as it was: it is stale */
    if ((uint64_t)info->si_addr == pc)
        info->si_addr = (void *)fragment_address(position.fragment, position.index);
    /* A signal that is held goes first, and the fault will come again. */
    if (!t->signals.is_held && !position.fragment->is_unloaded)
        hold(t, info, context, true);
    leave_code_cache(t, context, position);
}

static void on_fault(struct thread *t, siginfo_t *info, struct machine_context *context) {
    uint64_t *pc = arch_context_pc(context);
    if (is_between(*pc, guest_copy_access, guest_copy_failed)) {
        *pc = (uint64_t)guest_copy_failed;
    } else if (*pc == (uint64_t)switch_helper_attend) {
        arch_context_skip_fault(context);
    } else if (*pc == (uint64_t)switch_raise_fault) {
        arch_context_skip_fault(context);
        if (!t->signals.is_held)
            hold(t, t->signals.raising, context, true);
        else
            t->signals.raising = NULL;
    } else if (code_cache_holds(*pc)) {
        on_code_cache_fault(t, info, context);
    } else if (!arch_call_has_faulted(context)) {
        fail_in_handler(ENDING_FAULT, info, *pc);
    }
}

static void on_own_signal(struct thread *t, const siginfo_t *info, struct machine_context *context,
                          bool was_resuming) {
    uint64_t pc = *arch_context_pc(context);
    if (pc == (uint64_t)switch_syscall_done && (long)*arch_context_result(context) == -EINTR &&
        !t->signals.is_held)
        *arch_context_result(context) = (uint64_t)SYSCALL_INTERRUPTED; /* it began a moment ago */
    if (info->si_code != SI_TIMER)
        return;
    struct code_cache_position position = {0};
    if (!was_resuming && !t->signals.is_stepping && code_cache_holds(pc))
        position = code_cache_position_of(pc);
    if (position.is_safe && position.fragment->count)
        t->shared->attention |= ATTENTION_SAMPLE;
    else
        timing_sample_profiler(t);
}

static bool is_own_signal(const siginfo_t *info) {
    return info->si_signo == SIGSEGV && (info->si_code == SI_QUEUE || info->si_code == SI_TIMER) &&
           info->si_value.sival_int == POKE_MARK;
}

void signals_handler(int number, siginfo_t *info, void *raw_context) {
    struct machine_context *context = raw_context;
    arch_enter_signal_handler(context);
    struct thread *t = arch_current_thread();
    struct signal_state *s = &t->signals;
    uint64_t pc = *arch_context_pc(context);
    bool was_resuming = is_between(pc, switch_resume, switch_attend);
    if (was_resuming) {
        arch_context_from_thread(context, t);
        *arch_context_pc(context) = t->cpu->link;
    }
    if (is_fault(number, info)) {
        bool is_step = number == SIGTRAP && s->is_stepping;
        if (!is_step && !was_resuming)
            on_fault(t, info, context);
    } else if (is_own_signal(info)) {
        on_own_signal(t, info, context, was_resuming);
    } else if (s->is_held || ((SIGNAL_BIT(number) & ~HOLDING_MASK & s->mask) &&
                              (number == SIGSEGV || s->is_stepping))) {
        s->deferred = *info;
        s->is_deferred = true;
    } else {
        hold(t, info, context, false);
    }
    if (t->shared->attention || s->is_stepping)
        seek_attention(t, context);
}

bool signals_raise(struct thread *t, int number, int code, uint64_t address) {
    siginfo_t info = {.si_signo = number, .si_code = code};
    info.si_addr = (void *)address;
    t->signals.raising = &info;
    switch_raise();
    bool is_raised = t->signals.raising != NULL;
    t->signals.raising = NULL;
    if (is_raised)
        arch_describe_fault(t, number, code, address);
    return is_raised;
}

void signals_raise_access_fault(struct thread *t, uint64_t address) {
    signals_raise(t, SIGSEGV, page_is_mapped(address) ? SEGV_ACCERR : SEGV_MAPERR, address);
}
