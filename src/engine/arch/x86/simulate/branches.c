/* Callgrind's branch predictors, in line. The flags are live at a branch, so a table does the
 * arithmetic. simulation_branch() is the same in C. */
#include "engine/arch/x86/simulate/probes.h"

void branch_probes_start(void) {
    enum { STEPS = 8 };
    uint32_t *steps = carried.arch.counter_steps = code_cache_alloc_data(STEPS * sizeof *steps);
    for (unsigned i = 0; i < STEPS; i++)
        steps[i] = counter_step(i / 2, i % 2);
}

static void emit_count_unless_rcx_zero(struct writer *w, uint32_t index, enum engine_event event) {
    struct emitter *e = w->e;
    uint8_t *was_right = x64_short(e, SHORT_IF_RCX_ZERO, NULL);
    emit_increment(w, counters_add_cost(w->fragment, index, 1U << event), FLAGS_LIVE,
                   RCX_IS_SPILLED);
    emit_add_keeping_flags(e, running_total(event_column(engine.config.events, event)), 1, RCX);
    x64_land(e, was_right);
}

/* 1 if the branch will be taken, else 0. May change rcx. */
static void emit_outcome(struct emitter *e, const struct instruction *in, enum gpr outcome) {
    x64_move_immediate(e, outcome, in->kind == KIND_FIXED_BRANCH);
    if (in->kind == KIND_BRANCH) {
        x64_set_if(e, in->opcode & 15, outcome);
    } else if (in->kind == KIND_FIXED_BRANCH) {
        if (in->has_67)
            x64_byte(e, PREFIX_ADDRESS_32);
        uint8_t *is_taken = x64_short(e, in->opcode, NULL);
        x64_move_immediate(e, outcome, 0);
        x64_land(e, is_taken);
    }
}

void emit_branch_probe(struct writer *w, const struct instruction *in, uint32_t index,
                       enum gpr first, enum gpr second) {
    struct emitter *e = w->e;
    const enum gpr outcome = first, history = second;
    struct x64_mem counter = x64_offset(SIMULATION_TABLE(counters),
                                        (int32_t)(in->pc % BRANCH_ADDRESSES * BRANCH_HISTORIES));
    counter.base = history;
    x64_store(e, CPU(arch.spill), RCX);
    emit_outcome(e, in, outcome);
    x64_load8(e, history, SIMULATION_TABLE(history));
    x64_lea32(e, RCX, x64_sum(history, outcome, 0));
    x64_lea32(e, RCX, x64_sum(RCX, RCX, 0));
    x64_store8(e, SIMULATION_TABLE(history), RCX);
    x64_load8(e, RCX, counter);
    if (!instruction_is_branch(in)) {
        x64_store8(e, CPU(arch.old_counter), RCX);
        x64_move32(e, RCX, history);
        x64_store8(e, CPU(arch.old_history), RCX);
        x64_load8(e, RCX, counter);
    }
    x64_lea32(e, RCX, (struct x64_mem){0, outcome, RCX, 1, 0});
    x64_load32(e, RCX,
               (struct x64_mem){low_address(carried.arch.counter_steps), NO_GPR, RCX, 2, 0});
    x64_store8(e, counter, RCX);
    x64_widen_ch(e);
    emit_count_unless_rcx_zero(w, index, EVENT_BCM);
    x64_load(e, RCX, CPU(arch.spill));
}

void undo_branch_probe(struct thread *t, const struct fragment *fragment, uint32_t index) {
    const struct arch_cpu *cpu = &t->cpu->arch;
    struct simulation_tables *tables = simulation_tables(t->shared);
    tables->history = cpu->old_history;
    tables->counters[fragment_address(fragment, index) % BRANCH_ADDRESSES][cpu->old_history] =
        cpu->old_counter;
    if (counter_step(cpu->old_counter, false) & MISPREDICTED) {
        counters_add_self(t, fragment, index, EVENT_BCM, -1);
        thread_view_block(t)->totals[event_column(engine.config.events, EVENT_BCM)]--;
    }
}

void emit_indirect_probe(struct writer *w, const struct instruction *in) {
    struct emitter *e = w->e;
    if (!simulates(EVENTS_BRANCHES))
        return;
    struct x64_mem last =
        x64_offset(SIMULATION_TABLE(targets), (int32_t)(8 * (in->pc % INDIRECT_ADDRESSES)));
    x64_store(e, CPU(arch.spill_rax), RAX);
    x64_load(e, RAX, last);
    x64_store(e, last, RCX);
    x64_not(e, RAX);
    x64_lea(e, RCX, x64_sum(RCX, RAX, 1));
    x64_load(e, RAX, CPU(arch.spill_rax));
    emit_count_unless_rcx_zero(w, w->executed - 1, EVENT_BIM);
    x64_load(e, RCX, last);
}
