// hazard: a SIGFPE handler sees the true si_addr, flags and xmm registers, and its changes to them hold
// build: gcc -O1 -g {src} -o {exe}
// callgrind-fails: si_addr points into its code cache, and the signal frame lacks the xmm registers
// exit: 0
// calls: main divide 100
// calls: handler leaf 100
#include "../hazard.h"

extern char at_div[];
long divide(long x); // returns xmm15 plus the carry flag, as the handler left them
__asm__(R"(
FN divide
    movq %rdi, %xmm15
    xor %ecx, %ecx              # sets ZF, clears CF
at_div:
    div %ecx
    movq %xmm15, %rax
    adc $0, %rax
    ret
END divide
)");

KEEP void handler(int signal, siginfo_t *info, void *context) {
    enum { CF = 0x1, ZF = 0x40 };
    mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
    CHECK(info->si_code == FPE_INTDIV && info->si_addr == at_div);
    CHECK((machine->gregs[REG_EFL] & (CF | ZF)) == ZF);
    CHECK(machine->fpregs->_xmm[15].element[0] == machine->gregs[REG_RDI]);
    machine->fpregs->_xmm[15].element[0] *= 2;
    machine->gregs[REG_EFL] |= CF;
    machine->gregs[REG_RIP] += leaf(1);
}

int main(void) {
    on_signal(SIGFPE, handler, 0);
    for (long i = 1; i <= 100; i++)
        CHECK(divide(i) == 2 * i + 1);
}
