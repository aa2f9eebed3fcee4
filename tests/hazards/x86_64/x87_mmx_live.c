// hazard: a full x87 stack, and all MMX registers, stay live across branches, calls and syscalls
// build: gcc -O2 -g {src} -o {exe}
// exit: 0
// self: with_x87 9000
// self: with_mmx 9500
// inclusive: with_x87 course_and_syscall 11000
// inclusive: with_mmx course_and_syscall 11000
#include "course.h"

void with_x87(const double *in, double *out);
void with_mmx(const double *in, double *out);
__asm__(R"(
FN with_x87
    .irp n, 0,1,2,3,4,5,6,7
    fldl 8*\n(%rdi)
    .endr
    call course_and_syscall
    .irp n, 7,6,5,4,3,2,1,0
    fstpl 8*\n(%rsi)
    .endr
    ret
END with_x87

FN with_mmx
    .irp n, 0,1,2,3,4,5,6,7
    movq 8*\n(%rdi), %mm\n
    .endr
    call course_and_syscall
    .irp n, 0,1,2,3,4,5,6,7
    movq %mm\n, 8*\n(%rsi)
    .endr
    emms
    ret
END with_mmx
)");

int main(void) {
    double in[8], out[8];
    for (int round = 0; round < 1000; round++) {
        for (int i = 0; i < 8; i++)
            in[i] = (round * 8 + i) / 7.0;
        (round % 2 ? with_mmx : with_x87)(in, out);
        CHECK(memcmp(in, out, sizeof in) == 0); // NOLINT(bugprone-*): the bits must be the same
    }
}
