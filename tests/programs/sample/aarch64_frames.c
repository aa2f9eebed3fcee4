/* Spends CPU time in the kinds of AArch64 frame that its arguments name. */
#include "../scenes.h"

#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline, noclone)) static
#define NO_TAIL_CALL() __asm__ volatile("")
#define LOOP "1: subs x0, x0, 1; b.ne 1b;"
#define ASSEMBLY(name, code)                                                                       \
    void name(long turns);                                                                         \
    __asm__(".text; .global " #name "; .type " #name ", %function; " #name ":" code                \
            "; .size " #name ", . - " #name)

enum { TURNS = 1000000, MS = 150 };

/* These four have no unwind rules. The mapping symbols around the literal name no function. */
ASSEMBLY(bare_leaf, "b 1f; .word 0;" LOOP "ret");
ASSEMBLY(nothing, "ret");
ASSEMBLY(bare_frame, "stp x29, x30, [sp, -64]!; mov x29, sp;" LOOP "ldp x29, x30, [sp], 64; ret");
ASSEMBLY(bare_caller,
         "stp x29, x30, [sp, -64]!; mov x29, sp; bl nothing;" LOOP "ldp x29, x30, [sp], 64; ret");
/* As in LLVM's OpenMP runtime: its rules are empty, and x29 points under its record. */
ASSEMBLY(careless_caller,
         ".cfi_startproc; stp x29, x30, [sp, -16]!; stp x19, x20, [sp, -16]!;"
         "mov x29, sp; bl bare_leaf; add sp, sp, 16; ldp x29, x30, [sp], 16; ret; .cfi_endproc");
/* As in glibc's lazy binding: the rules of `bound` leave out two words that were pushed for it. */
ASSEMBLY(through_binding, "stp x16, x30, [sp, -16]!; b bound");
ASSEMBLY(bound,
         ".cfi_startproc; .cfi_offset 30, 8;" LOOP "ldp x16, x30, [sp], 16; ret; .cfi_endproc");
/* Its frame is two vectors and a record: sp + 16 * VG + 16. */
ASSEMBLY(scalable, ".arch_extension sve; .cfi_startproc; stp x29, x30, [sp, -16]!;"
                   ".cfi_def_cfa_offset 16; .cfi_offset 29, -16; .cfi_offset 30, -8;"
                   "addvl sp, sp, -2; .cfi_escape 15, 9, 0x8f, 16, 0x92, 46, 0, 8, 16, 0x1e, 0x22;"
                   "mov x30, 0;" LOOP "addvl sp, sp, 2; .cfi_def_cfa sp, 16;"
                   "ldp x29, x30, [sp], 16; .cfi_restore 30; .cfi_def_cfa_offset 0; ret;"
                   ".cfi_endproc");

FUNCTION void leaf(long turns) {
    __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
}

/* Not clock(), which goes through the vdso; that has no unwind rules. */
static long cpu_ms(void) {
    struct timespec now;
    syscall(SYS_clock_gettime, CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

FUNCTION void repeat(void (*work)(long)) {
    for (long end = cpu_ms() + MS; cpu_ms() < end;)
        work(TURNS);
}

static volatile sig_atomic_t was_handled;

FUNCTION void handler(int number) {
    repeat(leaf); /* NOLINT(bugprone-signal-handler) */
    was_handled = number;
}

/* Its return address is nowhere but in the signal's frame. */
FUNCTION void waiting_leaf(void) {
    while (!was_handled)
        continue;
}

FUNCTION void interrupted(long turns) {
    (void)turns;
    signal(SIGVTALRM, handler);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
    waiting_leaf();
    NO_TAIL_CALL();
}

FUNCTION void through_stub(long turns) {
    static const char *volatile empty = "";
    for (turns /= 100; turns; turns -= 1 + (long)strlen(empty))
        continue;
}

FUNCTION void in_kernel(long turns) {
    for (turns /= 1000; turns--;)
        getppid();
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*play)(long);
    } scenes[] = {SCENE(leaf),           SCENE(bare_leaf), SCENE(bare_frame),
                  SCENE(bare_caller),    SCENE(scalable),  SCENE(interrupted),
                  SCENE(through_stub),   SCENE(in_kernel), SCENE(careless_caller),
                  SCENE(through_binding)};
    for (int word = 1; word < argc; word++)
        repeat(FIND_SCENE(scenes, argv[word]));
    return 0;
}
