// hazard: exclusive pairs use each register in each role while all others are live, and their stores fault
// build: gcc -O2 -g {src} -o {exe}
// calls: on_fault leaf 31
// calls: pair_18 store_state 20
#include "state.h"
#include "storm.h"

extern const struct pair {
    void (*run)(struct state *);
    long base, value, addend, status;
} pairs[31];

__asm__(R"(
.pushsection .data
.globl pairs
pairs:
.popsection
.macro EACH_PAIR base, value, addend, status, rest:vararg
FN pair_\base
    LOAD_STATE
1:  ldaxr x\value, [x\base]
    cbz x\addend, 2f
    add x\value, x\value, x\addend
    stlxr w\status, x\value, [x\base]
    cbnz w\status, 1b
2:  b store_state
END pair_\base
    .pushsection .data
    .quad pair_\base, \base, \value, \addend, \status
    .popsection
    .ifnb \rest
    EACH_PAIR \value, \addend, \status, \rest
    .endif
.endm
EACH_PAIR 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,0,1,2
)");

static uint64_t *cell;
static const struct pair *current;

static void on_fault(int number, siginfo_t *info, void *context) {
    const unsigned long long *x = ((ucontext_t *)context)->uc_mcontext.regs;
    CHECK(info->si_addr == cell && PROGRAM_COUNTER(context) == (uintptr_t)current->run + 21 * 4);
    CHECK(x[current->base] == (uintptr_t)cell && x[current->value] == *cell + x[current->addend]);
    CHECK(mprotect(cell, leaf(PAGE - 1), PROT_READ | PROT_WRITE) == 0);
}

int main(void) {
    cell = (uint64_t *)map_pages(1, PROT_READ | PROT_WRITE);
    on_signal(SIGSEGV, on_fault, 0);
    start_storm(NULL);
    for (current = pairs; current < pairs + 31; current++) {
        for (int round = 0; round < 20; round++) {
            struct state state = some_state(round);
            state.x[current->base] = (uintptr_t)cell;
            state.x[current->addend] *= round % 3 != 0;
            struct state expected = state;
            expected.x[current->value] = *cell + state.x[current->addend];
            expected.x[current->status] *= round % 3 == 0;
            if (round == 10)
                CHECK(mprotect(cell, PAGE, PROT_READ) == 0);
            current->run(&state);
            CHECK(memcmp(&state, &expected, sizeof state) == 0 && *cell == state.x[current->value]);
        }
    }
    stop_storm();
}
