// hazard: every branch that authenticates its target does so, through each register, and a forged one faults
// build: gcc -O2 -g {src} -o {exe}
// needs: paca
// calls: calls leaf 400
// calls: jumps leaf 100
// calls: returns_a returns_b 100
// calls: through_18 leaf 100
// calls: through_30 leaf 100
// self: calls 1800
// self: jumps 1300
// inclusive: main returns_a 1000
// absent: forged_target
#include "storm.h"

typedef long function(long x);
function calls, jumps, returns_a, loads, forged_return, forged_call;
extern function *const through[], *const through_end[];
__asm__(R"(
.arch armv8.3-a
FN calls
    pacibsp
    str x30, [sp, -16]!
    adr x1, leaf
    mov x2, x1
    mov x3, x1
    mov x4, x1
    pacia x1, sp
    pacib x2, x1
    paciza x3
    pacizb x4
    blraa x1, sp
    blrab x2, x1
    blraaz x3
    blrabz x4
    ldr x30, [sp], 16
    autibsp
    nop
    ret
END calls

FN jumps
    adr x16, 1f
    pacia x16, sp
    braa x16, sp
    udf 0
1:  adr x17, 1f
    mov x16, x0
    pacib1716
    brab x17, x16
    udf 0
1:  adr x1, 1f
    paciza x1
    braaz x1
    udf 0
1:  adr x1, leaf
    pacizb x1
    brabz x1
END jumps

FN returns_a                    // 5, and 5 in returns_b
    paciasp
    str x30, [sp, -16]!
    bl returns_b
    ldr x30, [sp], 16
    retaa
END returns_a

FN returns_b
    pacibsp
    mov x1, x30
    xpaci x1
    add x0, x0, 1
    retab
END returns_b

FN loads
    str x0, [sp, -16]!
    mov x1, sp
    pacdza x1
    ldraa x0, [x1]
    add sp, sp, 16
    b leaf
END loads

.pushsection .data
.globl through
through:
.popsection
.macro THROUGH target, modifier, rest:vararg
FN through_\target
    stp x\target, x\modifier, [sp, -32]!
    str x30, [sp, 16]
    adr x\target, leaf
    pacia x\target, x\modifier
    blraa x\target, x\modifier
    ldr x30, [sp, 16]
    ldp x\target, x\modifier, [sp], 32
    ret
END through_\target
    .pushsection .data
    .quad through_\target
    .popsection
    .ifnb \rest
    THROUGH \modifier, \rest
    .endif
.endm
THROUGH 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,1
.pushsection .data
.globl through_end
through_end:
.popsection

FN forged_target
    brk 0
END forged_target

FN forged_return
    adr x30, forged_target
    paciasp
    eor x30, x30, 1 << 52
    retaa
END forged_return

FN forged_call
    adr x1, forged_target
    paciza x1
    eor x1, x1, 1 << 52
    blraaz x1
END forged_call
)");

static sigjmp_buf back;

static void on_fault(int number, siginfo_t *info, void *context) {
    siglongjmp(back, number);
}

// Which of the two signals it is depends on the CPU.
KEEP static void expect_fault(function *forged) {
    int number = sigsetjmp(back, 1);
    CHECK(number || forged(0));
    printf("signal %d\n", number);
}

int main(void) {
    start_storm(NULL);
    for (long i = 0; i < 100; i++) {
        CHECK(calls(i) == i + 4 && jumps(i) == i + 1 && returns_a(i) == i + 1 && loads(i) == i + 1);
        for (function *const *each = through; each < through_end; each++)
            CHECK((*each)(i) == i + 1);
    }
    stop_storm();
    on_signal(SIGSEGV, on_fault, 0);
    on_signal(SIGILL, on_fault, 0);
    expect_fault(forged_return);
    expect_fault(forged_call);
}
