#include "engine/count/stacks/goroutines.h"

#include "engine/count/stacks/suspended.h"

/* The runtime's record of a goroutine starts with the bounds of its stack, which cgo relies on. */
static struct goroutine read_goroutine(uint64_t record) {
    uint64_t bounds[2];
    return guest_read(bounds, record, sizeof bounds)
               ? (struct goroutine){record, bounds[0], bounds[1]}
               : (struct goroutine){0};
}

static bool is_on_stack(const struct goroutine *g, uint64_t sp) {
    return sp >= g->low && sp <= g->high;
}

/* Any other time, the collector may be halfway through moving it. */
void goroutines_follow_move(struct thread *t) {
    struct goroutine old = t->goroutine;
    if (!old.record)
        return;
    struct goroutine now = read_goroutine(old.record);
    if (!is_on_stack(&now, thread_sp(t)))
        return;
    t->goroutine = now;
    for (struct frame *frame = t->cpu->frame; now.high != old.high && frame_arc(frame);
         frame = frame_below(frame))
        if (is_on_stack(&old, frame->sp))
            frame->sp += now.high - old.high;
}

/* Makes it the root of the empty segment, without counting a call. */
static void go_on_in(struct thread *t, struct code_symbol *symbol, uint64_t sp) {
    calls_resume(t, &(struct saved_frame){{.callee = calls_next_func(t, symbol)}, sp, 1, 1});
}

/* A parked goroutine is filed under the address of its record, which is on no stack. */
static void park(struct thread *t) {
    struct code_symbol *parker = calls_current_func(t)->symbol;
    uint64_t sp = t->cpu->frame->sp;
    struct suspended *stack = suspended_take_segment(t);
    stack->low = stack->high = t->goroutine.record;
    stack->goroutine = t->goroutine;
    suspended_add(stack);
    t->goroutine = (struct goroutine){0};
    go_on_in(t, parker, sp);
}

void goroutines_note_call(struct thread *t) {
    uint32_t flags = calls_current_func(t)->symbol->go_flags;
    if (flags & RANGE_GO_SAVES) /* a callback from C has come into its goroutine unseen */
        t->goroutine = read_goroutine(arch_goroutine(&t->registers));
    if ((flags & RANGE_GO_PARKS) && t->goroutine.record)
        park(t);
}

static void leave_segment(struct thread *t) {
    while (calls_current_func(t))
        calls_leave(t);
}

void goroutines_resume(struct thread *t) {
    uint64_t record = arch_goroutine(&t->registers), sp = thread_sp(t);
    struct located_span span = code_map_locate(t->pc);
    bool is_new = span_starts_function(&span, t->pc);
    struct suspended *parked = suspended_find(record);
    if (parked)
        suspended_remove(parked);
    if (parked && !is_new) {
        leave_segment(t);
        t->goroutine = parked->goroutine;
        suspended_put_back(t, parked);
    } else if (parked) { /* the record was that of a goroutine that has ended */
        suspended_free(parked);
    }
    if (is_new || t->goroutine.record != record) {
        leave_segment(t);
        t->goroutine = read_goroutine(record);
    }
    goroutines_follow_move(t);
    /* A recovered panic ends many calls at once. */
    for (bool has_returned = false; !has_returned && calls_current_func(t); calls_leave(t)) {
        const struct frame *frame = t->cpu->frame;
        if (is_on_stack(&t->goroutine, frame->sp) && frame->sp > sp)
            break;
        has_returned = frame->sp == sp && frame_arc(frame)->call.return_pc == t->pc;
    }
    if (!is_new && !calls_current_func(t) && span.is_executable)
        go_on_in(t, symbol_at(&span, t->pc), t->goroutine.high);
}
