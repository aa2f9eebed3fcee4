/* The few C library functions that the engine and its compiler call. */
#include "engine/arch/x86/assembly.h"

FUNCTION(raw_syscall)
    mov %rdi, %rax
    mov %rsi, %rdi
    mov %rdx, %rsi
    mov %rcx, %rdx
    mov %r8, %r10
    mov %r9, %r8
    mov 8(%rsp), %r9
    syscall
    ret
END(raw_syscall)

FUNCTION(memmove)
    mov %rdi, %rax
    sub %rsi, %rax
    cmp %rdx, %rax
    jae memcpy
1:  movzbl -1(%rsi,%rdx), %eax
    mov %al, -1(%rdi,%rdx)
    dec %rdx
    jnz 1b
    mov %rdi, %rax
    ret
END(memmove)

FUNCTION(memcpy)
    mov %rdi, %rax
    mov %rdx, %rcx
    rep movsb
    ret
END(memcpy)

FUNCTION(memset)
    mov %rdi, %r8
    mov %esi, %eax
    mov %rdx, %rcx
    rep stosb
    mov %r8, %rax
    ret
END(memset)

FUNCTION(strcmp)
    mov $-1, %rdx
    mov $-1, %r8d
    jmp 1f
LABEL(memcmp)
LABEL(bcmp)
    xor %r8d, %r8d              /* a NUL does not end it */
1:  xor %eax, %eax
2:  sub $1, %rdx
    jc 3f
    movzbl (%rdi), %eax
    movzbl (%rsi), %ecx
    inc %rdi
    inc %rsi
    sub %ecx, %eax
    jnz 3f
    cmp $1, %ecx
    sbb %ecx, %ecx
    test %ecx, %r8d
    jz 2b
3:  ret
END(strcmp)

FUNCTION(strlen)
    mov $-1, %rax
1:  inc %rax
    cmpb $0, (%rdi,%rax)
    jne 1b
    ret
END(strlen)

/* A fault at guest_copy_access continues at guest_copy_failed. */
FUNCTION(guest_copy)
    mov %rdx, %rcx
LABEL(guest_copy_access)
    rep movsb
    mov $1, %eax
    ret
LABEL(guest_copy_failed)
    xor %eax, %eax
    ret
END(guest_copy)
