// hazard: all registers and flags stay live across every kind of branch, through each register, under signals
// build: gcc -O2 -g {src} -o {exe}
// calls: blr_17 hop 32
// calls: blr_18 hop 32
// calls: blr_30 hop 32
// calls: direct_0 skip 32
// calls: skip hop 32
// self: hop 1056
// self: br_16 640
// self: ret_30 640
// self: tests_18 864
// self: system_call_0 640
// Each case runs 32 times, and costs 19 besides its own instructions.
#include "state.h"
#include "storm.h"

enum { NONE = 31, ROUNDS = 32 };

// Register `in` must start as `in_value`, and register `out` ends as `out_value`.
extern const struct kind {
    void (*run)(struct state *);
    uint64_t in, in_value, out, out_value;
} kinds[], kinds_end[];
extern char __executable_start[], etext[];

__asm__(R"(
FN hop
    ret
END hop
FN skip
    b hop
END skip

.pushsection .data
.globl kinds
kinds:
.popsection
.macro CASE name, n, in, in_value, out, out_value, code
FN \name\()_\n
    LOAD_STATE
    \code
8:  b store_state
END \name\()_\n
    .pushsection .data
    .quad \name\()_\n, \in, \in_value, \out, \out_value
    .popsection
.endm

.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30
CASE br, \n, \n, 8b, 31, 0, "br x\n; udf 0"
CASE ret, \n, \n, 8b, 31, 0, "ret x\n; udf 0"
CASE blr, \n, \n, hop, 30, 8b, "blr x\n"
CASE adr, \n, 31, 0, \n, 8b, "adr x\n, 8f"
CASE adrp, \n, 31, 0, \n, 8b, "adrp x\n, 8f; add x\n, x\n, :lo12:8f"
CASE literal, \n, 31, 0, \n, -77, "ldr x\n, 1f; b 8f; 1: .quad -77"
CASE base, \n, \n, cell, \n, (cell+8), "str xzr, [x\n], 8"
CASE zero, \n, \n, 0, 31, 0, "cbnz x\n, 1f; cbz w\n, 8f; 1: udf 0"
CASE tests, \n, 31, 0, 31, 0, "tbz x\n, 40, 1f; b 2f; 1: b 2f; 2: tbnz w\n, 3, 1f; b 2f; 1: b 2f; 2: b.gt 1f; b 2f; 1: b 2f; 2: cbz x\n, 1f; b 8f; 1: udf 0"
.endr
CASE direct, 0, 31, 0, 30, 8b, "bl hop; bl skip"
CASE system_call, 0, 8, 124, 0, 0, "svc 0"      // sched_yield
.pushsection .data
.globl kinds_end
kinds_end:
cell: .quad 0
.popsection
)");

static volatile int is_in_case;

static void watch(ucontext_t *context) {
    char *pc = (char *)PROGRAM_COUNTER(context);
    CHECK(!is_in_case || (pc >= __executable_start && pc < etext));
}

int main(void) {
    start_storm(watch);
    for (const struct kind *kind = kinds; kind < kinds_end; kind++) {
        for (int round = 0; round < ROUNDS; round++) {
            struct state state = some_state(round);
            if (kind->in != NONE)
                state.x[kind->in] = kind->in_value;
            struct state expected = state;
            if (kind->out != NONE)
                expected.x[kind->out] = kind->out_value;
            is_in_case = 1;
            kind->run(&state);
            is_in_case = 0;
            CHECK(memcmp(&state, &expected, sizeof state) == 0);
        }
    }
    stop_storm();
}
