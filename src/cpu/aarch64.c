#include "cpu/host.h"

#ifdef __aarch64__

#include <elf.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <ucontext.h>

/* The kernel, perf and DWARF all number the registers alike. */
enum { X8 = 8, FP = 29, LR, SP, PC, REGISTERS, DWARF_VECTOR_GRANULES = 46 };
enum { INSTRUCTION_SIZE = 4, PC_OF_32_BITS = 15 };
enum { GET_SYSCALL_INFO = 0x420e, INFO_OF_SECCOMP = 3 }; /* of ptrace, since Linux 5.3 */

static const uint32_t svc = 0xd4000001, mov_x8_rt_sigreturn = 0xd2801168;

const struct cpu_description host_cpu = {
    .name = "AArch64",
    .elf_machine = EM_AARCH64,
    .elf_machine_32 = EM_ARM,
    .register_count = REGISTERS,
    .sp = SP,
    .fp = FP,
    .pc = PC,
    .link = LR,
    .call_length = INSTRUCTION_SIZE,
    .vector_granules = DWARF_VECTOR_GRANULES,
    .signal_registers = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs),
    .restarts_before_stop = true,
    .perf_mask = (1ULL << REGISTERS) - 1,
    .perf_order = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                   17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, FP, LR, SP, PC},
};

static uint32_t instruction_at(const uint8_t *code) {
    uint32_t word;
    memcpy(&word, code, sizeof word);
    return word;
}

long cpu_syscall_in_registers(const uint8_t *code, const uint64_t registers[CPU_MAX_REGISTERS]) {
    return instruction_at(code) == svc && (int)registers[X8] >= 0 ? (int)registers[X8] : -1;
}

bool cpu_returns_from_signal(const uint8_t *code, size_t size) {
    return size >= 2 * sizeof svc && instruction_at(code) == mov_x8_rt_sigreturn &&
           instruction_at(code + INSTRUCTION_SIZE) == svc;
}

/* xpaclri, which does nothing on a processor that cannot sign. Which bits it clears depends on the
 * kernel alone, so it serves for another process's addresses. */
uint64_t cpu_plain_address(uint64_t return_address) {
    register uint64_t link __asm__("x30") = return_address;
    __asm__("hint 7" : "+r"(link));
    return link;
}

void cpu_read_signal_context(const void *context, uint64_t registers[CPU_MAX_REGISTERS]) {
    const mcontext_t *saved = &((const ucontext_t *)context)->uc_mcontext;
    memcpy(registers, saved->regs, sizeof saved->regs);
    registers[SP] = saved->sp;
    registers[PC] = saved->pc;
}

/* Returns how many bytes the set has; 0 on failure. */
static size_t move_set(int request, pid_t tid, long set, void *bytes, size_t size) {
    struct iovec room = {bytes, size};
    return ptrace(request, tid, set, &room) == 0 ? room.iov_len : 0;
}

/* The result has taken its register. The kernel has a copy, but shows it only at a stop on the way
 * into a call, which it knows by the stop's code. So this stop has such a code for a moment. Giving
 * the thread its call's number back, for /proc to show the copy, would overwrite that. */
static bool read_first_argument(pid_t tid, struct syscall_state *call) {
    struct {
        uint8_t kind;
        uint64_t pc, sp, number, arguments[6];
    } info = {0};
    siginfo_t stop;
    if (ptrace(PTRACE_GETSIGINFO, tid, 0L, &stop) != 0)
        return false;
    siginfo_t entry = {.si_signo = SIGTRAP, .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8};
    ptrace(PTRACE_SETSIGINFO, tid, 0L, &entry);
    ptrace((int)GET_SYSCALL_INFO, tid, sizeof info, &info);
    ptrace(PTRACE_SETSIGINFO, tid, 0L, &stop);
    call->arguments[0] = info.arguments[0];
    return info.kind == INFO_OF_SECCOMP;
}

static bool is_syscall_at(pid_t tid, uint64_t address) {
    uint64_t pair = (uint64_t)ptrace(PTRACE_PEEKTEXT, tid, address & ~7ULL, 0L);
    return (uint32_t)(pair >> (address & 4) * 8) == svc;
}

static struct syscall_state read_syscall(pid_t tid, const uint64_t *r) {
    struct syscall_state call = {(int)r[X8], (long)r[0], {r[0], r[1], r[2]}};
    int number = -1;
    move_set(PTRACE_GETREGSET, tid, NT_ARM_SYSTEM_CALL, &number, sizeof number);
    if (number >= 0)
        call.number = number;
    else if (call.number >= 0 && is_syscall_at(tid, r[PC] - INSTRUCTION_SIZE))
        call.result = read_first_argument(tid, &call) ? call.result : 0; /* so none is repeated */
    else if (call.number >= 0 && is_syscall_at(tid, r[PC]))
        call.result = -CPU_RESTART_SYSCALL;
    else
        call.number = -1;
    return call;
}

bool cpu_read_thread(pid_t tid, struct stopped_thread *thread) {
    *thread = (struct stopped_thread){.syscall.number = -1};
    size_t size = move_set(PTRACE_GETREGSET, tid, NT_PRSTATUS, thread->kernel_form,
                           sizeof thread->kernel_form);
    if (size == sizeof thread->kernel_form) {
        memcpy(thread->registers, thread->kernel_form, REGISTERS * sizeof *thread->registers);
        thread->syscall = read_syscall(tid, thread->registers);
    } else {
        thread->registers[PC] = thread->kernel_form[PC_OF_32_BITS / 2] >> 32;
    }
    return size;
}

void cpu_finish_syscall(pid_t tid, const struct stopped_thread *thread) {
    elf_gregset_t r;
    memcpy(r, thread->kernel_form, sizeof r);
    r[0] = (uint64_t)thread->syscall.result;
    move_set(PTRACE_SETREGSET, tid, NT_PRSTATUS, r, sizeof r);
}

void cpu_repeat_syscall(pid_t tid, const struct stopped_thread *thread) {
    elf_gregset_t r;
    memcpy(r, thread->kernel_form, sizeof r);
    memcpy(r, thread->syscall.arguments, sizeof thread->syscall.arguments);
    r[PC] -= INSTRUCTION_SIZE;
    move_set(PTRACE_SETREGSET, tid, NT_PRSTATUS, r, sizeof r);
}

const char cpu_level_names[] = "native";

unsigned cpu_highest_level(void) {
    return 0;
}

unsigned cpu_scalable_vector_bytes(void) {
    int length = prctl(PR_SVE_GET_VL, 0L, 0L, 0L, 0L);
    return length < 0 ? 0 : length & PR_SVE_VL_LEN_MASK;
}

/* The processor has no name for itself, only the numbers of its maker and its design. */
void cpu_read_model(char name[CPU_NAME_SIZE]) {
    static const struct {
        uint8_t maker;
        uint16_t part;
        const char *name;
    } models[] = {
        {0x41, 0xd03, "Cortex-A53"},  {0x41, 0xd08, "Cortex-A72"},  {0x41, 0xd0b, "Cortex-A76"},
        {0x41, 0xd0c, "Neoverse N1"}, {0x41, 0xd49, "Neoverse N2"}, {0x41, 0xd40, "Neoverse V1"},
        {0x41, 0xd4f, "Neoverse V2"}, {0x46, 0x001, "A64FX"},       {0xc0, 0xac3, "AmpereOne"},
    };
    uint64_t id = 0;
    if (getauxval(AT_HWCAP) & HWCAP_CPUID)
        __asm__ volatile("mrs %0, midr_el1" : "=r"(id));
    unsigned maker = id >> 24 & 0xff, part = id >> 4 & 0xfff;
    snprintf(name, CPU_NAME_SIZE, "%s, implementer 0x%02x, part 0x%03x", host_cpu.name, maker,
             part);
    for (size_t i = 0; i < sizeof models / sizeof *models; i++)
        if (models[i].maker == maker && models[i].part == part)
            snprintf(name, CPU_NAME_SIZE, "%s, %s", host_cpu.name, models[i].name);
}

#endif
