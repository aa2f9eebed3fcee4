// The part of hazard.h that is for AArch64.
#pragma once

#define PAGE ((long)getpagesize())
#define PROGRAM_COUNTER(context) (((ucontext_t *)(context))->uc_mcontext.pc)

enum { RETURN_SIZE = 8 };
#define MOV_W0(value) (0x52800000U | (uint32_t)(value) << 5)
#define RET 0xd65f03c0U
#define NOP 0xd503201fU

// Writes a function that returns `value`.
static inline void write_return(void *code, uint16_t value) {
    const uint32_t words[] = {MOV_W0(value), RET};
    memcpy(code, words, RETURN_SIZE);
}

__asm__(R"(
FN leaf
    .hidden leaf
    add x0, x0, 1
    ret
END leaf

FN spin
    .hidden spin
    mov x1, x0
1:  subs x1, x1, 1
    b.ne 1b
    ret
END spin
)");
