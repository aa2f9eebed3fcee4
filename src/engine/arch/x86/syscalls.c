/* The system calls' registers, and arch_prctl. */
#include "engine/linux/syscalls.h"

#include "engine/arch/x86/isa/decode.h"
#include "engine/arch/x86/old_entries.h"

#include <asm/prctl.h>

enum { FIRST_SHADOW_STACK_REQUEST = 0x5001, LAST_SHADOW_STACK_REQUEST = 0x5005 };

uint32_t arch_syscall_number(const struct registers *registers) {
    return (uint32_t)registers->gpr[RAX];
}

uint64_t arch_syscall_argument(const struct registers *registers, int index) {
    static const uint8_t order[] = {RDI, RSI, RDX, R10, R8, R9};
    return registers->gpr[order[index]];
}

void arch_set_syscall_result(struct thread *t, long result) {
    t->registers.gpr[RAX] = (uint64_t)result;
    t->registers.gpr[RCX] = t->pc;
    t->registers.gpr[R11] = t->registers.flags;
}

static long sys_arch_prctl(struct thread *t) {
    int request = (int)syscall_argument(t, 0);
    uint64_t value = syscall_argument(t, 1);
    if (request == ARCH_GET_GS)
        return guest_write(value, &t->cpu->arch.guest_gs, 8) ? 0 : -EFAULT;
    if (request == ARCH_SET_GS && value >> 47)
        return -EPERM;
    if (request == ARCH_SET_GS) {
        t->cpu->arch.guest_gs = value;
        return 0;
    }
    if (request == ARCH_SET_CPUID)
        return -ENODEV;
    return request >= FIRST_SHADOW_STACK_REQUEST && request <= LAST_SHADOW_STACK_REQUEST
               ? -EINVAL
               : syscall_pass_on(t);
}

syscall_handler *arch_syscall_handler(uint32_t number) {
    return number == SYS_arch_prctl ? sys_arch_prctl : NULL;
}

void arch_syscall(struct thread *t, uint64_t pc) {
    bool may_move_fs = arch_syscall_number(&t->registers) == SYS_arch_prctl;
    if (*(const uint8_t *)pc == OPCODE_INTERRUPT)
        old_entries_interrupt(t, pc);
    else
        syscalls_handle(t, pc, syscalls_carry_out);
    if (may_move_fs)
        arch_begin_thread(t);
}
