// hazard: handlers leave by siglongjmp again and again, from both stacks, and nothing piles up
// build: gcc -O1 -g {src} -o {exe}
// calls: main attempt 20000
// calls: main leaf 20000
// calls: escape spin 20000
// inclusive: escape spin 240000
#include "hazard.h"

static sigjmp_buf back;

static void escape(int number, siginfo_t *info, void *context) {
    spin(5);
    siglongjmp(back, 1);
}

KEEP static void attempt(long turn) {
    volatile unsigned char padding[3000];
    padding[0] = 0;
    if (turn % 2)
        raise(SIGUSR1);
    *(volatile int *)8 = padding[0];
}

int main(void) {
    stack_t stack = {.ss_sp = map_pages(16, PROT_READ | PROT_WRITE), .ss_size = 16 * PAGE};
    CHECK(sigaltstack(&stack, NULL) == 0);
    on_signal(SIGUSR1, escape, 0);
    on_signal(SIGSEGV, escape, SA_ONSTACK);
    long before = resident_kib();
    for (volatile long turn = 0; turn < 20000; turn = leaf(turn))
        if (!sigsetjmp(back, 1))
            attempt(turn);
    CHECK(resident_kib() - before < 2048);
}
