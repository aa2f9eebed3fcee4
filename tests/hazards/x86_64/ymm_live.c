// hazard: all 16 xmm/ymm registers and the MXCSR rounding mode stay live across branches, calls and syscalls
// build: gcc -O2 -g {src} -o {exe}
// needs: avx2
// exit: 0
// calls: main with_ymm 1000
// self: with_ymm 35000
// inclusive: main with_ymm 57000
#include "course.h"
#include <xmmintrin.h>

void with_ymm(const void *in, void *out);
__asm__(R"(
FN with_ymm
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
    vmovdqu 32*\n(%rdi), %ymm\n
    .endr
    call course_and_syscall
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
    vmovdqu %ymm\n, 32*\n(%rsi)
    .endr
    vzeroupper
    ret
END with_ymm
)");

int main(void) {
    uint64_t in[64], out[64];
    for (unsigned round = 0; round < 1000; round++) {
        for (int i = 0; i < 64; i++)
            in[i] = 0x9e3779b97f4a7c15 * (round * 64 + i + 1);
        _MM_SET_ROUNDING_MODE(round % 4 << 13);
        with_ymm(in, out);
        CHECK(_MM_GET_ROUNDING_MODE() == round % 4 << 13);
        CHECK(memcmp(in, out, sizeof in) == 0);
    }
}
