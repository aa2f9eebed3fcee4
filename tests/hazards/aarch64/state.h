// Runs a few instructions with every register and flag live.
//
// A function that starts with LOAD_STATE (18 instructions) and ends with `b store_state` takes a
// struct state, runs what lies between in that state, and leaves the resulting state in its place.
#pragma once
#include "../hazard.h"

#include <asm/sigcontext.h>

struct state {
    uint64_t x[31], flags, v[32][2], fpcr, fpsr;
};

static inline struct state some_state(uint64_t seed) {
    struct state state = {.flags = seed % 16 << 28, .fpcr = seed % 4 << 22, .fpsr = seed % 32};
    for (int n = 0; n < 31; n++)
        state.x[n] = 0x9e3779b97f4a7c15 * (seed * 100 + n + 1);
    for (int n = 0; n < 64; n++)
        state.v[n / 2][n % 2] = 0x9e3779b97f4a7c15 * (seed * 100 + n + 32);
    return state;
}

// The record of that kind in a signal's frame, or NULL.
static inline void *frame_record(ucontext_t *context, uint32_t magic) {
    struct _aarch64_ctx *record = (void *)context->uc_mcontext.__reserved;
    while (record->magic && record->magic != magic)
        record = record->magic == EXTRA_MAGIC ? (void *)((struct extra_context *)record)->datap
                                              : (void *)((char *)record + record->size);
    return record->magic ? record : NULL;
}

__asm__(R"(
.macro PAIRS operation, kind, base, at, step, first, second, rest:vararg
    \operation \kind\first, \kind\second, [\base, \at]
    .ifnb \rest
    PAIRS \operation, \kind, \base, (\at+\step), \step, \rest
    .endif
.endm
.macro X1_TO_X30 operation
    PAIRS \operation, x, x0, 8, 16, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30
.endm
.macro VECTORS operation
    PAIRS \operation, q, x0, 256, 32, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
.endm
.macro CALLEE_SAVED operation
    PAIRS \operation, x, sp, 16, 16, 19,20,21,22,23,24,25,26,27,28
    PAIRS \operation, d, sp, 96, 16, 8,9,10,11,12,13,14,15
.endm

.macro LOAD_STATE
    stp x29, x30, [sp, -176]!
    bl load_the_rest
    X1_TO_X30 ldp
    ldr x0, [x0]
.endm

FN load_the_rest
    CALLEE_SAVED stp
    str x0, [sp, 160]
    VECTORS ldp
    ldr x1, [x0, 248]
    msr nzcv, x1
    ldr x1, [x0, 768]
    msr fpcr, x1
    ldr x1, [x0, 776]
    msr fpsr, x1
    ret
END load_the_rest

FN store_state
    str x0, [sp, 168]
    ldr x0, [sp, 160]
    X1_TO_X30 stp
    VECTORS stp
    ldr x1, [sp, 168]
    str x1, [x0]
    mrs x1, nzcv
    str x1, [x0, 248]
    mrs x1, fpcr
    str x1, [x0, 768]
    mrs x1, fpsr
    str x1, [x0, 776]
    msr fpcr, xzr
    CALLEE_SAVED ldp
    ldp x29, x30, [sp], 176
    ret
END store_state
)");
