/* Calls and returns.
 *
 * Each arc has code of its own on both sides. The call only fills a frame. A return jumps to the
 * top frame's landing, which checks that it is the return it expects, and then counts the call and
 * its cost. Until that check has passed, nothing is known about the code that will run next, so the
 * flags are left alone. */
#include "engine/translate/writer.h"

#include "engine/count/calls.h"
#include "engine/count/counters.h"

static struct x64_mem frame_start(struct x64_mem first, uint32_t column) {
    return x64_offset(first, 8 * (int32_t)column);
}

/* While instrumentation is off, nobody reads the others. */
static uint32_t running_clocks(void) {
    return engine.is_instrumenting ? engine.clocked_count : 1;
}

static struct x64_mem active_byte(const struct translated_func *func) {
    return x64_gs(active_byte_offset(func->symbol->active_id));
}

void emit_push_return(struct writer *w, uint64_t return_pc) {
    x64_store(w->e, NEXT_FRAME(sp), RSP);
    if (return_pc <= INT32_MAX) {
        x64_push_immediate(w->e, (int32_t)return_pc);
        return;
    }
    /* Two 32-bit stores would stall the return's load. */
    uint64_t *literal = code_cache_alloc_data(sizeof *literal);
    *literal = return_pc;
    x64_push_from(w->e, x64_at(NO_GPR, (int32_t)cache_address(literal)));
}

void emit_tail_sp(struct writer *w) {
    emit_mode(w, 0);
    x64_lea(w->e, RSP, x64_at(RSP, 8)); /* safe: signals never use the program's stack here */
    x64_store(w->e, NEXT_FRAME(sp), RSP);
    x64_lea(w->e, RSP, x64_at(RSP, -8));
}

/* Leaves unless the callee's next activation has this func's depth. */
static void emit_guard(struct writer *w, const struct translated_func *callee, uint64_t target) {
    struct emitter *e = w->e;
    if (lookahead_dead_flags_in(callee->symbol, target) == FLAGS_DEAD) {
        x64_compare8_immediate(e, active_byte(callee), (uint8_t)callee->depth);
        emit_exit(w, IF_NOT_EQUAL, EXIT_GUARD, target);
        return;
    }
    x64_store(e, CPU(spill), RCX);
    x64_load8(e, RCX, active_byte(callee));
    emit_rcx_less(e, callee->depth);
    emit_jump_unless_match(e, stub_code.at);
    x64_load(e, RCX, CPU(spill));

    struct exit *exit = exit_create(w, EXIT_GUARD, target, sizeof *exit);
    x64_load(&stub_code, RCX, CPU(spill));
    x64_keep_in_line(&stub_code, 1, 4);
    exit->patch = cache_address(x64_jump(&stub_code, stub_code.at + 5));
    exit_stub(exit);
}

struct translated_func *emit_choose_func(struct writer *w, struct code_symbol *callee,
                                         uint64_t target) {
    if (callee == w->func->symbol && callee->active_id)
        return symbol_func(callee, MIN(w->func->depth + 1, callee->last_depth));
    struct translated_func *func = calls_next_func(w->thread, callee);
    if (callee->active_id)
        emit_guard(w, func, target);
    return func;
}

static void emit_charge(struct emitter *e, struct x64_mem counters, uint32_t column) {
    if (column == 0)
        x64_move(e, R9, CLOCK_GPR);
    else
        x64_load(e, R9, running_total(column));
    x64_subtract(e, R9, frame_start(FRAME(start), column));
    x64_add_to(e, x64_offset(counters, 8 * (ARC_COUNTER_EVENTS + (int32_t)column)), R9);
}

/* In line, these would be a sixth of a simulated program's code. Like all that follows the other
 * clocks, they have r8 and r9, which are then borrowed. */
void emit_totals_routines(struct emitter *e) {
    routines.save_totals = e->at;
    for (uint32_t column = 1; column < engine.clocked_count; column++) {
        x64_load(e, R9, running_total(column));
        x64_store(e, frame_start(NEXT_FRAME(start), column), R9);
    }
    x64_return(e);

    routines.charge_totals = e->at; /* rcx is the offset of the arc's counters */
    struct x64_mem counters = x64_gs(0);
    counters.base = RCX;
    x64_increment(e, counters);
    for (uint32_t column = 0; column < engine.clocked_count; column++)
        emit_charge(e, counters, column);
    x64_return(e);
}

/* A real call, so that the return is predicted; but not on the program's stack. */
static void emit_run_routine(struct emitter *e, const uint8_t *routine) {
    x64_move(e, R8, RSP);
    x64_load(e, RSP, CPU(stack));
    x64_call(e, routine);
    x64_move(e, RSP, R8);
}

/* Saves the context in the frame, and enters the callee's. */
static void emit_enter_context(struct writer *w, struct arc *arc) {
    struct emitter *e = w->e;
    x64_store(e, CPU(spill), RCX);
    struct exit *exit = exit_create(w, EXIT_CONTEXT, 0, sizeof *exit);
    exit->arc = arc;
    exit->linked = cache_address(e->at);
    x64_load32(e, RCX, CPU(context));
    x64_store(e, frame_start(NEXT_FRAME(start), engine.clocked_count), RCX);
    x64_load32(e, RCX,
               emit_counter_of_rcx(e, arc->counter + ARC_COUNTER_EVENTS + engine.event_count));
    x64_short(e, SHORT_IF_RCX_ZERO, e->at + 2 + 3);
    x64_hidden_jump(e, exit_stub(exit));
    x64_store32(e, CPU(context), RCX);
    x64_load(e, RCX, CPU(spill));
}

static void emit_check_sp(struct emitter *e, enum dead_flags dead, const uint8_t *miss) {
    if (dead == FLAGS_DEAD) {
        x64_compare(e, RSP, FRAME(sp));
        x64_short(e, SHORT_IF | IF_NOT_EQUAL, miss);
        return;
    }
    x64_load(e, RCX, FRAME(sp));
    x64_not(e, RCX);
    x64_lea(e, RCX, x64_sum(RSP, RCX, 1 + emit_rcx_match()));
    emit_short_unless_match(e, miss);
}

/* The difference's top byte is 0 unless it is negative. */
static void emit_check_sp_has_passed(struct emitter *e, const uint8_t *miss) {
    x64_load(e, RCX, FRAME(sp));
    x64_not(e, RCX);
    x64_lea(e, RCX, x64_sum(RSP, RCX, 1));
    x64_swap_bytes(e, RCX);
    x64_widen_cx(e);
    emit_rcx_less(e, 0);
    emit_short_unless_match(e, miss);
}

/* Goes back to the caller's context, and returns the operand for the arc's counters. */
static struct x64_mem emit_arc_counters(struct emitter *e, const struct arc *arc) {
    if (has_contexts()) {
        x64_load32(e, RCX, frame_start(FRAME(start), engine.clocked_count));
        x64_store32(e, CPU(context), RCX);
    }
    return emit_used_counter_of_rcx(e, arc->counter);
}

/* The clock lends its register, so that the callee's result in rax waits for no spill. With
 * contexts rcx leads to the counters, and rdx waits in the `arc` and `weight` that a fast frame
 * does not use. */
static void emit_accounting(struct emitter *e, const struct arc *arc, enum dead_flags dead) {
    struct x64_mem calls = emit_arc_counters(e, arc),
                   inclusive = x64_offset(calls, 8 * ARC_COUNTER_EVENTS);
    if (dead == FLAGS_DEAD) {
        x64_increment(e, calls);
        x64_subtract(e, CLOCK_GPR, FRAME(start));
        x64_add_to(e, inclusive, CLOCK_GPR);
        x64_add(e, CLOCK_GPR, FRAME(start));
        return;
    }
    enum gpr scratch = has_contexts() ? RDX : RCX;
    if (scratch == RDX)
        x64_store(e, FRAME(arc), RDX);
    if (dead == FLAGS_DEAD_BUT_CARRY)
        x64_increment(e, calls);
    else
        emit_add_keeping_flags(e, calls, 1, scratch);
    x64_load(e, scratch, FRAME(start));
    x64_not(e, scratch);
    x64_lea(e, CLOCK_GPR, x64_sum(CLOCK_GPR, scratch, 1));
    x64_load(e, scratch, inclusive);
    x64_lea(e, scratch, x64_sum(scratch, CLOCK_GPR, 0));
    x64_store(e, inclusive, scratch);
    x64_load(e, scratch, FRAME(start));
    x64_lea(e, CLOCK_GPR, x64_sum(CLOCK_GPR, scratch, 0));
    if (scratch == RDX)
        x64_load(e, RDX, FRAME(arc));
}

static void emit_rich_accounting(struct emitter *e, const struct arc *arc, enum dead_flags dead) {
    if (dead != FLAGS_DEAD)
        emit_save_flags(e);
    struct x64_mem counters = emit_arc_counters(e, arc);
    counters.segment = 0;
    x64_lea32(e, RCX, counters);
    emit_run_routine(e, routines.charge_totals);
    if (dead != FLAGS_DEAD)
        emit_restore_flags(e);
}

/* A return arrives with its target in rcx, and the program's rcx in cpu->spill. */
static const uint8_t *emit_landing(struct writer *w, const struct arc *arc) {
    struct emitter *e = w->e;
    uint64_t return_pc = arc->call.return_pc;
    if ((cache_address(e->at) + 9) % 0x10000 == 0)
        x64_nop(e, 1); /* see frame_is_slow() */
    const uint8_t *miss = e->at;
    x64_jump(e, routines.return_miss);
    x64_dword(e, cache_address(arc));

    const uint8_t *landing = e->at;
    enum dead_flags dead = return_pc ? lookahead_dead_flags(&w->span, return_pc) : FLAGS_LIVE;
    if (return_pc) {
        emit_rcx_less(e, return_pc);
        emit_short_unless_match(e, miss);
    }
    if (!engine.has_long_returns)
        emit_check_sp(e, dead, miss);
    else if (!return_pc)
        emit_check_sp_has_passed(e, miss);
    x64_store(e, FRAME(landing), RCX); /* 0: the recorder finds the top of the stack by it */
    if (running_clocks() > 1)
        emit_rich_accounting(e, arc, dead);
    else
        emit_accounting(e, arc, dead);
    if (func_raises_depth(arc->call.callee))
        x64_store8_immediate(e, active_byte(arc->call.callee), (uint8_t)arc->call.callee->depth);
    x64_lea(e, FRAME_GPR, x64_at(FRAME_GPR, -(int32_t)engine.frame_size));
    if (return_pc) {
        x64_load(e, RCX, CPU(spill));
    } else { /* the same return ends the frame below */
        x64_load(e, RCX, engine.has_long_returns ? CPU(target) : x64_at(RSP, -8));
        x64_jump_through(e, FRAME(landing));
    }
    return landing;
}

/* The arc also counts the path that ends at `fragment`, unless that is NULL. */
static void emit_both_sides(struct writer *w, struct call call, uint64_t target,
                            const struct fragment *fragment) {
    struct emitter *e = w->e;
    struct arc *arc = arc_create(&call);
    if (running_clocks() > 1)
        emit_run_routine(e, routines.save_totals);
    if (has_contexts())
        emit_enter_context(w, arc);
    /* r10 moves last, so a full shadow stack faults before the frame counts. */
    x64_store(e, NEXT_FRAME(start), CLOCK_GPR);
    x64_store_immediate(e, NEXT_FRAME(landing), 0);
    uint8_t *landing_immediate = e->at - 4;
    x64_lea(e, FRAME_GPR, NEXT_FRAME(landing));
    if (func_raises_depth(call.callee))
        x64_store8_immediate(e, active_byte(call.callee), (uint8_t)(call.callee->depth + 1));
    emit_goto_root(w, call.callee, target, false);

    uint32_t landing = cache_address(emit_landing(w, arc));
    memcpy(landing_immediate, &landing, sizeof landing);
    arc_announce(arc, fragment, w->executed, landing);
    if (fragment)
        heat_add_leaf(fragment, w->executed, target, arc->counter + ARC_COUNTER_CALLS);
}

void emit_call(struct writer *w, struct code_symbol *callee, uint64_t target) {
    struct call call = fragment_call(w->fragment, w->executed);
    call.callee = emit_choose_func(w, callee, target);
    emit_clock(w, w->fragment->path ? lookahead_dead_flags_in(callee, target) : FLAGS_LIVE);
    emit_both_sides(w, call, target, w->fragment);
    if (call.return_pc) /* after a call that never returns, another function may follow */
        emit_goto_root(w, w->func, call.return_pc,
                       is_worth_writing_ahead(w, call.return_pc) &&
                           (w->fragment->stub || span_holds(&w->span, call.return_pc)));
}

void emit_late_call(struct writer *w, const struct call *call, uint64_t target) {
    emit_mode(w, 0);
    emit_both_sides(w, *call, target, NULL);
    emit_goto_root(w, call->caller, call->return_pc, false);
}

void emit_return(struct writer *w, const struct instruction *in) {
    struct emitter *e = w->e;
    uint32_t index = w->executed - 1;
    if (w->mode) {
        emit_mode(w, 0);
        emit_mark(w, index, 0);
    }
    x64_store(e, CPU(spill), RCX);
    if (!(w->mark_flags & MARK_COUNTED))
        emit_increment(e, path_counter(w, w->executed, 0), FLAGS_LIVE, RCX_IS_SPILLED);
    emit_mark(w, index, MARK_UNSAFE | MARK_COUNTED);
    w->mark->spilled = RCX;
    x64_pop(e, RCX);
    emit_clock(w, FLAGS_LIVE);
    if (in->kind == KIND_RETURN_POP || engine.has_long_returns)
        x64_store(e, CPU(target), RCX);
    if (in->kind == KIND_RETURN_POP)
        x64_lea(e, RSP, x64_at(RSP, in->bytes[in->length - 2] | in->bytes[in->length - 1] << 8));
    if (in->kind == KIND_RETURN || engine.has_long_returns)
        x64_jump_through(e, FRAME(landing));
    else
        emit_exit(w, ALWAYS, EXIT_RETURN, 0);
}
