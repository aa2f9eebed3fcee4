// The part of hazard.h that is for x86-64.
#pragma once

#define PAGE 4096
#define PROGRAM_COUNTER(context) (((ucontext_t *)(context))->uc_mcontext.gregs[REG_RIP])

enum { RETURN_SIZE = 6 };

// Writes a function that returns `value`.
static inline void write_return(void *code, uint16_t value) {
    const unsigned char bytes[] = {0xb8, (unsigned char)value, (unsigned char)(value >> 8), 0, 0,
                                   0xc3}; // mov; ret
    memcpy(code, bytes, RETURN_SIZE);
}

__asm__(R"(
.macro SAVE_CALLEE_SAVED        # 6 instructions
    .irp r, rbx, rbp, r12, r13, r14, r15
    push %\r
    .endr
.endm
.macro RESTORE_CALLEE_SAVED     # 6 instructions
    .irp r, r15, r14, r13, r12, rbp, rbx
    pop %\r
    .endr
.endm

FN leaf
    .hidden leaf
    lea 1(%rdi), %rax
    ret
END leaf

FN spin
    .hidden spin
    mov %rdi, %rax
1:  dec %rdi
    jnz 1b
    ret
END spin
)");
