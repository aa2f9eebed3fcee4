// hazard: all of SVE's registers stay live through new code and signals, whose frames show and change them
// build: gcc -O2 -g {src} -o {exe}
// needs: sve
// calls: with_sve obstacles 60
// calls: on_trap leaf 30
// self: obstacles 24060
// A system call may clear these registers, so the engine's own must not come between.
#include "obstacles.h"
#include "state.h"
#include "storm.h"

#include <sys/auxv.h>

enum { LONGEST = 256, Z_CHANGED = 31, P_CHANGED = 15 };

// As in a signal's frame: 32 vectors, 16 predicates and the first-fault register.
static unsigned char before[35 * LONGEST], after[35 * LONGEST];
static int length;

void with_sve(const void *in, void *out, long is_trapping);
__asm__(R"(
.arch_extension sve
.macro Z_AND_P operation, base
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    \operation z\n, [\base, \n, mul vl]
    .endr
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
    \operation p\n, [x3, \n, mul vl]
    .endr
.endm
.macro PREDICATES_OF base
    addvl x3, \base, 16
    addvl x3, x3, 16
.endm

FN with_sve
    stp x29, x30, [sp, -176]!
    CALLEE_SAVED stp
    PREDICATES_OF x0
    ldr p0, [x3, 16, mul vl]
    wrffr p0.b
    Z_AND_P ldr, x0
    bl obstacles
    cbz x2, 1f
    brk 0
1:  PREDICATES_OF x1
    Z_AND_P str, x1
    rdffr p0.b
    str p0, [x3, 16, mul vl]
    CALLEE_SAVED ldp
    ldp x29, x30, [sp], 176
    ret
END with_sve
)");

static size_t state_size(void) {
    return 32 * length + 17 * length / 8;
}

static void change(unsigned char *state) {
    state[(Z_CHANGED + 1) * length - 1] ^=
        length > 16; // the low 16 bytes have a record of their own
    state[32 * length + P_CHANGED * length / 8] ^= 1;
}

static void on_trap(int number, siginfo_t *info, void *context) {
    struct sve_context *record = frame_record(context, SVE_MAGIC);
    CHECK(record && record->vl == length);
    CHECK(record->head.size >= SVE_SIG_CONTEXT_SIZE(length / 16));
    unsigned char *state = (unsigned char *)record + SVE_SIG_REGS_OFFSET;
    CHECK(memcmp(state, before, state_size()) == 0);
    change(state);
    PROGRAM_COUNTER(context) += leaf(3);
}

int main(void) {
    printf("%lu\n", getauxval(AT_MINSIGSTKSZ));
    on_signal(SIGTRAP, on_trap, 0);
    start_storm(NULL);
    for (int round = 0; round < 60; round++) {
        static const int wanted[] = {LONGEST, 16, 64};
        if (round % 20 == 0)
            length = prctl(PR_SVE_SET_VL, wanted[round / 20]) & PR_SVE_VL_LEN_MASK;
        CHECK(length <= LONGEST);
        for (size_t i = 0; i < state_size(); i++)
            before[i] = i < 34 * (size_t)length ? (unsigned char)lrand48() : 0;
        before[34 * length] = 7; // only a run of ones is valid there
        with_sve(before, after, round % 2);
        if (round % 2)
            change(before);
        CHECK(memcmp(before, after, state_size()) == 0);
    }
    stop_storm();
}
