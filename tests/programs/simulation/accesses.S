/* One function for each way of touching memory. test_x86_simulation.py has their counts. */
#include "cases.inc"

.macro TIMES count, instruction:vararg
    mov $\count, %ecx
    \instruction
.endm

CASE reads_lines
    mov $100, %ecx
1:  mov (%rdi), %rax
    add 56(%rdi), %rax
    add $64, %rdi
    dec %ecx
    jnz 1b
END reads_lines

CASE straddles
    add 60(%rdi), %rax  /* two lines, one miss */
    add 64(%rdi), %rax
    add 124(%rdi), %rax /* one old line, one new */
    movups %xmm0, 250(%rdi)
    add 256(%rdi), %rax
END straddles

/* Lines 4 KiB apart share a set of eight ways. */
CASE keeps_recent_line
    .irp way, 0, 1, 2, 3, 4, 5, 6, 7, 0, 8, 0, 1
    add 2048 + 4096 * \way(%rdi), %rax
    .endr
END keeps_recent_line

CASE thrashes_set
    mov $10, %ecx
1:  .irp way, 0, 1, 2, 3, 4, 5, 6, 7, 8
    mov %rax, 2048 + 4096 * \way(%rdi)
    .endr
    loop 1b
END thrashes_set

CASE modifies
    incq (%rdi)
    add %eax, 64(%rdi)
END modifies

CASE returns_and_pops
    ret $0
END returns_and_pops

CASE locks
    lock incq (%rdi)
    xchg %rax, 64(%rdi)
    lock xadd %rax, 128(%rdi)
END locks

CASE compares_and_swaps
    lock cmpxchg %rcx, (%rdi)
    lock cmpxchg16b 64(%rdi)
END compares_and_swaps

CASE uses_stack
    mov %rsp, %rdx
    lea 4096(%rdi), %rsp
    .rept 9
    push %rbx
    .endr
    pushq (%rdi)
    popq 64(%rdi)
    .rept 9
    pop %rbx
    .endr
    mov %rdx, %rsp
END uses_stack

CASE leaves_frame
    push %rbp
    mov %rsp, %rbp
    sub $4096, %rsp
    leave
END leaves_frame

CASE fills
    TIMES 1000, rep stosb
    TIMES 0, rep stosb
END fills

CASE copies
    lea 8192(%rdi), %rsi
    TIMES 80, rep movsq
    movsb
END copies

CASE copies_down
    add $639, %rdi
    lea 8192(%rdi), %rsi
    std
    TIMES 640, rep movsb
    cld
END copies_down

CASE compares
    lea 8192(%rdi), %rsi
    movb $1, 99(%rdi)
    TIMES 1000, repe cmpsb
    TIMES 20, repe cmpsb
END compares

CASE tests_far_bit
    mov $8 * 640, %eax
    bt %rax, (%rdi)
    adc 640(%rdi), %rax
END tests_far_bit

#ifndef FOR_VALGRIND /* which cannot run xlat */
CASE translates
    xchg %rdi, %rbx
    mov $200, %eax
    xlat
    add 192(%rbx), %rax
    xchg %rdi, %rbx
END translates
#endif

CASE uses_thread_storage
    sub %fs:0, %rdi
    add %fs:(%rdi), %rax
    add %fs:0, %rdi
    add (%rdi), %rax
END uses_thread_storage

CASE only_hints
    prefetcht0 (%rdi)
    nopl 64(%rdi)
    lea 128(%rdi), %rax
    add (%rdi), %rax
END only_hints

CASE borrows_every_register
    .irp name, r8, r9, r10, r11, r12, r13, r14, r15
    xchg %\name, %rdi
    mov %rdi, (%\name)
    add $64, %\name
    xchg %\name, %rdi
    .endr
END borrows_every_register

/* Each address depends on the instruction before it, and is in a new line. */
CASE moves_its_addresses
    mov %rdi, %rax
    add (%rax), %rcx
    inc %ah
    add (%rax), %rcx
    lea 1024(%rdi), %rax
    add (%rax), %rcx
    add $1024, %rax     /* the short form, which names no register */
    add (%rax), %rcx
    lea 4088(%rdi), %rsi
    add (%rsi), %rcx
    lodsq
    add (%rsi), %rcx
    lea 8192(%rdi), %rdx
    push %rdx
    pop %rsi
    add (%rsi), %rcx
END moves_its_addresses

/* The third push starts a line. */
CASE pushes_across_lines
    mov %rsp, %rdx
    lea 4096 + 16(%rdi), %rsp
    push %rbx
    push %rbx
    push %rbx /* misses */
    push %rbx
    push %rbx
    mov %rdx, %rsp
END pushes_across_lines

CASE fetches_lines
    .rept 100
    movabs $1 << 40, %rax /* 10 bytes, so many straddle */
    .endr
END fetches_lines

CASE gathers
    vmovdqa indices(%rip), %ymm9
    vmovdqa indices + 32(%rip), %ymm2
    vpgatherdd %ymm2, 1024(%rdi, %ymm9, 4), %ymm0
    vmovdqa %ymm0, 1024(%rdi)
    vzeroupper
END gathers

CASE masks
    vmovdqa indices + 32(%rip), %ymm2
    vmaskmovps 36(%rdi), %ymm2, %ymm0 /* only the last lane, which is off, is in the next line */
    vpmaskmovd %ymm0, %ymm2, 176(%rdi)
    vzeroupper
END masks

    .section .data.rel.ro
    .quad 0
    .balign 64
indices:
    .long 0, 1, -16, 32, 33, 64, 80, 96
    .long -1, -1, -1, -1, -1, 0, -1, 0
