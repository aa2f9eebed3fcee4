#include "cpu/host.h"

#ifdef __x86_64__

#include <asm/perf_regs.h>
#include <cpuid.h>
#include <elf.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <ucontext.h>

enum { AX, DX, CX, BX, SI, DI, BP, SP, R8, R9, R10, R11, R12, R13, R14, R15, IP, REGISTERS };
enum { LONGEST_CALL = 7, SYSCALL_LENGTH = 2 };

const struct cpu_description host_cpu = {
    .name = "x86-64",
    .elf_machine = EM_X86_64,
    .elf_machine_32 = EM_386,
    .register_count = REGISTERS,
    .sp = SP,
    .fp = BP,
    .pc = IP,
    .link = IP,
    .red_zone = 128,
    .call_length = LONGEST_CALL,
    .perf_mask = ((2 << PERF_REG_X86_IP) - 1) | 0xff << PERF_REG_X86_R8,
    .perf_order = {AX, BX, CX, DX, SI, DI, BP, SP, IP, R8, R9, R10, R11, R12, R13, R14, R15},
};

long cpu_syscall_in_registers(const uint8_t *code, const uint64_t registers[CPU_MAX_REGISTERS]) {
    (void)code, (void)registers;
    return -1;
}

bool cpu_returns_from_signal(const uint8_t *code, size_t size) {
    (void)code, (void)size;
    return false;
}

uint64_t cpu_plain_address(uint64_t return_address) {
    return return_address;
}

void cpu_read_signal_context(const void *context, uint64_t registers[CPU_MAX_REGISTERS]) {
    static const uint8_t order[REGISTERS] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                             REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                             REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (size_t i = 0; i < REGISTERS; i++)
        registers[i] = (uint64_t)((const ucontext_t *)context)->uc_mcontext.gregs[order[i]];
}

bool cpu_read_thread(pid_t tid, struct stopped_thread *thread) {
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, tid, 0L, &r) != 0)
        return false;
    *thread = (struct stopped_thread){
        .registers = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10,
                      r.r11, r.r12, r.r13, r.r14, r.r15, r.rip},
        .syscall = {(long)r.orig_rax < 0 ? -1 : (long)r.orig_rax,
                    (long)r.rax,
                    {r.rdi, r.rsi, r.rdx}},
    };
    memcpy(thread->kernel_form, &r, sizeof r);
    return true;
}

void cpu_finish_syscall(pid_t tid, const struct stopped_thread *thread) {
    struct user_regs_struct r;
    memcpy(&r, thread->kernel_form, sizeof r);
    r.rax = (uint64_t)thread->syscall.result;
    ptrace(PTRACE_SETREGS, tid, 0L, &r);
}

void cpu_repeat_syscall(pid_t tid, const struct stopped_thread *thread) {
    struct user_regs_struct r;
    memcpy(&r, thread->kernel_form, sizeof r);
    r.rax = r.orig_rax;
    r.rdi = thread->syscall.arguments[0];
    r.rsi = thread->syscall.arguments[1];
    r.rdx = thread->syscall.arguments[2];
    r.rip -= SYSCALL_LENGTH;
    ptrace(PTRACE_SETREGS, tid, 0L, &r);
}

const char cpu_level_names[] = "native|x86-64-v2|x86-64-v3";

unsigned cpu_highest_level(void) {
    enum { NATIVE, V2, V3 };
    unsigned a, b, basic = 0, extended = 0, structured = 0, d;
    __get_cpuid(1, &a, &b, &basic, &d);
    __get_cpuid(0x80000001, &a, &b, &extended, &d);
    __get_cpuid_count(7, 0, &a, &structured, &b, &d);
    const unsigned v2 =
        bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_CMPXCHG16B;
    const unsigned v3 = bit_FMA | bit_MOVBE | bit_F16C | bit_OSXSAVE;
    const unsigned v3_structured = bit_BMI | bit_BMI2 | bit_AVX2, sse_and_avx_state = 6;
    if ((basic & v2) != v2 || !(extended & bit_LAHF_LM))
        return NATIVE;
    if ((basic & v3) != v3 || (structured & v3_structured) != v3_structured ||
        !(extended & bit_LZCNT))
        return V2;
    unsigned saved_state; /* the kernel must also save the wide registers */
    __asm__ volatile("xgetbv" : "=a"(saved_state), "=d"(d) : "c"(0));
    return (saved_state & sse_and_avx_state) == sse_and_avx_state ? V3 : V2;
}

unsigned cpu_scalable_vector_bytes(void) {
    return 0;
}

void cpu_read_model(char name[CPU_NAME_SIZE]) {
    unsigned brand[13] = {0};
    for (size_t i = 0; i < 3; i++)
        __get_cpuid(0x80000002 + i, &brand[4 * i], &brand[4 * i + 1], &brand[4 * i + 2],
                    &brand[4 * i + 3]);
    const char *start = (const char *)brand + strspn((const char *)brand, " ");
    size_t length = strlen(start);
    while (length && start[length - 1] == ' ')
        length--;
    memcpy(name, start, length);
    name[length] = '\0';
}

#endif
