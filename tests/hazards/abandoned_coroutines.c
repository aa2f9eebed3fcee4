// hazard: coroutines are left unfinished and their stacks used again, and nothing piles up
// build: gcc -O1 -g {src} -o {exe}
// calls: body descend 20000
// calls: descend spin 20000
// inclusive: descend spin 160000
// calls: main leaf 20000
#include "hazard.h"

enum { STACKS = 8, STACK_PAGES = 8 };

static ucontext_t home, away;

KEEP static void descend(long depth) {
    if (depth) {
        descend(depth - 1);
    } else {
        spin(3);
        swapcontext(&away, &home);
    }
}

static void body(int depth) {
    descend(depth);
}

int main(void) {
    unsigned char *stacks = map_pages(STACKS * STACK_PAGES, PROT_READ | PROT_WRITE);
    long before = resident_kib();
    for (long turn = 0; turn < 20000; turn = leaf(turn)) {
        getcontext(&away);
        away.uc_stack.ss_sp = stacks + turn % STACKS * STACK_PAGES * PAGE;
        away.uc_stack.ss_size = STACK_PAGES * PAGE;
        makecontext(&away, (void (*)(void))body, 1, (int)(turn % 13));
        swapcontext(&home, &away);
    }
    CHECK(resident_kib() - before < 2048);
}
