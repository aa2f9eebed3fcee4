/* The calls of the helpers that follow the allocator; see allocations/allocations.h. */
#include "engine/arch/arm64/emit/emit.h"

void follow_allocator(struct thread *t, const struct pushed_registers *pushed) {
    t->cpu->frame = (struct frame *)pushed->gpr[FRAME_GPR];
    t->cpu->clock = (int64_t)pushed->gpr[CLOCK_GPR];
    if (pushed->gpr[VALUE_GPR])
        allocations_return(t, pushed->gpr[X0]);
    else
        allocations_enter(t, pushed->gpr);
}

void emit_allocator_hook(struct emitter *e, bool is_return) {
    a64_move_immediate(e, VALUE_GPR, is_return);
    emit_run_helper(e, CPU(follow_allocator));
}

void arch_emit_allocator_entry(struct writer *w) {
    emit_allocator_hook(w->e, false);
}

void arch_call_arguments(const struct registers *registers, uint64_t arguments[4]) {
    memcpy(arguments, registers->gpr, 4 * sizeof *arguments);
}

uint64_t arch_call_result(const struct registers *registers) {
    return registers->gpr[X0];
}
