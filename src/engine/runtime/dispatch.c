#include "engine/runtime/dispatch.h"

#include "engine/arch/x86/cpu_features.h"
#include "engine/arch/x86/fixed_cpu.h"
#include "engine/arch/x86/isa/decode.h"
#include "engine/arch/x86/simulate/simulate.h"
#include "engine/count/collect.h"
#include "engine/count/counters.h"
#include "engine/count/timing.h"
#include "engine/count/transfer.h"
#include "engine/linux/repeatable.h"
#include "engine/linux/syscalls.h"
#include "engine/runtime/channel.h"
#include "engine/runtime/world.h"
#include "engine/translate/heat.h"
#include "engine/translate/translate.h"

enum { MAX_POPPED_ARGUMENTS = 512, LONG_RETURNS_TO_ADAPT = 2000 };

/* Hands all counts to the recorder, drops all translations, and starts again from zero. */
static void recycle(struct thread *t) {
    world_stop(t);
    if (engine.wants_recycle) {
        channel_begin(RECORD_RECYCLE, sizeof(struct record));
        channel_request();
        heat_measure(t);
        VECTOR(struct call *) stacks = {0};
        for (struct thread *each = engine.threads; each; each = each->next) {
            VECTOR_PUSH(&stacks, calls_describe(each));
            thread_clear_counters(each);
        }
        engine.wants_recycle = false;
        simulation_follow_instrumentation();
        engine.has_long_returns = engine.long_returns_seen >= LONG_RETURNS_TO_ADAPT;
        counters_forget();
        arcs_forget();
        code_map_forget_translations();
        translate_forget();
        struct call **stack = stacks.items;
        for (struct thread *each = engine.threads; each; each = each->next)
            calls_restart(each, *stack++);
        VECTOR_FREE(&stacks);
        engine.wants_recycle = false; /* open calls alone must not ask again */
    }
    world_resume();
}

static bool take_attention(struct thread *t, uint32_t bit) {
    return (t->shared->attention & bit) && (atomic_fetch_and(&t->shared->attention, ~bit) & bit);
}

/* The instruction at t->pc cannot run: do what the CPU would, or refuse it by name. */
static void reject_instruction(struct thread *t, const struct code_span *span) {
    struct instruction in = {.kind = KIND_TRUNCATED};
    size_t size = span->is_executable ? span_fetchable(span, t->pc) : 0;
    if (size)
        decode(&in, t->pc, size);
    char sentence[256];
    if (in.kind == KIND_TRUNCATED && t->pc + size < span->fetch_end) {
        signals_raise(t, SIGBUS, BUS_ADRERR, t->pc + size);
    } else if (in.kind == KIND_TRUNCATED) {
        signals_raise_access_fault(t, t->pc + size);
    } else if (in.kind == KIND_REFUSED) {
        text_format(sentence, sizeof sentence,
                    "The program uses %s at 0x%lx, which the profiler cannot run; try 'arcprof "
                    "sample'.",
                    decode_refusal(&in), t->pc);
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
    if (!code) {
        struct code_span span = code_map_locate(t->pc);
        reject_instruction(t, &span);
    }
    return code;
}

static void resume_at(struct thread *t, const uint8_t *code, unsigned mode) {
    counters_check_room(t);
    heat_check(t);
    if (engine.wants_recycle)
        t->shared->attention |= ATTENTION_CONTROL;
    thread_give_registers(t, mode);
    t->cpu->link = (uint64_t)code;
    lock_release(&engine.lock);
}

/* The thread is between two instructions, with its counts exact. */
static void run_on(struct thread *t) {
    const uint8_t *code = NULL;
    simulate_check_blocks(t);
    while (!code) {
        if (take_attention(t, ATTENTION_STOP))
            world_park(t);
        else if (take_attention(t, ATTENTION_CONTROL))
            collect_attend(t);
        else if (engine.wants_recycle)
            recycle(t);
        else if (t->shared->attention & ATTENTION_SIGNAL)
            signals_deliver(t);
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

static void stop_within(struct thread *t, const struct fragment *fragment, uint32_t index) {
    counters_count_path(t, fragment, index, 1);
    t->cpu->clock += fragment->before + index;
    if (fragment->path)
        simulate_count_path(t, fragment, index);
    if (fragment->fold)
        translate_unfold(t, fragment);
    t->pc = fragment_address(fragment, index);
}

/* Each returns the code to go on with, in the exit's mode; or NULL to go on at t->pc. */
typedef const uint8_t *exit_handler(struct thread *t, struct exit *exit);

static uint64_t last_instruction(const struct exit *exit) {
    return fragment_address(exit->fragment, exit->executed - 1U);
}

static const uint8_t *on_transfer(struct thread *t, struct exit *exit) {
    const struct fragment *fragment = exit->fragment;
    struct call call = fragment_call(fragment, exit->executed);
    if (call.return_pc || fragment->stub)
        transfer_call(t, &call, t->gpr[RSP] + 8 + fragment->stub_pushed, fragment->has_set_sp);
    else
        transfer_arrive(t, TRANSFER_JUMP, call.site);
    return NULL;
}

static const uint8_t *on_return(struct thread *t, struct exit *exit) {
    t->gpr[RCX] = t->cpu->spill;
    bool is_noted = exit->fragment || engine.has_long_returns;
    t->pc = is_noted ? t->cpu->target : *(const uint64_t *)(t->gpr[RSP] - 8);
    const struct frame *top = t->cpu->frame;
    const struct arc *arc = frame_arc(top);
    if (arc && arc->call.return_pc == t->pc && t->gpr[RSP] - top->sp - 1 < MAX_POPPED_ARGUMENTS)
        engine.wants_recycle |= ++engine.long_returns_seen == LONG_RETURNS_TO_ADAPT;
    transfer_arrive(t, TRANSFER_RETURN, 0);
    return NULL;
}

static const uint8_t *on_new_context(struct thread *t, struct exit *exit) {
    contexts_follow(t, t->cpu->context, exit->arc);
    return cache_pointer(exit->linked);
}

static const uint8_t *on_stale(struct thread *t, struct exit *exit) {
    translate_discard(exit->fragment);
    stop_within(t, exit->fragment, 0);
    return NULL;
}

static const uint8_t *on_unfold(struct thread *t, struct exit *exit) {
    stop_within(t, exit->fragment, exit->executed);
    return NULL;
}

static const uint8_t *on_syscall(struct thread *t, struct exit *exit) {
    uint64_t pc = last_instruction(exit);
    bool may_move_fs = (uint32_t)t->gpr[RAX] == SYS_arch_prctl;
    if (*(const uint8_t *)pc == OPCODE_INTERRUPT)
        syscalls_handle_legacy(t, pc);
    else
        syscalls_handle(t, pc);
    if (may_move_fs)
        simulation_note_fs_base(t);
    return NULL;
}

static const uint8_t *on_special(struct thread *t, struct exit *exit) {
    struct instruction in;
    uint64_t pc = last_instruction(exit);
    decode(&in, pc, exit->target - pc);
    if (in.kind == KIND_CPUID)
        cpu_features_answer(t->gpr);
    else if (in.kind == KIND_XGETBV)
        fixed_cpu_answer_xgetbv(t->gpr);
    else if (in.kind == KIND_RANDOM)
        repeatable_instruction(t, &in);
    else if (in.kind == KIND_CLIENT_REQUEST)
        collect_client_request(t);
    else if (in.opcode == 0xf1 ? !signals_raise(t, SIGTRAP, TRAP_BRKPT, t->pc)
                               : !signals_raise(t, SIGTRAP, SI_KERNEL, 0))
        dispatch_rewind(t, pc);
    return NULL;
}

static const uint8_t *on_dispatch(struct thread *t, struct exit *exit) {
    (void)t, (void)exit;
    return NULL;
}

static exit_handler *const exit_handlers[] = {
    [EXIT_EDGE] = translate_link,    [EXIT_GUARD] = translate_link,
    [EXIT_ENTRY] = translate_link,   [EXIT_INDIRECT] = translate_link,
    [EXIT_CONTEXT] = on_new_context, [EXIT_STALE] = on_stale,
    [EXIT_UNFOLD] = on_unfold,       [EXIT_TRANSFER] = on_transfer,
    [EXIT_RETURN] = on_return,       [EXIT_SYSCALL] = on_syscall,
    [EXIT_SPECIAL] = on_special,     [EXIT_DISPATCH] = on_dispatch,
};

void dispatch_exit(struct thread *t) {
    lock_take(&engine.lock);
    struct exit *exit = (struct exit *)t->cpu->exit;
    unsigned mode = exit->mode;
    thread_take_registers(t, mode);
    t->pc = exit->target;
    const uint8_t *code = exit_handlers[exit->kind](t, exit);
    if (code)
        resume_at(t, code, mode);
    else
        run_on(t);
}

void dispatch_interrupted(struct thread *t) {
    lock_take(&engine.lock);
    const struct code_cache_position *stop = &t->signals.stop;
    const struct fragment *fragment = stop->fragment;
    thread_take_registers(t, stop->mode);
    if (stop->spilled != NO_GPR)
        t->gpr[stop->spilled] = t->cpu->spill;
    stop_within(t, fragment, stop->index);
    if (stop->flags & MARK_COUNTED)
        counters_count_path(t, fragment, fragment->count, -1);
    if (stop->flags & MARK_REP) {
        if (fragment->path)
            simulate_interrupted_turns(t);
        uint64_t turns = t->cpu->rep_count - t->gpr[RCX];
        turns &= (stop->flags & MARK_REP_32) ? UINT32_MAX : UINT64_MAX;
        counters_add_self(t, fragment, stop->index, EVENT_IR, (int64_t)turns);
        t->cpu->clock += (int64_t)turns;
    }
    if (take_attention(t, ATTENTION_SAMPLE))
        timing_sample(t, fragment, MIN(stop->index, fragment->count - 1U));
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
