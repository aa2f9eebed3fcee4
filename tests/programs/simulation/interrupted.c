/* Instructions whose probes count something themselves, run plainly or with interruptions. */
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>

#define ROUTINE __attribute__((naked, noinline)) static void

enum { PAGE = 4096, TURNS = 1000000 };

static char *pages;
static sigjmp_buf escape;

/* Each takes the memory and a number of turns. The first half of the lanes is in the first page. */
ROUTINE gathers(void) {
    __asm__("mov $1024, %eax; vmovd %eax, %xmm1; vpbroadcastd %xmm1, %xmm1\n"
            "vperm2i128 $8, %ymm1, %ymm1, %ymm1\n"
            "1: vpcmpeqd %ymm9, %ymm9, %ymm9; vpgatherdd %ymm9, (%rdi,%ymm1,4), %ymm0\n"
            "dec %rsi; jnz 1b; vzeroupper; ret");
}

ROUTINE masks(void) {
    __asm__("vpcmpeqd %ymm2, %ymm2, %ymm2\n"
            "1: vpmaskmovd %ymm0, %ymm2, 4080(%rdi); dec %rsi; jnz 1b; vzeroupper; ret");
}

/* Its locked instruction and its branches share the predictor's counters. */
ROUTINE locks(void) {
    __asm__("1: lock incl 4096(%rdi); test $3, %sil; jz 2f; nop; 2: dec %rsi; jnz 1b; ret");
}

/* A string instruction is interrupted between its turns. */
ROUTINE copies(void) {
    __asm__("mov %rsi, %rdx; shr $6, %rdx; mov %rdi, %r8\n"
            "1: mov %r8, %rsi; lea 4000(%r8), %rdi; mov $200, %ecx; rep movsb\n"
            "dec %rdx; jnz 1b; ret");
}

/* These two have no branch, which would disturb the predictor. */
static void tick(int number) {
    (void)number;
}

static void repair(int number) {
    (void)number;
    long call = 10; /* mprotect */
    __asm__ volatile("syscall"
                     : "+a"(call)
                     : "D"(pages + PAGE), "S"(PAGE), "d"(PROT_READ | PROT_WRITE)
                     : "rcx", "r11", "memory");
}

static void give_up(int number) {
    siglongjmp(escape, number);
}

static void run(void (*routine)(void), int protection) {
    mprotect(pages + PAGE, PAGE, protection);
    if (!sigsetjmp(escape, 1))
        ((void (*)(char *, long))routine)(pages, TURNS);
}

/* The argument is plain, timer, fault or leave. No branch depends on it. */
int main(int argc, char **argv) {
    char how = argv[argc - 1][0];
    long period = 300L * (how == 't');
    int protection = (PROT_READ | PROT_WRITE) * ((how == 'p') | (how == 't'));
    void (*const handlers[])(int) = {repair, give_up};
    pages = mmap(NULL, 2L * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(pages, 0, 2L * PAGE);
    signal(SIGALRM, tick);
    signal(SIGSEGV, handlers[how == 'l']);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, period}, {0, period}}, NULL);
    run(locks, protection);
    run(gathers, protection);
    run(masks, protection);
    run(copies, protection);
}
