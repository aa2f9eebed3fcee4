/* The ways into and out of the engine. engine/arch/arch.h says what each is for. */
#include "engine/arch/x86/assembly.h"
#include "engine/runtime/base/own_call.h"

#include <sys/syscall.h>

.macro EACH_GPR_BUT_RAX operation
    .set number, 1
    .irp name, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
    \operation \name
    .set number, number + 1
    .endr
.endm
.macro SAVE name
    mov %\name, THREAD_GPR(number)(%rax)
.endm
.macro RESTORE name
    mov THREAD_GPR(number)(%rax), %\name
.endm
.macro SYSCALL_ARGUMENTS array
    mov 0(\array), %rdi
    mov 16(\array), %rdx
    mov 24(\array), %r10
    mov 32(\array), %r8
    mov 40(\array), %r9
    mov 8(\array), %rsi
.endm

FUNCTION(_start)
    mov %rsp, %rdi
    lea start_stack_top(%rip), %rsp /* the kernel's stack is the program's */
    call engine_start
END(_start)

    .bss
    .balign 16
    .skip 65536
start_stack_top:

FUNCTION(switch_enter)
    mov %rax, %gs:CPU_SAVED_RAX
    mov %gs:CPU_SELF, %rax
    EACH_GPR_BUT_RAX SAVE
    mov %gs:CPU_SAVED_RAX, %rcx
    mov %rcx, THREAD_GPR(0)(%rax)
    mov THREAD_STACK_TOP(%rax), %rsp
    mov %rax, %rdi
    pushf
    pop %rcx
    mov %rcx, THREAD_FLAGS(%rax)
    test $0x40400, %ecx             /* C needs DF clear, and AC too */
    jz 1f
    push $2
    popf
1:  call dispatch_exit
    jmp switch_resume
END(switch_enter)

FUNCTION(switch_run)
    mov THREAD_STACK_TOP(%rdi), %rsp
    call *%rsi
    /* Up to switch_attend, a signal's handler can finish the job from the saved state. */
LABEL(switch_resume)
    mov %gs:CPU_SELF, %rax
    mov THREAD_SHARED(%rax), %rcx
    cmpl $0, (%rcx)
    jne switch_attend
    mov THREAD_FLAGS(%rax), %rcx
    test $0x240400, %ecx            /* popf is slow, and only DF, AC and ID need it */
    jnz 2f
    bt $11, %ecx
    setc %dl
    mov %rax, %rsi
    mov %cl, %ah
    add $0x7f, %dl
    sahf
    mov %rsi, %rax
1:  EACH_GPR_BUT_RAX RESTORE
    mov THREAD_GPR(0)(%rax), %rax
    jmp *%gs:CPU_LINK
2:  push %rcx
    popf
    jmp 1b
LABEL(switch_attend)
    hlt
END(switch_run)

FUNCTION(switch_plainly)
    pushf
    mov %rsi, %rax
    mov (%rsp), %rsi
    test $0x40400, %esi
    jnz 1f
    pop %rsi
    jmp *%rax
1:  push $2
    popf
    call *%rax
    popf
    ret
END(switch_plainly)

.macro HELPER body
    mov %rsp, %gs:CPU_GUEST_SP
    mov %gs:CPU_STACK, %rsp
    .irp name, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    push %\name
    .endr
    mov %gs:CPU_SELF, %rdi
    mov %rsp, %rsi
    push THREAD_SHARED(%rdi)
    call \body
.endm

FUNCTION(switch_follow_link)
    HELPER contexts_link
    jmp 2f
END(switch_follow_link)

FUNCTION(switch_follow_allocator)
    HELPER follow_allocator
    jmp 2f
END(switch_follow_allocator)

FUNCTION(switch_simulate)
    HELPER simulate_site
2:  pop %rax
LABEL(switch_helper_window)
    cmpl $0, (%rax)
    jne switch_helper_attend
1:  .irp name, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
    pop %\name
    .endr
    mov %gs:CPU_GUEST_SP, %rsp
    jmp *%gs:CPU_LINK
LABEL(switch_helper_attend)
    hlt
LABEL(switch_helper_leave)
    jmp 1b
END(switch_simulate)

/* Until the system call has run, a signal's handler moves rip to switch_syscall_interrupted. The
 * kernel itself moves it back to the syscall instruction when it wants a restart. */
FUNCTION(switch_syscall)
    mov %rdi, %rax
    mov %rdx, %rcx
    SYSCALL_ARGUMENTS %rsi
LABEL(switch_syscall_window)
    cmpl $0, (%rcx)
    jne switch_syscall_interrupted
LABEL(switch_syscall_instruction)
    syscall
LABEL(switch_syscall_done)
    ret
LABEL(switch_syscall_interrupted)
    mov $INTERRUPTED, %rax
    ret
END(switch_syscall)

/* The same for int 0x80, with the program's registers. */
FUNCTION(switch_legacy_syscall)
    push %rbx
    push %rbp
    mov %rsi, %r8
    mov %rdi, %rax
    .set number, 1
    .irp name, rcx, rdx, rbx, rsp, rbp, rsi, rdi
    .ifnc \name, rsp
    RESTORE \name
    .endif
    .set number, number + 1
    .endr
    mov THREAD_GPR(0)(%rax), %rax
LABEL(switch_legacy_window)
    cmpl $0, (%r8)
    jne switch_legacy_interrupted
LABEL(switch_legacy_instruction)
    int $0x80
1:  pop %rbp
    pop %rbx
    ret
LABEL(switch_legacy_interrupted)
    mov $INTERRUPTED, %rax
    jmp 1b
LABEL(switch_legacy_faulted)
    mov $LEGACY_FAULTED, %rax
    jmp 1b
END(switch_legacy_syscall)

/* iret takes the stack pointer, the flags and the address at once. */
FUNCTION(switch_leave)
    mov %ss, %eax
    push %rax
    push THREAD_GPR(4)(%rdi)
    push THREAD_FLAGS(%rdi)
    mov %cs, %eax
    push %rax
    push THREAD_PC(%rdi)
    mov %rdi, %rax
    mov %rsp, %rsi
    xchg %rsi, THREAD_GPR(4)(%rax)  /* so that the stack stays */
    EACH_GPR_BUT_RAX RESTORE
    mov THREAD_GPR(0)(%rax), %rax
    iretq
END(switch_leave)

/* The kernel takes every register from the context, so those that C expects back go on our stack,
 * and the context leads to where they are popped. */
FUNCTION(switch_sigreturn)
    .irp name, rbx, rbp, r12, r13, r14, r15
    push %\name
    .endr
    mov %rsp, %rbx
    mov %rsp, 160(%rdi)
    lea 1f(%rip), %rax
    mov %rax, 168(%rdi)
    mov %rdi, %rsp
    movabs $OWN_CALL_HALF << 32, %r9
    mov $SYS_rt_sigreturn, %eax
LABEL(switch_sigreturn_window)
    cmpl $0, (%rsi)
    jne switch_sigreturn_interrupted
LABEL(switch_sigreturn_instruction)
    syscall
LABEL(switch_sigreturn_interrupted)
    mov %rbx, %rsp
    xor %eax, %eax
    jmp 2f
1:  mov $1, %eax
2:  .irp name, r15, r14, r13, r12, rbp, rbx
    pop %\name
    .endr
    ret
END(switch_sigreturn)

FUNCTION(switch_handler_restorer)
    movabs $OWN_CALL_HALF << 32, %r9
    mov $SYS_rt_sigreturn, %eax
    syscall
END(switch_handler_restorer)

FUNCTION(switch_clear_flags)
    push $2
    popf
    ret
END(switch_clear_flags)

FUNCTION(switch_raise)
LABEL(switch_raise_fault)
    hlt
    ret
END(switch_raise)

FUNCTION(switch_clone)
    push %rbx
    push %rbp
    mov %rdx, %rbx
    mov %rcx, %rbp
    mov %rdi, %rax
    SYSCALL_ARGUMENTS %rsi
    syscall
    test %rax, %rax
    jnz 1f
    mov %rbx, %rdi
    mov %rbp, %rsi
    jmp switch_run
1:  pop %rbp
    pop %rbx
    ret
END(switch_clone)

FUNCTION(switch_exit_thread)
    mov %rdx, %rax
    movl $1, (%rsi)                 /* from here on the stack may be unmapped */
    syscall
END(switch_exit_thread)
