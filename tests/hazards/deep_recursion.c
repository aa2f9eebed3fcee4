// hazard: direct and mutual recursion 100,000 calls deep
// build: gcc -O1 -g {src} -o {exe}
// exit: 0
// calls: descend descend 100000
// x86_64 self: descend 600004
// aarch64 self: descend 700006
// x86_64 inclusive: main descend 600004
// aarch64 inclusive: main descend 700006
// x86_64 inclusive: descend descend 30000100000
// aarch64 inclusive: descend descend 35000250000
// calls: is_even is_odd 50000
// calls: is_odd is_even 50000
// descend(n) costs 6n + 4 with its callees, or 7n + 6 on AArch64; the recursive arc sums that for n
// below 100,000.
#include "hazard.h"

long descend(long n);
#ifdef __x86_64__
__asm__(R"(
FN descend
    mov %rdi, %rax
    sub $1, %rdi
    jc 1f
    call descend
    inc %rax
1:  ret
END descend
)");
#else
__asm__(R"(
FN descend
    str x30, [sp, -16]!
    subs x0, x0, 1
    b.cc 1f
    bl descend
1:  add x0, x0, 1
    ldr x30, [sp], 16
    ret
END descend
)");
#endif

int is_odd(long n);
KEEP int is_even(long n) {
    return n == 0 ? 1 : is_odd(n - 1);
}
KEEP int is_odd(long n) {
    return n == 0 ? 0 : is_even(n - 1);
}

int main(void) {
    CHECK(descend(100000) == 100000 && is_even(100000));
}
