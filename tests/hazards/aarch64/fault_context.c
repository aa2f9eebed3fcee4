// hazard: handlers of faults see the exact program counter, registers and flags, and change them all
// build: gcc -O1 -g {src} -o {exe}
// calls: handler leaf 320
#include "state.h"

#include <sys/syscall.h>

extern const struct fault {
    void (*run)(struct state *);
    long signal;
    char *pc, *resume;
} faults[], faults_end[];

__asm__(R"(
.pushsection .data
.globl faults
faults:
.popsection
.macro FAULT name, signal, pc, code
FN \name
    LOAD_STATE
7:  \code
    udf 1
8:  b store_state
END \name
    .pushsection .data
    .quad \name, \signal, \pc, 8b
    .popsection
.endm
FAULT load, 11, 7b, "ldr x18, [x17, 24]!"
FAULT store, 11, 7b, "stp x18, x30, [x17, 24]"
FAULT exclusive, 11, 7b, "ldxr x18, [x17]; stxr w16, x18, [x17]"
FAULT misaligned, 7, 7b, "ldaxp x18, x30, [x16]"
FAULT undefined, 4, 7b, "udf 0"
FAULT privileged, 4, 7b, "eret"
FAULT breakpoint, 5, 7b, "brk 1"
FAULT jump, 11, 0, "br x17"
FAULT return, 11, 0, "ret x17"
FAULT sent, 10, (7b+4), "svc 0"
.pushsection .data
.globl faults_end
faults_end:
.popsection
)");

static const struct fault *current;
static struct state before, after;

KEEP void handler(int signal, siginfo_t *info, void *context) {
    mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
    struct fpsimd_context *vectors = frame_record(context, FPSIMD_MAGIC);
    CHECK(signal == current->signal && (char *)machine->pc == current->pc);
    CHECK((signal != SIGILL && signal != SIGTRAP) || info->si_addr == current->pc);
    CHECK(signal != SIGSEGV || (uintptr_t)info->si_addr < 32);
    CHECK(memcmp(machine->regs, before.x, sizeof before.x) == 0);
    CHECK((machine->pstate & 0xf0000000) == before.flags);
    CHECK(memcmp(vectors->vregs, before.v, sizeof before.v) == 0);
    CHECK(vectors->fpcr == before.fpcr && vectors->fpsr == before.fpsr);

    memcpy(machine->regs, after.x, sizeof after.x);
    memcpy(vectors->vregs, after.v, sizeof after.v);
    machine->pstate ^= before.flags ^ after.flags;
    vectors->fpcr = after.fpcr;
    vectors->fpsr = after.fpsr;
    machine->pc = leaf((long)current->resume - 1);
}

int main(void) {
    for (current = faults; current < faults_end; current++) {
        on_signal((int)current->signal, handler, 0);
        for (int round = 0; round < 32; round++) {
            before = some_state(round);
            after = some_state(round + 37);
            before.x[17] = 0;
            before.x[16] = (uintptr_t)&after | 1;
            before.x[8] = SYS_kill;
            before.x[1] = SIGUSR1;
            before.x[0] = 0; // what kill returns
            struct state state = before;
            state.x[0] = current->signal == SIGUSR1 ? getpid() : 0;
            current->run(&state);
            CHECK(memcmp(&state, &after, sizeof state) == 0);
        }
    }
}
