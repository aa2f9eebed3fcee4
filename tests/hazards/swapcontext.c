// hazard: coroutines switch stacks, so returns do not match the calls before them
// build: gcc -O1 -g {src} -o {exe}
// exit: 0
// calls: produce leaf 1000
// calls: consume spin 1000
// inclusive: consume spin 8000
// self: leaf 2000
#include "hazard.h"

static ucontext_t scheduler, coroutines[2];
static long produced;

KEEP void produce(void) {
    produced = leaf(produced);
}

KEEP void consume(long expected) {
    CHECK(produced == expected && spin(3) == 3);
}

KEEP void coroutine(int index) {
    for (;;) {
        produce();
        CHECK(swapcontext(&coroutines[index], &scheduler) == 0);
    }
}

int main(void) {
    for (int i = 0; i < 2; i++) {
        CHECK(getcontext(&coroutines[i]) == 0);
        coroutines[i].uc_stack =
            (stack_t){.ss_sp = map_pages(16, PROT_READ | PROT_WRITE), .ss_size = 16 * PAGE};
        makecontext(&coroutines[i], (void (*)(void))coroutine, 1, i);
    }
    for (int i = 0; i < 1000; i++) {
        CHECK(swapcontext(&scheduler, &coroutines[i % 2]) == 0);
        consume(i + 1);
    }
}
