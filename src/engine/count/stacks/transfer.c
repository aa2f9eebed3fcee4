#include "engine/count/stacks/transfer.h"

#include "engine/count/stacks/goroutines.h"
#include "engine/count/stacks/suspended.h"

enum {
    /* Where a stack's bounds are unknown, a stack pointer this close to its frames is on it. */
    NEAR = 1024,
    /* A context switch saves registers under its return address. */
    SAVED_REGISTERS = 256,
    LARGE_FRAME = 64 * KIB,
    MAX_JUMPS_BACK = 4,
    /* Where a call pushes nothing, a handler that makes one first pushes the link register. */
    GO_SAVED_LINK = 16,
};

static struct frame *segment_root(const struct thread *t) {
    return frame_above(barrier_frame(t, t->barrier));
}

static bool is_on_first_stack(const struct thread *t, uint64_t sp) {
    return sp >= t->stack_low && sp <= t->stack_high;
}

static bool is_within(const struct thread *t, uint64_t sp, uint64_t low, uint64_t high) {
    return (sp + NEAR >= low && sp <= MAX(low, high) + NEAR) ||
           (is_on_first_stack(t, sp) && is_on_first_stack(t, low));
}

static bool is_on_top_segment(const struct thread *t, uint64_t sp) {
    return is_within(t, sp, t->cpu->frame->sp, segment_root(t)->sp);
}

bool transfer_stack_is_unchanged(const struct thread *t) {
    uint64_t sp = thread_sp(t);
    const struct translated_func *func = calls_current_func(t);
    /* Go comes back from the system stack by itself. But a call that its signal handler has made
     * may end with a jump. */
    if (func_is_go(func))
        return !(func->symbol->go_flags & RANGE_GO_RESUMES) &&
               sp + ARCH_CALL_PUSHES != t->cpu->frame->sp + GO_SAVED_LINK;
    return sp + ARCH_CALL_PUSHES <= t->cpu->frame->sp && is_on_top_segment(t, sp) &&
           !suspended_find(sp);
}

/* Whether unwinding the top segment to `sp` explains an arrival at `pc`. */
static bool unwinding_explains(const struct thread *t, uint64_t sp, uint64_t pc) {
    const struct frame *frame = t->cpu->frame;
    if (sp + ARCH_CALL_PUSHES < frame->sp || sp > MAX(segment_root(t)->sp, frame->sp))
        return false;
    for (const struct arc *arc; (arc = frame_arc(frame)); frame = frame_below(frame)) {
        if (frame->sp > sp)
            return symbol_holds(arc->call.callee->symbol, pc);
        if (arc->call.return_pc == pc)
            return true;
    }
    return false;
}

/* `sp` is where the stack was left, or 0 if that is just under its top frame. */
static void suspend_segment(struct thread *t, uint64_t sp) {
    if (!calls_current_func(t))
        return;
    struct suspended *stack = suspended_take_segment(t);
    uint64_t top = stack->frames[stack->count - 1].sp;
    stack->low = (top - sp < LARGE_FRAME ? sp : top) - SAVED_REGISTERS;
    stack->high = MAX(stack->frames[0].sp, top);
    suspended_add(stack);
}

/* A handler that switches stacks takes along the calls that its signal interrupted. */
static void suspend_all(struct thread *t) {
    suspend_segment(t, 0);
    while (t->barrier->below) {
        uint64_t sp = barrier_frame(t, t->barrier)->sp;
        calls_pop_barrier(t);
        suspend_segment(t, sp);
    }
}

static void switch_stacks(struct thread *t, struct suspended *next) {
    if (next)
        suspended_remove(next);
    suspend_all(t);
    if (next)
        suspended_put_back(t, next);
}

/* A handler that leaves by longjmp lands in the segment that its signal interrupted. */
static bool unwind_barriers(struct thread *t, uint64_t sp) {
    if (sp + NEAR >= t->cpu->frame->sp && sp <= segment_root(t)->sp)
        return false;
    for (const struct barrier *barrier = t->barrier; barrier->below; barrier = barrier->below) {
        const struct barrier *below = barrier->below;
        uint64_t low = barrier_frame(t, barrier)->sp;
        if (sp < low || !is_within(t, sp, low, frame_above(barrier_frame(t, below))->sp))
            continue;
        while (t->barrier != below)
            calls_pop_barrier(t);
        return true;
    }
    return false;
}

/* Makes the top segment the one for the stack that `sp` is on. True if that took a switch. */
static bool find_stack(struct thread *t, uint64_t sp, uint64_t pc) {
    struct suspended *next = suspended_find(sp);
    if (next && unwinding_explains(t, sp, pc))
        return false;
    if (!next && (unwind_barriers(t, sp) || is_on_top_segment(t, sp)))
        return false;
    switch_stacks(t, next);
    return true;
}

static unsigned jumps_back(const struct thread *t, uint64_t target) {
    const struct frame *frame = t->cpu->frame;
    for (unsigned count = 1; count <= MAX_JUMPS_BACK; count++, frame = frame_below(frame)) {
        const struct arc *arc = frame_arc(frame);
        if (!arc || arc->call.return_pc || !arc->call.caller)
            break;
        if (symbol_holds(arc->call.caller->symbol, target))
            return count;
    }
    return 0;
}

/* The call that made the top frame, or that the tail calls on top of it go back to. */
static const struct call *call_at_same_sp(const struct frame *frame) {
    while (!frame_arc(frame)->call.return_pc && frame_arc(frame_below(frame)) &&
           frame_below(frame)->sp == frame->sp)
        frame = frame_below(frame);
    return &frame_arc(frame)->call;
}

/* Whether an arrival at `pc` ends the top call, where transfer_target_decides(). */
static bool ends_call(const struct thread *t, uint64_t pc, enum transfer_kind kind,
                      bool has_unwound) {
    const struct call *call = call_at_same_sp(t->cpu->frame);
    struct located_span span = code_map_locate(pc);
    if (pc == call->return_pc)
        return true;
    if (span_starts_function(&span, pc) || (!has_unwound && jumps_back(t, pc)))
        return kind == TRANSFER_RETURN;
    /* While the way back is kept, a recursion may be going on where it was interrupted; or this is
     * a tail call, which a nameless caller seems to hold since it has no known end. */
    bool keeps_way_back = kind == TRANSFER_JUMP && arch_link(&t->registers) == call->return_pc;
    const struct code_symbol *caller = call->caller ? call->caller->symbol : NULL,
                             *callee = calls_current_func(t)->symbol;
    if (caller && symbol_holds(caller, pc))
        return !keeps_way_back || (caller != callee && (caller->is_named || has_unwound));
    return !symbol_holds(callee, pc) && (kind == TRANSFER_RETURN || has_unwound);
}

/* True if a call returned to `pc`. */
static bool leave_passed_frames(struct thread *t, uint64_t sp, uint64_t pc,
                                enum transfer_kind kind) {
    bool has_returned = false, has_unwound = false;
    for (const struct arc *arc; (arc = frame_arc(t->cpu->frame)) && t->cpu->frame->sp <= sp;) {
        bool is_exact = t->cpu->frame->sp == sp;
        if (transfer_target_decides(sp, t->cpu->frame->sp) && !ends_call(t, pc, kind, has_unwound))
            break;
        has_returned = arc->call.return_pc == pc;
        has_unwound = true;
        calls_leave(t);
        if (has_returned && is_exact)
            break;
    }
    return has_returned;
}

bool transfer_is_jump_back(const struct thread *t, uint64_t target) {
    bool may_end_call =
        calls_current_func(t) && transfer_target_decides(thread_sp(t), t->cpu->frame->sp);
    return jumps_back(t, target) || (may_end_call && ends_call(t, target, TRANSFER_JUMP, false));
}

static void enter_by_jump(struct thread *t, const struct located_span *span, uint64_t site) {
    struct call call = {.caller = calls_current_func(t)};
    uint64_t sp = thread_sp(t) + ARCH_CALL_PUSHES;
    if (call.caller && call.caller->symbol->is_resolver) {
        call = frame_arc(t->cpu->frame)->call;
        calls_leave(t);
    } else if (call.caller) {
        call.site = site ? site : call.caller->symbol->start;
    }
    call.callee = calls_next_func(t, symbol_at(span, t->pc));
    calls_enter(t, &call, sp);
    goroutines_note_call(t);
}

void transfer_start_root(struct thread *t) {
    struct located_span span = code_map_locate(t->pc);
    if (span.is_executable)
        enter_by_jump(t, &span, 0);
}

void transfer_arrive(struct thread *t, enum transfer_kind kind, uint64_t site) {
    uint64_t sp = thread_sp(t), pc = t->pc;
    const struct translated_func *source = calls_current_func(t);
    if (func_is_go(source) && (source->symbol->go_flags & RANGE_GO_RESUMES))
        goroutines_resume(t);
    else
        goroutines_follow_move(t);
    bool has_switched = source && !func_is_go(source) && find_stack(t, sp, pc);
    bool has_returned = leave_passed_frames(t, sp, pc, kind);
    const struct translated_func *func = calls_current_func(t);
    if (has_returned && func)
        return;
    struct located_span span = code_map_locate(pc);
    if (!span.is_executable || (func && symbol_holds(func->symbol, pc)))
        return;
    if (func && has_switched) {
        while (calls_current_func(t)) /* those frames were of an earlier use of this memory */
            calls_leave(t);
    } else if (func && !span_starts_function(&span, pc)) {
        unsigned count = jumps_back(t, pc);
        for (unsigned i = 0; i < count; i++)
            calls_leave(t);
        bool is_same_code = span.object == func->symbol->object;
        if (count || (is_same_code && (kind == TRANSFER_JUMP || !span.object)))
            return;
    }
    enter_by_jump(t, &span, func == source ? site : 0);
}

void transfer_leave_handler(struct thread *t) {
    const struct barrier *barrier = t->barrier;
    uint64_t sp = thread_sp(t), site = 0;
    if (barrier->below) {
        bool is_unchanged = barrier->interrupted_pc == t->pc && barrier_frame(t, barrier)->sp == sp;
        site = barrier->interrupted_pc;
        calls_pop_barrier(t);
        if (is_unchanged)
            return;
    } else if (suspended_find(sp)) {
        calls_leave_all(t);
        switch_stacks(t, suspended_find(sp));
    }
    /* Go's handlers make the interrupted instruction call a function, to preempt or to panic. */
    transfer_arrive(t, TRANSFER_JUMP, func_is_go(calls_current_func(t)) ? site : 0);
}

void transfer_call(struct thread *t, const struct call *call, uint64_t sp, bool may_have_switched) {
    struct located_span span = code_map_locate(t->pc);
    if (!span.is_executable)
        return;
    if (may_have_switched && !func_is_go(call->caller) &&
        (!is_on_top_segment(t, sp) || suspended_find(sp)))
        suspend_all(t);
    struct call made = *call;
    struct code_symbol *symbol = symbol_at(&span, t->pc);
    bool stays =
        engine.config.skips_direct_recursion && call->caller && call->caller->symbol == symbol;
    made.callee = stays ? call->caller->general : calls_next_func(t, symbol);
    calls_enter(t, &made, sp);
    goroutines_note_call(t);
}
