/* A thread's registers. TPIDR_EL0 leads to its view's block; the program's own is emulated. */
#include "engine/arch/arm64/emit/emit.h"
#include "engine/arch/arm64/signal_frame.h"
#include "engine/arch/arm64/step.h"
#include "engine/arch/arm64/vectors.h"
#include "engine/count/contexts.h"

_Static_assert(sizeof(struct cpu) <= VIEW_BIAS && VIEW_BIAS + CPU_OFFSET(self) == CPU_SELF &&
                   VIEW_BIAS + CPU_OFFSET(link) == CPU_LINK &&
                   VIEW_BIAS + CPU_OFFSET(stack) == CPU_STACK &&
                   VIEW_BIAS + CPU_OFFSET(arch.lacks_way_back) == CPU_LACKS_WAY_BACK &&
                   VIEW_BIAS + CPU_OFFSET(arch.guest_sp) == CPU_GUEST_SP,
               "assembly.h");
_Static_assert(offsetof(struct thread, registers.flags) == THREAD_FLAGS &&
                   offsetof(struct thread, registers.tls) == THREAD_TLS &&
                   offsetof(struct thread, stack_top) == THREAD_STACK_TOP &&
                   offsetof(struct thread, shared) == THREAD_SHARED,
               "assembly.h");
_Static_assert(INTERRUPTED == SYSCALL_INTERRUPTED, "assembly.h");

void arch_start(Elf64_auxv_t *auxiliary_vector) {
    vectors_start(*auxiliary_value(auxiliary_vector, AT_HWCAP),
                  *auxiliary_value(auxiliary_vector, AT_HWCAP2));
    signal_frame_start(*auxiliary_value(auxiliary_vector, AT_SYSINFO_EHDR));
    step_start();
}

static void set_thread_pointer(uint64_t pointer) {
    __asm__ volatile("msr tpidr_el0, %0" ::"r"(pointer) : "memory");
}

static uint64_t view_pointer(const struct thread *t) {
    return (uint64_t)thread_view_block(t) - VIEW_BIAS;
}

void arch_load_view(const struct thread *t) {
    t->cpu->arch.entries = entry_counters(t, 0);
    t->cpu->arch.links = (char *)thread_view_block(t) + thread_links_offset();
    set_thread_pointer(view_pointer(t));
}

void arch_hand_over_thread(const struct thread *t) {
    set_thread_pointer(t->registers.tls);
}

void arch_begin_thread(struct thread *t) {
    (void)t;
}

struct thread *arch_current_thread(void) {
    uint64_t pointer;
    __asm__ volatile("mrs %0, tpidr_el0" : "=r"(pointer));
    return *(struct thread **)(pointer + CPU_SELF);
}

void arch_pause(void) {
    __asm__ volatile("isb"); /* most cores take `yield` for a nop */
}

uint64_t arch_ticks(void) {
    uint64_t ticks;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

bool arch_has_ticks(void) {
    return true;
}

void switch_plainly(struct thread *t, void (*body)(struct thread *t, uint64_t flags)) {
    body(t, 0); /* none of the flags matters to C */
}

void arch_first_registers(struct registers *registers, uint64_t sp) {
    registers->gpr[SP] = sp;
}

void arch_inherit_registers(struct thread *child, const struct thread *parent) {
    child->registers = parent->registers;
    child->pc = parent->pc;
    arch_set_syscall_result(child, 0);
}

uint64_t arch_sp(const struct registers *registers) {
    return registers->gpr[SP];
}

uint64_t arch_goroutine(const struct registers *registers) {
    return registers->gpr[X28];
}

uint64_t arch_link(const struct registers *registers) {
    return registers->gpr[X30];
}

void arch_set_sp(struct registers *registers, uint64_t sp) {
    registers->gpr[SP] = sp;
}

void arch_take_registers(struct thread *t, unsigned mode) {
    uint64_t *gpr = t->registers.gpr;
    struct cpu *cpu = t->cpu;
    if (t->registers.is_through_stub)
        mode &= ~(unsigned)MODES_TO_LEAVE;
    cpu->arch.target = gpr[VALUE_GPR];
    if (!(mode & MODE_GUEST_FRAME))
        cpu->frame = (struct frame *)gpr[FRAME_GPR];
    if (!(mode & MODE_GUEST_CLOCK))
        cpu->clock = (int64_t)gpr[CLOCK_GPR];
    for (unsigned i = 0; i < TAKEN_REGISTERS; i++)
        if (!(mode >> i & 1))
            gpr[FIRST_TAKEN + i] = cpu->arch.guest[i];
    t->registers.tls = cpu->arch.tls;
}

void arch_give_registers(struct thread *t, unsigned mode) {
    uint64_t *gpr = t->registers.gpr;
    struct cpu *cpu = t->cpu;
    for (unsigned i = 0; i < TAKEN_REGISTERS; i++)
        cpu->arch.guest[i] = gpr[FIRST_TAKEN + i];
    if (!(mode & MODE_GUEST_FRAME))
        gpr[FRAME_GPR] = (uint64_t)cpu->frame;
    if (!(mode & MODE_GUEST_CLOCK))
        gpr[CLOCK_GPR] = (uint64_t)cpu->clock;
    if (!(mode & MODE_GUEST_THREAD))
        gpr[THREAD_GPR] = view_pointer(t);
    cpu->arch.lacks_way_back = mode & MODE_GUEST_ADDRESS;
    cpu->arch.tls = t->registers.tls;
}
