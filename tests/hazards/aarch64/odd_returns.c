// hazard: calls and returns that do not pair up, or that use other registers than x30
// build: gcc -O2 -g {src} -o {exe}
// calls: main ret_as_jump 1000
// calls: main call_for_address 1000
// calls: main jump_as_ret 1000
// calls: main ret_by_other 1000
// calls: ret_by_other leaf 2000
// calls: main inline_argument 1000
// calls: inline_argument take_argument 1000
// calls: main leaf 1000
// self: ret_as_jump 5000
// self: call_for_address 4000
// self: jump_as_ret 2000
// inclusive: main ret_by_other 8000
// inclusive: main jump_as_ret 2000
// inclusive: main inline_argument 5000
#include "../hazard.h"

long ret_as_jump(void), jump_as_ret(void), ret_by_other(long x), inline_argument(void);
char *call_for_address(void);
__asm__(R"(
FN ret_as_jump
    mov x1, x30
    adr x30, 1f
    ret
    udf 0
1:  mov x0, 7
    ret x1
END ret_as_jump

FN call_for_address
    mov x1, x30
    bl 1f
1:  mov x0, x30
    ret x1
END call_for_address

FN jump_as_ret
    mov x0, 9
    br x30
END jump_as_ret

FN ret_by_other                 // with no frame, so the stack pointer tells nothing
    mov x15, x30
    bl leaf
    bl leaf
    ret x15
END ret_by_other

FN take_argument
    ldr w0, [x30], 4
    ret
END take_argument

FN inline_argument
    mov x1, x30
    bl take_argument
    .inst 42
    ret x1
END inline_argument
)");

int main(void) {
    for (int i = 0; i < 1000; i++) {
        CHECK(ret_as_jump() == 7 && call_for_address() == (char *)call_for_address + 8);
        CHECK(jump_as_ret() == 9 && ret_by_other(i) == i + 2 && inline_argument() == 42);
        CHECK(leaf(i) == i + 1);
    }
}
