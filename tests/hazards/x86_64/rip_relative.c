// hazard: rip-relative operands in every opcode map, with immediates, prefixes and implicit registers
// build: gcc -O2 -g {src} -o {exe}
// needs: avx2 bmi2 cx16
// callgrind-fails: 3.19 cannot decode rorx with a rip-relative operand (3.27 passes)
// exit: 0
// self: operands 38000
#include "../hazard.h"

_Alignas(32) uint64_t cell[24];
void operands(void);
__asm__(R"(
FN operands
    push %rbx                                   # 1
    movb $0x11, cell(%rip)
    movw $0x2233, cell+2(%rip)
    movl $0x44556677, cell+4(%rip)
    movq $-5, cell+8(%rip)                      # 5
    lock addq $12, cell+8(%rip)
    imul $1000, cell+8(%rip), %r9
    xchg %r9, cell+16(%rip)
    btsq $40, cell+24(%rip)
    shlq $3, cell+24(%rip)                      # 10
    testb $0x10, cell(%rip)
    setnz cell+32(%rip)
    pushq cell+8(%rip)
    popq cell+40(%rip)
    mov $6, %eax                                # 15
    mulq cell+8(%rip)
    mov %rax, cell+48(%rip)
    mov cell+1(%rip), %ah
    lea cell(%rip), %rsi
    mov %rsi, cell+56(%rip)                     # 20
    xor %eax, %eax
    mov $8, %ebx
    mov $9, %ecx
    lock cmpxchg16b cell+64(%rip)
    pshufd $0x4e, cell+64(%rip), %xmm9          # 25
    pextrq $0, %xmm9, cell+80(%rip)
    pmovzxbq cell+2(%rip), %xmm1
    movq %xmm1, cell+88(%rip)
    vperm2i128 $0x23, cell(%rip), %ymm2, %ymm2
    vmovdqu %ymm2, cell+96(%rip)                # 30
    rorx $1, cell+16(%rip), %rdi
    shlx %rbx, cell+8(%rip), %rsi
    add %rsi, %rdi
    mov %rdi, cell+128(%rip)
    vzeroupper                                  # 35
    nopl cell(%rip)
    pop %rbx
    ret                                         # 38
END operands
)");

int main(void) {
    const uint64_t first = 0x4455667722330011;
    const uint64_t expected[24] = {
        first, 7, 7000, 1ul << 43, 1,         7,     42, (uint64_t)cell, 8,
        9,     9, 0x33, 7000,      1ul << 43, first, 7,  3500 + (7 << 8)};
    for (int round = 0; round < 1000; round++) {
        memset(cell, 0, sizeof cell);
        operands();
        for (int i = 0; i < 24; i++)
            CHECK(cell[i] == expected[i]);
    }
    return 0;
}
