/* A thread's registers. gs points at its view's block; the program's own gs is emulated. */
#include "engine/arch/x86/assembly.h"
#include "engine/arch/x86/cpu_features.h"
#include "engine/arch/x86/emit/emit.h"

#include <asm/prctl.h>
#include <linux/prctl.h>

_Static_assert(CPU_OFFSET(self) == CPU_SELF && CPU_OFFSET(link) == CPU_LINK &&
                   CPU_OFFSET(stack) == CPU_STACK && CPU_OFFSET(arch.saved_rax) == CPU_SAVED_RAX &&
                   CPU_OFFSET(arch.guest_sp) == CPU_GUEST_SP,
               "assembly.h");
_Static_assert(offsetof(struct thread, registers.flags) == THREAD_FLAGS &&
                   offsetof(struct thread, stack_top) == THREAD_STACK_TOP &&
                   offsetof(struct thread, shared) == THREAD_SHARED &&
                   offsetof(struct thread, pc) == THREAD_PC,
               "assembly.h");
_Static_assert(INTERRUPTED == SYSCALL_INTERRUPTED, "assembly.h");

void arch_load_view(const struct thread *t) {
    if (cpu_features.has_gs_base_instructions)
        __asm__ volatile("wrgsbase %0" ::"r"(thread_view_block(t)) : "memory");
    else
        SYS(arch_prctl, ARCH_SET_GS, thread_view_block(t));
}

void arch_hand_over_thread(const struct thread *t) {
    SYS(arch_prctl, ARCH_SET_GS, t->cpu->arch.guest_gs);
}

/* Only the caches' probes need to know the fs base. */
void arch_begin_thread(struct thread *t) {
    if (engine.config.events & EVENTS_CACHE)
        SYS(arch_prctl, ARCH_GET_FS, &t->cpu->arch.fs_base);
}

struct thread *arch_current_thread(void) {
    struct thread *t;
    __asm__ volatile("mov %%gs:%c1, %0" : "=r"(t) : "i"(CPU_SELF));
    return t;
}

void arch_pause(void) {
    __builtin_ia32_pause();
}

uint64_t arch_ticks(void) {
    return __builtin_ia32_rdtsc();
}

bool arch_has_ticks(void) {
    int state = 0;
    return SYS(prctl, PR_GET_TSC, &state) == 0 && state == PR_TSC_ENABLE;
}

void arch_first_registers(struct registers *registers, uint64_t sp) {
    registers->gpr[RSP] = sp;
    registers->flags = PLAIN_FLAGS;
}

void arch_inherit_registers(struct thread *child, const struct thread *parent) {
    const struct registers *interrupted = parent->cpu->arch.interrupted;
    child->registers = interrupted ? *interrupted : parent->registers;
    child->pc = parent->pc;
    if (interrupted)
        child->registers.gpr[RAX] = 0;
    else
        arch_set_syscall_result(child, 0);
    child->cpu->arch.guest_gs = parent->cpu->arch.guest_gs;
}

uint64_t arch_sp(const struct registers *registers) {
    return registers->gpr[RSP];
}

uint64_t arch_goroutine(const struct registers *registers) {
    return registers->gpr[R14];
}

uint64_t arch_link(const struct registers *registers) {
    (void)registers;
    return 0;
}

void arch_set_sp(struct registers *registers, uint64_t sp) {
    registers->gpr[RSP] = sp;
}

void arch_take_registers(struct thread *t, unsigned mode) {
    uint64_t *gpr = t->registers.gpr;
    struct cpu *cpu = t->cpu;
    for (unsigned left = borrowed_in(mode); left; left &= left - 1)
        gpr[__builtin_ctz(left)] = cpu->arch.borrowed[__builtin_ctz(left) - R8];
    if (!(mode & MODE_GUEST_R10)) {
        cpu->frame = (struct frame *)gpr[FRAME_GPR];
        gpr[FRAME_GPR] = cpu->arch.guest_r10;
    }
    if (!(mode & MODE_GUEST_R11)) {
        cpu->clock = (int64_t)gpr[CLOCK_GPR];
        gpr[CLOCK_GPR] = cpu->arch.guest_r11;
    }
}

void arch_give_registers(struct thread *t, unsigned mode) {
    uint64_t *gpr = t->registers.gpr;
    struct cpu *cpu = t->cpu;
    memcpy(cpu->arch.borrowed, gpr + R8, sizeof cpu->arch.borrowed);
    if (!(mode & MODE_GUEST_R10)) {
        cpu->arch.guest_r10 = gpr[FRAME_GPR];
        gpr[FRAME_GPR] = (uint64_t)cpu->frame;
    }
    if (!(mode & MODE_GUEST_R11)) {
        cpu->arch.guest_r11 = gpr[CLOCK_GPR];
        gpr[CLOCK_GPR] = (uint64_t)cpu->clock;
    }
}
