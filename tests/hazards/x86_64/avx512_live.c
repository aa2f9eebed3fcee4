// hazard: all 32 zmm and 8 mask registers stay live; EVEX instructions with rip-relative operands
// build: gcc -O2 -g {src} -o {exe}
// needs: avx512f
// callgrind-fails: Valgrind cannot decode AVX-512
// exit: 0
// self: with_zmm 83000
// inclusive: main with_zmm 105000
// self: evex_operands 7
#include "course.h"

struct state {
    uint64_t zmm[32 * 8];
    uint16_t mask[8];
};
const uint32_t ramp[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
const uint32_t hundred = 100;
void with_zmm(const struct state *in, struct state *out);
unsigned evex_operands(uint32_t out[16]);
__asm__(R"(
FN with_zmm
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    vmovdqu64 64*\n(%rdi), %zmm\n
    .endr
    .irp n, 0,1,2,3,4,5,6,7
    kmovw 2048+2*\n(%rdi), %k\n
    .endr
    call course_and_syscall
    .irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
    vmovdqu64 %zmm\n, 64*\n(%rsi)
    .endr
    .irp n, 0,1,2,3,4,5,6,7
    kmovw %k\n, 2048+2*\n(%rsi)
    .endr
    vzeroupper
    ret
END with_zmm

FN evex_operands
    vpshufd $0x1b, ramp(%rip), %zmm20           # 3 2 1 0 7 6 5 4 ...
    vpcmpd $1, ramp(%rip), %zmm20, %k1          # less than: the upper two of each four
    vpaddd hundred(%rip){1to16}, %zmm20, %zmm31{%k1}{z}
    vmovdqu32 %zmm31, (%rdi)
    kmovw %k1, %eax
    vzeroupper
    ret
END evex_operands
)");

int main(void) {
    static struct state in, out;
    for (int round = 0; round < 1000; round++) {
        for (int i = 0; i < 256; i++)
            in.zmm[i] = 0x9e3779b97f4a7c15 * (round * 256 + i + 1);
        for (int i = 0; i < 8; i++)
            in.mask[i] = in.zmm[i] >> 48;
        with_zmm(&in, &out);
        CHECK(memcmp(&in, &out, sizeof in) == 0);
    }
    uint32_t sums[16];
    CHECK(evex_operands(sums) == 0xcccc);
    for (unsigned i = 0; i < 16; i++)
        CHECK(sums[i] == (i & 2 ? 100 + (i ^ 3) : 0));
}
