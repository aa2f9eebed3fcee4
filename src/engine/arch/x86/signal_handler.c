/* The handler that the kernel calls. It never takes the engine's lock for a program that goes on.
 *
 * Translated code is between two of the program's instructions only at marked places. Elsewhere,
 * in the middle of a call's bookkeeping say, the handler sets the trap flag and lets the CPU walk
 * to the next such place, which is a few instructions away. */
#include "engine/linux/signals.h"

#include "engine/arch/x86/switch.h"
#include "engine/count/calls.h"
#include "engine/count/timing.h"
#include "engine/runtime/dispatch.h"
#include "engine/translate/translate.h"

#include <sys/ucontext.h>

enum { LEGACY_VECTOR_STATE = 512, SOFTWARE_BYTES = 464 };

static bool is_between(uint64_t rip, const uint8_t *first, const uint8_t *last) {
    return rip >= (uint64_t)first && rip <= (uint64_t)last;
}

static bool is_fault(int number, const siginfo_t *info) {
    bool may_be = number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL ||
                  number == SIGTRAP;
    return may_be && info->si_code > 0;
}

static void save_vector_state(struct signal_state *s, const struct machine_context *context) {
    const uint32_t *software = (const uint32_t *)(context->vector_state + SOFTWARE_BYTES);
    s->vector_state_size = software[0] == FP_XSTATE_MAGIC1 ? software[1] : LEGACY_VECTOR_STATE;
    if (s->vector_state_size > sizeof s->vector_state)
        engine_fail("This CPU has more vector state than the profiler can pass to a handler.");
    memcpy(s->vector_state, context->vector_state, s->vector_state_size);
}

static void hold(struct thread *t, const siginfo_t *info, struct machine_context *context,
                 bool is_a_fault) {
    struct signal_state *s = &t->signals;
    save_vector_state(s, context);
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
        save_vector_state(&t->signals, context);
    context->registers[REG_EFL] &= ~(uint64_t)FLAG_TRAP;
    context->mask = t->signals.is_held ? HOLDING_MASK : kernel_mask(t->signals.mask);
}

static void leave_code_cache(struct thread *t, struct machine_context *context,
                             struct code_cache_position position) {
    stop_stepping(t, context);
    context_to_thread(t, context);
    t->signals.stop = position;
    context->registers[REG_RIP] = (uint64_t)switch_run;
    context->registers[REG_RDI] = (uint64_t)t;
    context->registers[REG_RSI] = (uint64_t)dispatch_interrupted;
    context->registers[REG_EFL] &= ~(uint64_t)(FLAG_DIRECTION | FLAG_ALIGNMENT);
}

static void seek_attention(struct thread *t, struct machine_context *context) {
    uint64_t *rip = &context->registers[REG_RIP];
    if (code_cache_holds(*rip) || is_between(*rip, switch_simulate_window, switch_simulate_leave)) {
        struct code_cache_position position = code_cache_position_of(*rip);
        if (position.is_safe) {
            leave_code_cache(t, context, position);
            return;
        }
        t->signals.is_stepping = true;
        context->registers[REG_EFL] |= FLAG_TRAP;
        context->mask = HOLDING_MASK;
        return;
    }
    stop_stepping(t, context);
    if (is_between(*rip, switch_syscall_window, switch_syscall_instruction))
        *rip = (uint64_t)switch_syscall_interrupted;
    if (is_between(*rip, switch_sigreturn_window, switch_sigreturn_instruction) &&
        *(const uint32_t *)context->registers[REG_RSI])
        *rip = (uint64_t)switch_sigreturn_interrupted;
}

static _Noreturn void fail_in_handler(const char *what, const siginfo_t *info, uint64_t rip) {
    char sentence[200];
    text_format(sentence, sizeof sentence, "%s (signal %d at 0x%lx, for address 0x%lx).", what,
                info->si_signo, rip, (uint64_t)info->si_addr);
    if (code_cache_holds(rip))
        lock_take(&engine.lock);
    engine_fail(sentence);
}

static void on_code_cache_fault(struct thread *t, siginfo_t *info,
                                struct machine_context *context) {
    uint64_t rip = context->registers[REG_RIP];
    if ((uint64_t)info->si_addr - (uint64_t)(t->frames + t->frames_size) < PAGE) {
        t->cpu->frame = (struct frame *)context->registers[REG_R10];
        calls_make_room(t);
        context->registers[REG_R10] = (uint64_t)t->cpu->frame;
        return;
    }
    if (info->si_signo == SIGTRAP)
        fail_in_handler("The program single-steps or watches itself, which the profiler cannot run",
                        info, rip);
    struct code_cache_position position = code_cache_position_of(rip);
    if (!position.fragment)
        fail_in_handler("The profiler's own code failed; please report this", info, rip);
    size_t length = translate_check_at(rip, position);
    if (length) { /* the code is gone, or the program has turned on alignment checks: it is stale */
        context->registers[REG_RIP] += length;
        context->registers[REG_EFL] &= ~(uint64_t)FLAG_ZERO;
        return;
    }
    if ((uint64_t)info->si_addr == rip)
        info->si_addr = (void *)fragment_address(position.fragment, position.index);
    if (!t->signals.is_held) /* otherwise that one goes first, and the fault will come again */
        hold(t, info, context, true);
    leave_code_cache(t, context, position);
}

static void on_fault(struct thread *t, siginfo_t *info, struct machine_context *context) {
    uint64_t *rip = &context->registers[REG_RIP];
    if (*rip == (uint64_t)guest_copy_access) {
        *rip = (uint64_t)guest_copy_failed;
    } else if (*rip == (uint64_t)switch_simulate_attend) {
        ++*rip;
    } else if (*rip == (uint64_t)switch_raise) {
        ++*rip;
        if (!t->signals.is_held)
            hold(t, t->signals.raising, context, true);
        else
            t->signals.raising = NULL;
    } else if (code_cache_holds(*rip)) {
        on_code_cache_fault(t, info, context);
    } else {
        fail_in_handler("The profiler's own code failed; please report this", info, *rip);
    }
}

static void on_own_signal(struct thread *t, const siginfo_t *info, struct machine_context *context,
                          bool was_resuming) {
    uint64_t rip = context->registers[REG_RIP];
    if (rip == (uint64_t)switch_syscall_done && (long)context->registers[REG_RAX] == -EINTR &&
        !t->signals.is_held)
        context->registers[REG_RAX] = (uint64_t)SYSCALL_INTERRUPTED; /* it began a moment ago */
    if (info->si_code != SI_TIMER)
        return;
    struct code_cache_position position = {0};
    if (!was_resuming && !t->signals.is_stepping && code_cache_holds(rip))
        position = code_cache_position_of(rip);
    if (position.is_safe && position.fragment->count)
        t->shared->attention |= ATTENTION_SAMPLE;
    else
        timing_sample_profiler(t);
}

static bool is_own_signal(const siginfo_t *info) {
    return info->si_signo == SIGSEGV &&
           ((info->si_code == SI_QUEUE && info->si_errno == POKE_MARK) ||
            (info->si_code == SI_TIMER && info->si_value.sival_int == POKE_MARK));
}

void signals_handler(int number, siginfo_t *info, void *raw_context) {
    struct machine_context *context = raw_context;
    if (context->registers[REG_EFL] & FLAG_ALIGNMENT) /* the kernel leaves it on */
        switch_clear_flags();
    struct thread *t = thread_current();
    struct signal_state *s = &t->signals;
    uint64_t rip = context->registers[REG_RIP];
    bool was_resuming = is_between(rip, switch_resume, switch_attend);
    if (was_resuming) {
        context_from_thread(context, t);
        context->registers[REG_RIP] = t->cpu->link;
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
    if (is_raised) {
        enum { BREAKPOINT = 3, INVALID_OPCODE = 6, PAGE_FAULT = 14, USER_FETCH = 0x14 };
        uint64_t *registers = t->signals.held_context.registers;
        registers[REG_TRAPNO] = number == SIGSEGV  ? PAGE_FAULT
                                : number == SIGILL ? INVALID_OPCODE
                                                   : BREAKPOINT;
        registers[REG_ERR] = number == SIGSEGV ? USER_FETCH | (code == SEGV_ACCERR) : 0;
        registers[REG_CR2] = number == SIGSEGV ? address : 0;
    }
    return is_raised;
}

void signals_raise_access_fault(struct thread *t, uint64_t address) {
    signals_raise(t, SIGSEGV, page_is_mapped(address) ? SEGV_ACCERR : SEGV_MAPERR, address);
}
