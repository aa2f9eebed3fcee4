/* The calls of the helpers that follow the allocator; see allocations/allocations.h. */
#include "engine/arch/x86/emit/emit.h"

/* As the helpers of switch.S push them. */
struct pushed_registers {
    uint64_t r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax;
};

void follow_allocator(struct thread *t, const struct pushed_registers *pushed) {
    t->cpu->frame = (struct frame *)pushed->r10;
    t->cpu->clock = (int64_t)pushed->r11;
    if (t->cpu->arch.is_allocator_return)
        allocations_return(t, t->cpu->arch.spill_rax);
    else
        allocations_enter(t, (uint64_t[]){pushed->rdi, pushed->rsi, pushed->rdx, pushed->rcx});
}

void emit_allocator_hook(struct emitter *e, bool is_return) {
    emit_hold_flags(e);
    x64_store8_immediate(e, CPU(arch.is_allocator_return), is_return);
    x64_store_immediate(e, CPU(link), 0);
    uint8_t *link = e->at - sizeof(int32_t);
    x64_jump_through(e, CPU(follow_allocator));
    int32_t address = low_address(e->at);
    memcpy(link, &address, sizeof address);
    emit_release_flags(e);
}

void arch_emit_allocator_entry(struct writer *w) {
    emit_allocator_hook(w->e, false);
}

void arch_call_arguments(const struct registers *registers, uint64_t arguments[4]) {
    static const enum gpr order[] = {RDI, RSI, RDX, RCX};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        arguments[i] = registers->gpr[order[i]];
}

uint64_t arch_call_result(const struct registers *registers) {
    return registers->gpr[RAX];
}
