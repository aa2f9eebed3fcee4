// hazard: exclusive pairs of every shape get through under signals, lose no update, and count each try
// build: gcc -O2 -g -pthread {src} -o {exe}
// self: mismatch 10000
// self: never_stored 4000
// self: never_loaded 8000
// How often a store fails is up to the machine, so the program counts tries and states those facts.
#include "storm.h"

enum { THREADS = 2, ROUNDS = 1000 };

// Each adds 1 to both words or to the first, and returns how many tries that took.
typedef long adder(uint64_t *cell);
adder plain, retry_outside, compare_and_swap, two_stores, rejoining, store_behind, both_words,
    narrow, locked;
long mismatch(uint64_t *cell), never_stored(uint64_t *cell), never_loaded(uint64_t *cell);
__asm__(R"(
.macro ADDER name, code
FN \name
    mov x9, 0
    \code
8:  mov x0, x9
    ret
END \name
.endm
ADDER plain, "1: add x9, x9, 1; ldxr x1, [x0]; add x1, x1, 1; stxr w2, x1, [x0]; cbnz w2, 1b"
ADDER narrow, "1: add x9, x9, 1; ldaxrh w1, [x0]; add w1, w1, 1; stlxrh w2, w1, [x0]; cbnz w2, 1b"
ADDER both_words, "1: add x9, x9, 1; ldaxp x1, x3, [x0]; add x1, x1, 1; add x3, x3, 1; stlxp w2, x1, x3, [x0]; cbnz w2, 1b"
ADDER retry_outside, "b 1f; 2: b 1f; udf 0; 1: add x9, x9, 1; ldxr x1, [x0]; add x1, x1, 1; stxr w2, x1, [x0]; tbnz w2, 0, 2b"
// Where the paths of these part, they are equally long.
ADDER compare_and_swap, "1: add x9, x9, 1; ldr x3, [x0]; add x4, x3, 1; ldaxr x1, [x0]; cmp x1, x3; b.ne 2f; stlxr w2, x4, [x0]; cbnz w2, 1b; b 8f; 2: clrex; b 1b"
ADDER two_stores, "1: add x9, x9, 1; ldxr x1, [x0]; add x1, x1, 1; tbz x1, 0, 2f; stxr w2, x1, [x0]; cbnz w2, 1b; b 8f; 2: stlxr w2, x1, [x0]; cbnz w2, 1b; nop"
ADDER rejoining, "1: add x9, x9, 1; ldxr x1, [x0]; tst x1, 1; b.eq 2f; add x1, x1, 1; b 3f; 2: orr x1, x1, 1; nop; 3: stxr w2, x1, [x0]; cbnz w2, 1b"
ADDER store_behind, "b 1f; 2: stxr w2, x1, [x0]; cbz w2, 8f; 1: add x9, x9, 1; ldxr x1, [x0]; add x1, x1, 1; b 2b"
// The second word is a lock, whose waiter goes back to the load without a store.
ADDER locked, "add x5, x0, 8; mov w3, 1; 1: ldaxr w1, [x5]; cbnz w1, 1b; stxr w2, w3, [x5]; cbnz w2, 1b; ldr x1, [x0]; add x1, x1, 1; str x1, [x0]; stlr wzr, [x5]"

FN mismatch
    ldaxr x1, [x0]
    cmn x1, 1
    b.ne 1f
    stlxr w2, x1, [x0]
1:  mov x0, 1
    ret
END mismatch

FN never_stored
    ldxr x0, [x0]
    ret
END never_stored

FN never_loaded
    clrex
    stxr w1, xzr, [x0]
    mov w0, w1
    ret
END never_loaded
)");

static struct {
    _Alignas(256) uint64_t cell[2];
    adder *add;
    const char *name;
    long each_call, each_try;
    _Atomic long tries;
} shapes[] = {
#define SHAPE(name, each_call, each_try)                                                           \
    { {0}, name, #name, each_call, each_try }
    SHAPE(plain, 3, 5),         SHAPE(narrow, 3, 5),           SHAPE(both_words, 3, 6),
    SHAPE(retry_outside, 3, 6), SHAPE(compare_and_swap, 4, 8), SHAPE(two_stores, 4, 6),
    SHAPE(rejoining, 3, 8),     SHAPE(store_behind, 4, 6),     SHAPE(locked, 0, 0),
};
enum { SHAPES = sizeof shapes / sizeof *shapes };

static void *worker(void *unused) {
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t own = 5;
        for (int i = 0; i < SHAPES; i++)
            shapes[i].tries += shapes[i].add(shapes[i].cell);
        CHECK(mismatch(&own) && never_stored(&own) == 5 && never_loaded(&own) && own == 5);
    }
    return NULL;
}

int main(void) {
    start_storm(NULL);
    sigset_t all; // so that the signals go to the workers
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    run_threads(THREADS, worker);
    stop_storm();
    for (int i = 0; i < SHAPES; i++) {
        CHECK(shapes[i].cell[0] == THREADS * ROUNDS);
        CHECK(shapes[i].cell[1] == (shapes[i].add == both_words ? THREADS * ROUNDS : 0));
        if (shapes[i].each_try)
            fprintf(stderr, "// self: %s %ld\n", shapes[i].name,
                    shapes[i].each_call * THREADS * ROUNDS + shapes[i].each_try * shapes[i].tries);
    }
}
