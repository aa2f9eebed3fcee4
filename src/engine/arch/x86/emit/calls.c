/* Calls and returns; see translate/call.c. Until a landing's check has passed, nothing is known
 * about the code that will run next, so the flags are left alone. */
#include "engine/arch/x86/emit/emit.h"

#include "engine/count/calls.h"

static struct x64_mem frame_start(struct x64_mem first, uint32_t column) {
    return x64_offset(first, 8 * (int32_t)column);
}

static struct x64_mem active_byte(const struct translated_func *func) {
    return x64_gs(active_byte_offset(func->symbol->active_id));
}

static struct x64_mem folded_sp(unsigned depth) {
    return x64_offset(CPU(folded_sp), 8 * (int32_t)(depth - 1));
}

static void emit_push_address(struct emitter *e, uint64_t address) {
    if (address <= INT32_MAX) {
        x64_push_immediate(e, (int32_t)address);
        return;
    }
    /* Two 32-bit stores would stall the return's load. */
    uint64_t *literal = code_cache_alloc_data(sizeof *literal);
    *literal = address;
    x64_push_from(e, x64_at(NO_GPR, low_address(literal)));
}

void emit_push_return(struct writer *w, uint64_t return_pc) {
    const struct fold *fold = w->fragment->fold;
    if (!fold)
        x64_store(w->e, NEXT_FRAME(sp), RSP);
    emit_push_address(w->e, return_pc);
    if (fold)
        x64_store(w->e, folded_sp(fold->depth), RSP);
}

void arch_emit_call_instruction(struct writer *w, const struct instruction *in) {
    if (w->mode) {
        arch_emit_mode(w, 0);
        emit_mark(w, w->executed - 1, 0);
    }
    emit_push_return(w, instruction_end(in));
}

void arch_emit_tail_sp(struct writer *w) {
    arch_emit_mode(w, 0);
    if (w->fragment->fold) {
        x64_store(w->e, folded_sp(w->fragment->fold->depth), RSP);
        return;
    }
    x64_lea(w->e, RSP, x64_at(RSP, 8)); /* safe: signals never use the program's stack here */
    x64_store(w->e, NEXT_FRAME(sp), RSP);
    x64_lea(w->e, RSP, x64_at(RSP, -8));
}

void arch_emit_late_sp(struct writer *w, unsigned depth) {
    x64_store(w->e, CPU(arch.spill), RCX);
    x64_load(w->e, RCX, folded_sp(depth));
    x64_lea(w->e, RCX, x64_at(RCX, 8));
    x64_store(w->e, NEXT_FRAME(sp), RCX);
    x64_load(w->e, RCX, CPU(arch.spill));
}

void arch_emit_guard(struct writer *w, const struct translated_func *callee, uint64_t target) {
    struct emitter *e = w->e;
    if (dead_flags_in(callee->symbol, target) == FLAGS_DEAD) {
        x64_compare8_immediate(e, active_byte(callee), (uint8_t)callee->depth);
        emit_exit_if(w, IF_NOT_EQUAL, EXIT_GUARD, target);
        return;
    }
    x64_store(e, CPU(arch.spill), RCX);
    x64_load8(e, RCX, active_byte(callee));
    emit_rcx_less(e, callee->depth);
    emit_jump_unless_match(e, stub_code.at);
    x64_load(e, RCX, CPU(arch.spill));

    struct exit *exit = exit_create(w, EXIT_GUARD, target, sizeof *exit);
    x64_load(&stub_code, RCX, CPU(arch.spill));
    uint8_t *jump = arch_emit_patchable_jump(&stub_code, stub_code.at);
    exit->patch = code_cache_offset(jump);
    arch_patch(jump, exit_stub(exit));
}

static void emit_charge(struct emitter *e, struct x64_mem counters, uint32_t column) {
    if (column == 0)
        x64_move(e, R9, CLOCK_GPR);
    else
        x64_load(e, R9, running_total(column));
    x64_subtract(e, R9, frame_start(FRAME(start), column));
    x64_add_to(e, x64_offset(counters, 8 * (ARC_COUNTER_EVENTS + (int32_t)column)), R9);
}

/* Most calls have no miss. The caches' events come first, so each is its own column. */
static void emit_return_unless_missed(struct emitter *e) {
    x64_move_immediate(e, R9, 0);
    for (uint32_t column = EVENT_I1MR; column <= EVENT_D1MW; column++) {
        x64_add(e, R9, running_total(column));
        x64_subtract(e, R9, frame_start(FRAME(start), column));
    }
    uint8_t *has_missed = x64_short(e, SHORT_IF | IF_NOT_EQUAL, NULL);
    x64_return(e);
    x64_land(e, has_missed);
}

/* In line, these would be a sixth of a simulated program's code. Like all that follows the other
 * clocks, they have r8 and r9, which are then borrowed. */
void emit_totals_routines(struct emitter *e) {
    carried.arch.save_totals = e->at;
    for (uint32_t column = 1; column < engine.clocked_count; column++) {
        x64_load(e, R9, running_total(column));
        x64_store(e, frame_start(NEXT_FRAME(start), column), R9);
    }
    x64_return(e);

    carried.arch.charge_totals = e->at; /* rcx is the offset of the arc's counters */
    struct x64_mem counters = x64_gs(0);
    counters.base = RCX;
    x64_increment(e, counters);
    uint64_t misses = engine.config.events & EVENTS_CACHE & ~EVENTS_STATIC;
    for (uint32_t column = 0; column < engine.clocked_count; column++)
        if (!(misses >> column & 1))
            emit_charge(e, counters, column);
    if (misses)
        emit_return_unless_missed(e);
    for (; misses; misses &= misses - 1)
        emit_charge(e, counters, (uint32_t)__builtin_ctzl(misses));
    x64_return(e);
}

/* A real call, so that the return is predicted; but not on the program's stack. */
static void emit_run_routine(struct emitter *e, const uint8_t *routine) {
    x64_move(e, R8, RSP);
    x64_load(e, RSP, CPU(stack));
    x64_call(e, routine);
    x64_move(e, RSP, R8);
}

/* The frame holds the clock by now, so its register is free. */
static void emit_enter_context(struct writer *w, const struct arc *arc, uint64_t target) {
    struct emitter *e = w->e;
    bool holds_flags = dead_flags_in(arc->call.callee->symbol, target) != FLAGS_DEAD;
    if (holds_flags)
        emit_hold_flags(e);
    emit_call_link(w, arc);
    if (holds_flags)
        emit_release_flags(e);

    x64_load(e, CLOCK_GPR, NEXT_FRAME(start));
}

/* r10 moves last, so a full shadow stack faults before the frame counts. */
uint8_t *arch_emit_open_frame(struct writer *w, const struct arc *arc, uint64_t target) {
    struct emitter *e = w->e;
    const struct translated_func *callee = arc->call.callee;
    if (running_clocks() > 1)
        emit_run_routine(e, carried.arch.save_totals);
    x64_store(e, NEXT_FRAME(start), CLOCK_GPR);
    if (arc->pinned_entry)
        x64_store32_immediate(e, NEXT_FRAME(entry), arc->pinned_entry);
    else if (counter_is_by_context(arc->counter))
        emit_enter_context(w, arc, target);
    x64_store_immediate(e, NEXT_FRAME(landing), 0);
    uint8_t *landing_immediate = e->at - 4;
    x64_lea(e, FRAME_GPR, NEXT_FRAME(landing));
    if (call_raises_depth(&arc->call))
        x64_store8_immediate(e, active_byte(callee), (uint8_t)(callee->depth + 1));
    return landing_immediate;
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

static struct x64_mem emit_arc_counters(struct writer *w, const struct arc *arc) {
    if (!counter_is_by_context(arc->counter))
        return emit_counter(w, arc->counter);
    if (arc->pinned_entry)
        return x64_gs(entries_offset() + 8 * (int32_t)arc->pinned_entry);
    x64_load32(w->e, RCX, FRAME(entry));
    return entry_operand(RCX);
}

/* Where rcx is not enough, the clock lends its register, so that the callee's result in rax waits
 * for no spill. If rcx leads to the counters, rdx waits in the `arc` and `weight` that a fast frame
 * does not use. */
static void emit_accounting(struct writer *w, const struct arc *arc, enum dead_flags dead) {
    struct emitter *e = w->e;
    struct x64_mem calls = emit_arc_counters(w, arc),
                   inclusive = x64_offset(calls, 8 * ARC_COUNTER_EVENTS);
    if (dead == FLAGS_DEAD && calls.index != RCX) {
        x64_increment(e, calls);
        x64_move(e, RCX, CLOCK_GPR);
        x64_subtract(e, RCX, FRAME(start));
        x64_add_to(e, inclusive, RCX);
        return;
    }
    if (dead == FLAGS_DEAD) {
        x64_increment(e, calls);
        x64_subtract(e, CLOCK_GPR, FRAME(start));
        x64_add_to(e, inclusive, CLOCK_GPR);
        x64_add(e, CLOCK_GPR, FRAME(start));
        return;
    }
    enum gpr scratch = calls.index == RCX ? RDX : RCX;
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

static void emit_rich_accounting(struct writer *w, const struct arc *arc, enum dead_flags dead) {
    struct emitter *e = w->e;
    if (dead != FLAGS_DEAD)
        emit_save_flags(e);
    struct x64_mem counters = emit_arc_counters(w, arc);
    counters.segment = 0;
    x64_lea32(e, RCX, counters);
    emit_run_routine(e, carried.arch.charge_totals);
    if (dead != FLAGS_DEAD)
        emit_restore_flags(e);
}

/* A return arrives with its target in rcx, and the program's rcx in cpu->spill. */
const uint8_t *arch_emit_landing(struct writer *w, const struct arc *arc, uint8_t *opening) {
    struct emitter *e = w->e;
    uint64_t return_pc = arc->call.return_pc;
    if (counter_is_by_context(arc->counter) && !arc->pinned_entry)
        emit_call_link_miss(w, arc);
    if ((low_address(e->at) + 9) % 0x10000 == 0)
        x64_nop(e, 1); /* see frame_is_slow() */
    const uint8_t *miss = e->at;
    x64_jump(e, carried.arch.return_miss);
    x64_dword(e, code_cache_offset(arc));

    const uint8_t *landing = e->at;
    int32_t address = low_address(landing);
    memcpy(opening, &address, sizeof address);
    enum dead_flags dead = return_pc ? dead_flags_at(&w->span, return_pc) : FLAGS_LIVE;
    if (return_pc) {
        emit_rcx_less(e, return_pc);
        emit_short_unless_match(e, miss);
    }
    if (!carried.has_long_returns)
        emit_check_sp(e, dead, miss);
    else if (!return_pc)
        emit_check_sp_has_passed(e, miss);
    if (call_is_to_allocator(&arc->call) &&
        allocator_makes_blocks(arc->call.callee->symbol->allocator))
        emit_allocator_hook(e, true);
    x64_store(e, FRAME(landing), RCX); /* 0: the recorder finds the top of the stack by it */
    if (running_clocks() > 1)
        emit_rich_accounting(w, arc, dead);
    else
        emit_accounting(w, arc, dead);
    if (call_raises_depth(&arc->call))
        x64_store8_immediate(e, active_byte(arc->call.callee), (uint8_t)arc->call.callee->depth);
    x64_lea(e, FRAME_GPR, x64_at(FRAME_GPR, -(int32_t)engine.frame_size));
    if (return_pc) {
        x64_load(e, RCX, CPU(arch.spill));
    } else { /* the same return ends the frame below */
        x64_load(e, RCX, carried.has_long_returns ? CPU(arch.target) : x64_at(RSP, -8));
        x64_jump_through(e, FRAME(landing));
    }
    return landing;
}

/* Before a return, with the program's rcx spilled. */
static void emit_unfold_unless_match(struct writer *w) {
    emit_jump_unless_match(w->e, stub_code.at);
    x64_load(&stub_code, RCX, CPU(arch.spill));
    exit_stub(exit_create_unfold(w));
}

void arch_emit_return(struct writer *w, const struct instruction *in) {
    struct emitter *e = w->e;
    uint32_t index = w->executed - 1;
    if (w->mode) {
        arch_emit_mode(w, 0);
        emit_mark(w, index, 0);
    }
    x64_store(e, CPU(arch.spill), RCX);
    if (w->fragment->may_return_elsewhere) {
        x64_load(e, RCX, NEXT_FRAME(sp));
        x64_not(e, RCX);
        x64_lea(e, RCX, x64_sum(RSP, RCX, 8 + 1 + emit_rcx_match()));
        emit_unfold_unless_match(w);
    }
    if (!(w->mark_flags & MARK_COUNTED))
        emit_increment(w, path_counter(w, w->executed, 0), FLAGS_LIVE, RCX_IS_SPILLED);
    emit_mark(w, index, MARK_UNSAFE | MARK_COUNTED);
    w->mark->spilled = RCX;
    x64_pop(e, RCX);
    emit_clocks(w, FLAGS_LIVE);
    if (in->kind == KIND_RETURN_POP || carried.has_long_returns)
        x64_store(e, CPU(arch.target), RCX);
    if (in->kind == KIND_RETURN_POP)
        x64_lea(e, RSP, x64_at(RSP, in->bytes[in->length - 2] | in->bytes[in->length - 1] << 8));
    if (in->kind == KIND_RETURN || carried.has_long_returns)
        x64_jump_through(e, FRAME(landing));
    else
        emit_exit(w, EXIT_RETURN, 0);
}

uint64_t arch_return_target(struct thread *t, const struct exit *exit) {
    t->registers.gpr[RCX] = t->cpu->arch.spill;
    bool is_noted = exit->fragment || carried.has_long_returns;
    return is_noted ? t->cpu->arch.target : *(const uint64_t *)(thread_sp(t) - 8);
}

static void emit_check_return_address(struct writer *w, uint64_t return_pc) {
    struct emitter *e = w->e;
    w->mark->spilled = RCX;
    x64_store(e, CPU(arch.spill), RCX);
    x64_load(e, RCX, x64_at(RSP, 0));
    emit_rcx_less(e, return_pc);
    emit_unfold_unless_match(w);
    x64_load(e, RCX, CPU(arch.spill));
}

void arch_emit_folded_return(struct writer *w, uint64_t return_pc, bool is_checked) {
    if (is_checked)
        emit_check_return_address(w, return_pc);
    x64_lea(w->e, RSP, x64_at(RSP, 8));
}
