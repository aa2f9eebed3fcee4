// hazard: SIGSEGV, SIGFPE, SIGILL and SIGTRAP handlers see the exact rip and registers, and change them
// build: gcc -O1 -g {src} -o {exe}
// options: --vex-iropt-register-updates=allregs-at-each-insn --px-file-backed=allregs-at-each-insn
// exit: 0
// calls: main provoke 400
// calls: handler leaf 400
#include "../hazard.h"

extern char at_segv[], at_fpe[], at_ill[], after_trap[], recovered[];
long raise_segv(long x), raise_fpe(long x), raise_ill(long x), raise_trap(long x);
__asm__(R"(
.macro FAULTING name, label, instruction:vararg
FN \name
    lea 1(%rdi), %r10
    xor %ecx, %ecx
    mov $5, %eax
    cqo
\label:
    \instruction
    ud2
END \name
.endm
FAULTING raise_segv, at_segv, mov 24(%rcx), %rsi
FAULTING raise_fpe, at_fpe, div %rcx
FAULTING raise_ill, at_ill, ud2
FAULTING raise_trap, at_trap, int3
.set after_trap, at_trap + 1

FN recovered
    lea (%r10,%r8), %rax
    ret
END recovered
)");

static const struct fault {
    long (*raise)(long);
    int signal;
    char *rip;
} faults[] = {
    {raise_segv, SIGSEGV, at_segv},
    {raise_fpe, SIGFPE, at_fpe},
    {raise_ill, SIGILL, at_ill},
    {raise_trap, SIGTRAP, after_trap},
};
static const struct fault *volatile current;

KEEP void handler(int signal, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    CHECK(signal == current->signal && registers[REG_RIP] == (greg_t)current->rip);
    CHECK(signal != SIGSEGV || info->si_addr == (char *)24);
    CHECK(signal != SIGILL || info->si_addr == at_ill);
    CHECK(registers[REG_R10] == registers[REG_RDI] + 1 && registers[REG_RAX] == 5);
    registers[REG_R8] = leaf(999);
    registers[REG_RIP] = (greg_t)recovered;
}

KEEP void provoke(long x) {
    CHECK(current->raise(x) == x + 1001);
}

int main(void) {
    for (int i = 0; i < 400; i++) {
        current = &faults[i % 4];
        on_signal(current->signal, handler, 0);
        provoke(i);
    }
}
