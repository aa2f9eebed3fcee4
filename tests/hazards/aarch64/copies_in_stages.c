// hazard: a copy or a fill goes on in the form of another kind of core, so the kernel steps back to its start
// build: gcc -O2 -g {src} -o {exe}
// needs: mops
// self: copy 400
// self: copy_from_main 600
// self: copy_from_epilogue 600
// self: fill_from_main 600
// self: fill_from_epilogue 600
#include "storm.h"

typedef void copier(char *to, const char *from, long size);
typedef void filler(char *to, long value, long size);
copier copy, copy_from_main, copy_from_epilogue;
filler fill_from_main, fill_from_epilogue;
// A core of "option B" leaves the registers as they were, with the carry set. QEMU has option A.
__asm__(R"(
.arch_extension mops
.macro ENTERED_AT name, stage, operation, operands
FN \name
    cmp xzr, xzr
    b \stage\()f
    \operation\()p \operands
1:  \operation\()m \operands
2:  \operation\()e \operands
    .if \stage == 2
    nop
    .endif
    nop
    ret
END \name
.endm
ENTERED_AT copy_from_main, 1, cpyf, "[x0]!, [x1]!, x2!"
ENTERED_AT copy_from_epilogue, 2, cpyf, "[x0]!, [x1]!, x2!"
ENTERED_AT fill_from_main, 1, set, "[x0]!, x2!, x1"
ENTERED_AT fill_from_epilogue, 2, set, "[x0]!, x2!, x1"

FN copy
    cpyp [x0]!, [x1]!, x2!
    cpym [x0]!, [x1]!, x2!
    cpye [x0]!, [x1]!, x2!
    ret
END copy
)");

enum { SIZE = 20000 };
static char from[SIZE], to[SIZE + 1];

static void check_copy(copier *function, long size) {
    memset(to, 0, sizeof to);
    function(to, from, size);
    CHECK(memcmp(to, from, size) == 0 && to[size] == 0);
}

static void check_fill(filler *function, long size) {
    memset(to, 0, sizeof to);
    function(to, 7, size);
    CHECK(to[0] == 7 && memcmp(to, to + 1, size - 1) == 0 && to[size] == 0);
}

int main(void) {
    for (int i = 0; i < SIZE; i++)
        from[i] = (char)(i % 251 + 1);
    start_storm(NULL);
    for (long round = 0; round < 100; round++) {
        check_copy(copy, SIZE - round);
        check_copy(copy_from_main, SIZE - round);
        check_copy(copy_from_epilogue, 1 + round % 15);
        check_fill(fill_from_main, SIZE - round);
        check_fill(fill_from_epilogue, 1 + round % 15);
    }
    stop_storm();
}
