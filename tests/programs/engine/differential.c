/* Runs the code that tests/support/writers/random_code.py wrote.
 *
 * Usage: differential ADDRESS ROUNDS [threads]
 * With an ADDRESS other than 0, the code runs from a copy there, as generated code. With ROUNDS 0,
 * it is single-stepped once, and each instruction's count is printed. Otherwise it runs so often
 * under a storm of signals, and each round must end in the same state, which is printed. */
#include "../../hazards/hazard.h"

#include <elf.h>
#include <stdbool.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

enum { DATA_SIZE = 4096, FLAG_TRAP = 0x100, FLAG_ZERO = 0x40, LONGEST_CODE = 1 << 20 };

extern struct { unsigned char *code, *code_end, *data, *end; } layout;

static unsigned char *code, *data, initial_data[DATA_SIZE];
static long counts[LONGEST_CODE];
static volatile bool is_stepping;

static void copy_to(uintptr_t address) {
    code = mmap((void *)address, layout.end - layout.code, PROT_READ | PROT_WRITE | PROT_EXEC,
                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(code == (unsigned char *)address);
    memcpy(code, layout.code, layout.code_end - layout.code);
    publish_code(code, layout.code_end - layout.code);
    data = code + (layout.data - layout.code);
}

KEEP static void run_once(void) {
    memcpy(data, initial_data, DATA_SIZE);
    if (is_stepping)
        raise(SIGTRAP);
    ((void (*)(void))code)();
    is_stepping = false;
}

#ifdef __x86_64__
#define SPOIL_VECTORS "vzeroall; fninit"

/* A repeated string instruction costs its turns, and one more if it runs out of count. */
static long cost_of_step(const unsigned char *at, const greg_t *before, const greg_t *after) {
    unsigned opcode = at[1] == 0x48 ? at[2] : at[1];
    if ((at[0] != 0xf2 && at[0] != 0xf3) || opcode < 0xa4 || opcode > 0xaf || !before[REG_RCX])
        return 1;
    bool would_go_on = (opcode & 6) != 6 || !(after[REG_EFL] & FLAG_ZERO) == (at[0] == 0xf2);
    return before[REG_RCX] - after[REG_RCX] + (!after[REG_RCX] && would_go_on);
}

static void on_step(int number, siginfo_t *info, void *context) {
    static gregset_t before;
    greg_t *now = ((ucontext_t *)context)->uc_mcontext.gregs;
    const unsigned char *at = (const unsigned char *)before[REG_RIP];
    if (at >= code && at < code + (layout.code_end - layout.code)) {
        counts[at - code] += cost_of_step(at, before, now);
        if (at[0] == 0x0f && at[1] == 0x05 && now[REG_RIP] != before[REG_RIP] + 2)
            counts[at + 2 - code]++; /* no trap comes between a syscall and what follows */
    }
    memcpy(before, now, sizeof before);
    now[REG_EFL] = is_stepping ? now[REG_EFL] | FLAG_TRAP : now[REG_EFL] & ~FLAG_TRAP;
}

static void step(void) {
    on_signal(SIGTRAP, on_step, 0);
    is_stepping = true;
    run_once();
}
#else
#define SPOIL_VECTORS "movi v0.2d, 0; movi v17.2d, 0; msr fpsr, xzr"

static void step(void) {
    pid_t child = fork();
    if (child == 0) {
        CHECK(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0);
        is_stepping = true;
        run_once();
        _exit(0);
    }
    int status;
    uintptr_t last_offset = UINTPTR_MAX;
    while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
        struct user_regs_struct now;
        CHECK(WSTOPSIG(status) == SIGTRAP);
        CHECK(ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &(struct iovec){&now, sizeof now}) == 0);
        uintptr_t offset = now.pc - (uintptr_t)code;
        /* A system call may stop it twice, and no loop here has only one instruction. */
        if (offset < (uintptr_t)(layout.code_end - layout.code) && offset != last_offset)
            counts[offset]++;
        last_offset = offset;
        CHECK(ptrace(PTRACE_SINGLESTEP, child, NULL, NULL) == 0);
    }
    CHECK(status == 0);
}
#endif

static void print_steps(void) {
    step();
    for (long offset = 0; offset < LONGEST_CODE; offset++)
        if (counts[offset])
            printf("%ld %ld\n", offset, counts[offset]);
}

/* Each signal sets the timer for the next, and for longer while the program makes no progress. */
static void on_alarm(int number, siginfo_t *info, void *context) {
    static unsigned turn;
    static long last_pc, patience;
    long pc = (long)PROGRAM_COUNTER(context);
    patience = pc == last_pc ? (2 * patience + 10) % 100000 : patience * 7 / 8;
    last_pc = pc;
    struct itimerval timer = {.it_value.tv_usec = 10 + turn++ * 7 % 90 + patience};
    setitimer(ITIMER_REAL, &timer, NULL);
    __asm__ volatile(SPOIL_VECTORS ::: "memory");
}

static void *idle(void *unused) {
    for (;;)
        pause();
}

static void repeat(long rounds) {
    static unsigned char first[DATA_SIZE];
    on_signal(SIGALRM, on_alarm, SA_RESTART);
    raise(SIGALRM);
    for (long round = 0; round < rounds; round++) {
        run_once();
        if (round == 0)
            memcpy(first, data, DATA_SIZE);
        CHECK(memcmp(first, data, DATA_SIZE) == 0);
    }
    signal(SIGALRM, SIG_IGN);
    for (int i = 0; i < DATA_SIZE; i++)
        printf("%02x%s", first[i], i % 32 == 31 ? "\n" : "");
}

int main(int argc, char **argv) {
    CHECK(argc >= 3 && layout.code_end - layout.code < LONGEST_CODE);
    for (int i = 0; i < DATA_SIZE; i++)
        initial_data[i] = (unsigned char)lrand48();
    code = layout.code;
    data = layout.data;
    if (strtoul(argv[1], NULL, 0))
        copy_to(strtoul(argv[1], NULL, 0));
    pthread_t other;
    if (argc > 3)
        CHECK(pthread_create(&other, NULL, idle, NULL) == 0);
    if (atol(argv[2]))
        repeat(atol(argv[2]));
    else
        print_steps();
}
