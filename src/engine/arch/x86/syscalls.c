/* The system calls' registers, arch_prctl, and int 0x80: the way into the kernel of 32-bit
 * programs, which 64-bit ones may take too. */
#include "engine/linux/syscalls.h"

#include "engine/arch/x86/isa/decode.h"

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

/* By their 32-bit numbers, the calls whose arguments mean the same in both tables. */
static const struct {
    uint16_t legacy, number;
} same_calls[] = {
    {1, SYS_exit},     {3, SYS_read},         {4, SYS_write},         {5, SYS_open},
    {6, SYS_close},    {8, SYS_creat},        {10, SYS_unlink},       {12, SYS_chdir},
    {20, SYS_getpid},  {24, SYS_getuid},      {29, SYS_pause},        {37, SYS_kill},
    {39, SYS_mkdir},   {41, SYS_dup},         {42, SYS_pipe},         {45, SYS_brk},
    {63, SYS_dup2},    {64, SYS_getppid},     {158, SYS_sched_yield}, {199, SYS_getuid},
    {224, SYS_gettid}, {252, SYS_exit_group},
};

static uint64_t number_for(uint32_t legacy) {
    for (size_t i = 0; i < COUNT_OF(same_calls); i++)
        if (same_calls[i].legacy == legacy)
            return same_calls[i].number;
    char sentence[160];
    text_format(sentence, sizeof sentence,
                "The program makes 32-bit system call %u through int 0x80, which the profiler "
                "cannot run; try 'arcprof sample'.",
                legacy);
    engine_fail(sentence);
}

static void handle_legacy(struct thread *t, uint64_t pc) {
    uint64_t saved[16];
    memcpy(saved, t->registers.gpr, sizeof saved);
    t->registers.gpr[RAX] = number_for((uint32_t)saved[RAX]);
    t->registers.gpr[RDI] = (uint32_t)saved[RBX];
    t->registers.gpr[RSI] = (uint32_t)saved[RCX];
    t->registers.gpr[RDX] = (uint32_t)saved[RDX];
    syscalls_handle(t, pc);
    if (t->pc != pc) /* otherwise it is to start again */
        saved[RAX] = t->registers.gpr[RAX];
    memcpy(t->registers.gpr, saved, sizeof saved);
}

void arch_syscall(struct thread *t, uint64_t pc) {
    bool may_move_fs = arch_syscall_number(&t->registers) == SYS_arch_prctl;
    if (*(const uint8_t *)pc == OPCODE_INTERRUPT)
        handle_legacy(t, pc);
    else
        syscalls_handle(t, pc);
    if (may_move_fs)
        arch_begin_thread(t);
}
