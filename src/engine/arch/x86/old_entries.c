#include "engine/arch/x86/old_entries.h"

#include "engine/arch/x86/assembly.h"
#include "engine/count/stacks/transfer.h"
#include "engine/linux/syscalls.h"
#include "engine/runtime/world.h"

#include <sys/mman.h>

#define VSYSCALL_PAGE 0xffffffffff600000U
enum { VSYSCALL_STEP = 1024, LEGACY_PAGE = 4096, LEGACY_MMAP = 90, LEGACY_MMAP2 = 192 };
enum { REFUSED = UINT16_MAX };

/* switch.S */
long switch_legacy_syscall(const struct registers *registers, _Atomic uint32_t *attention);

/* By their 32-bit numbers, the calls that the engine has to know of. It makes their 64-bit twins,
 * unless they take 32-bit signal frames or lists of pointers. All others go to the kernel. */
static const struct legacy_call {
    uint16_t legacy, number;
} legacy_calls[] = {
    {1, SYS_exit},
    {2, SYS_fork},
    {3, SYS_read},
    {4, SYS_write},
    {5, SYS_open},
    {29, SYS_pause},
    {45, SYS_brk},
    {85, SYS_readlink},
    {91, SYS_munmap},
    {125, SYS_mprotect},
    {152, SYS_mlockall},
    {153, SYS_munlockall},
    {163, SYS_mremap},
    {175, SYS_rt_sigprocmask},
    {190, SYS_vfork},
    {252, SYS_exit_group},
    {355, SYS_getrandom},
    {LEGACY_MMAP, SYS_mmap},
    {LEGACY_MMAP2, SYS_mmap},
    {11, REFUSED} /* execve */,
    {358, REFUSED} /* execveat */,
    {120, REFUSED} /* clone */,
    {435, REFUSED} /* clone3 */,
    {48, REFUSED} /* signal */,
    {67, REFUSED} /* sigaction */,
    {174, REFUSED} /* rt_sigaction */,
    {69, REFUSED} /* ssetmask */,
    {126, REFUSED} /* sigprocmask */,
    {186, REFUSED} /* sigaltstack */,
    {119, REFUSED} /* sigreturn */,
    {173, REFUSED} /* rt_sigreturn */,
};

static _Noreturn void refuse(uint32_t legacy) {
    char sentence[160];
    text_format(sentence, sizeof sentence,
                "The program makes 32-bit system call %u through int 0x80, which the profiler "
                "cannot run; try 'arcprof sample'.",
                legacy);
    engine_fail(sentence);
}

static long pass_on(struct thread *t) {
    world_leave(t);
    long result = switch_legacy_syscall(&t->registers, &t->shared->attention);
    world_return(t);
    if (result == LEGACY_FAULTED)
        refuse((uint32_t)t->registers.gpr[RAX]);
    return result;
}

/* False if they cannot be read. */
static bool widen_arguments(uint64_t *gpr, uint32_t legacy) {
    uint32_t given[6] = {(uint32_t)gpr[RBX], (uint32_t)gpr[RCX], (uint32_t)gpr[RDX],
                         (uint32_t)gpr[RSI], (uint32_t)gpr[RDI], (uint32_t)gpr[RBP]};
    if (legacy == LEGACY_MMAP && !guest_read(given, given[0], sizeof given))
        return false;
    gpr[RDI] = given[0];
    gpr[RSI] = given[1];
    gpr[RDX] = given[2];
    gpr[R10] = given[3] | (legacy == LEGACY_MMAP || legacy == LEGACY_MMAP2 ? MAP_32BIT : 0);
    gpr[R8] = given[4];
    gpr[R9] = (uint64_t)given[5] * (legacy == LEGACY_MMAP2 ? LEGACY_PAGE : 1);
    return true;
}

static long make_twin(struct thread *t) {
    uint32_t legacy = (uint32_t)t->registers.gpr[RAX];
    const struct legacy_call *call = legacy_calls;
    while (call < legacy_calls + COUNT_OF(legacy_calls) && call->legacy != legacy)
        call++;
    if (call == legacy_calls + COUNT_OF(legacy_calls))
        return pass_on(t);
    if (call->number == REFUSED)
        refuse(legacy);
    if (!widen_arguments(t->registers.gpr, legacy))
        return -EFAULT;
    t->registers.gpr[RAX] = call->number;
    return syscalls_carry_out(t);
}

/* Unlike syscall, it keeps every register but rax, in a forked child too. */
static long handle_interrupt(struct thread *t) {
    struct registers saved = t->registers;
    t->cpu->arch.interrupted = &saved;
    long result = make_twin(t);
    t->cpu->arch.interrupted = NULL;
    t->registers = saved;
    if (result == SYSCALL_INTERRUPTED)
        return result;
    t->registers.gpr[RAX] = (uint64_t)result;
    return SYSCALL_NO_RESULT;
}

void old_entries_interrupt(struct thread *t, uint64_t pc) {
    syscalls_handle(t, pc, handle_interrupt);
}

static void find_vsyscall_page(uint64_t start, uint64_t end, void *is_found) {
    (void)end;
    *(bool *)is_found |= start == VSYSCALL_PAGE;
}

static bool kernel_serves_vsyscalls(void) {
    static bool does;
    return does || !mappings_visit(find_vsyscall_page, &does) || does;
}

/* Natively each is a fault that the kernel answers, so no instruction of theirs counts. */
bool arch_serve_kernel_entry(struct thread *t) {
    static const uint16_t numbers[] = {SYS_gettimeofday, SYS_time, SYS_getcpu};
    uint64_t offset = t->pc - VSYSCALL_PAGE, return_pc, *gpr = t->registers.gpr;
    if (offset % VSYSCALL_STEP || offset / VSYSCALL_STEP >= COUNT_OF(numbers) ||
        !kernel_serves_vsyscalls() || !guest_read(&return_pc, gpr[RSP], sizeof return_pc))
        return false;
    long result =
        raw_syscall(numbers[offset / VSYSCALL_STEP], (long)gpr[RDI], (long)gpr[RSI], 0, 0, 0, 0);
    if (result == -EFAULT)
        return false;
    gpr[RAX] = (uint64_t)result;
    gpr[RSP] += sizeof return_pc;
    t->pc = return_pc;
    transfer_arrive(t, TRANSFER_RETURN, 0);
    return true;
}
