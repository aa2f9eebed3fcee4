/* The ways into and out of the engine. engine/arch/arch.h says what each is for. Translated code
 * comes here with x18 pointing at the thread's view, and with nothing in x16. */
#include "engine/arch/arm64/assembly.h"
#include "engine/runtime/base/own_call.h"

#include <sys/syscall.h>

#define NOWHERE (-8) /* a store there raises SIGSEGV */

/* Stores or loads pairs of registers, each at eight times its number. */
.macro PAIRS operation, base, first, second, others:vararg
    \operation x\first, x\second, [\base, 8 * \first]
    .ifnb \others
    PAIRS \operation, \base, \others
    .endif
.endm
.macro X0_TO_X15 operation, base
    PAIRS \operation, \base, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
.endm
.macro X18_TO_X29 operation, base
    PAIRS \operation, \base, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29
.endm
.macro SYSCALL_ARGUMENTS
    mov x8, x0
    ldp x4, x5, [x1, 32]
    ldp x2, x3, [x1, 16]
    ldp x0, x1, [x1]
.endm
.macro OWN_SIGRETURN_ARGUMENTS
    movz x5, OWN_CALL_HALF & 0xffff, lsl 32
    movk x5, OWN_CALL_HALF >> 16, lsl 48
    mov x8, SYS_rt_sigreturn
.endm

FUNCTION(_start)
    mov x0, sp
    adrp x1, start_stack_top        /* the kernel's stack is the program's */
    add sp, x1, :lo12:start_stack_top
    bl engine_start
END(_start)

    .bss
    .balign 16
    .skip 65536
start_stack_top:

FUNCTION(switch_enter)
    ldr x16, [x18, CPU_SELF]
    X0_TO_X15 stp, x16
    str x17, [x16, 8 * 17]
    X18_TO_X29 stp, x16
    mov x0, sp
    stp x30, x0, [x16, 8 * 30]
    mrs x0, nzcv
    mov x1, 1                       /* is_through_stub */
    stp x0, x1, [x16, THREAD_FLAGS]
    ldr x0, [x16, THREAD_STACK_TOP]
    mov sp, x0
    mov x0, x16
    bl dispatch_exit
    b switch_resume
END(switch_enter)

FUNCTION(switch_run)
    ldr x2, [x0, THREAD_STACK_TOP]
    mov sp, x2
    blr x1
    /* Up to switch_attend, a signal's handler can finish the job from the saved state. It also does
     * so where the program has x16, since only the kernel can load all registers and jump. */
LABEL(switch_resume)
    mrs x1, tpidr_el0
    ldr x16, [x1, CPU_SELF]
    ldr x0, [x16, THREAD_SHARED]
    ldr w0, [x0]
    ldr x2, [x1, CPU_LACKS_WAY_BACK]
    orr x0, x0, x2
    mov x2, NOWHERE
    cbnz x0, switch_attend
    clrex                           /* no store of the program's may pair with a load of ours */
    isb                             /* the code may be new */
    ldr x0, [x1, CPU_LINK]
    str x0, [x16, 8 * 16]
    ldr x0, [x16, THREAD_FLAGS]
    msr nzcv, x0
    ldp x30, x0, [x16, 8 * 30]
    mov sp, x0
    X0_TO_X15 ldp, x16
    X18_TO_X29 ldp, x16
    PAIRS ldp, x16, 16, 17
    br x16
LABEL(switch_attend)
    str xzr, [x2]
END(switch_run)

/* A helper's second argument is `struct pushed_registers`. */
.macro HELPER name, body
FUNCTION(\name)
    mov x16, sp
    str x16, [x18, CPU_GUEST_SP]
    ldr x16, [x18, CPU_STACK]
    sub sp, x16, 8 * 20
    X0_TO_X15 stp, sp
    mrs x16, nzcv
    PAIRS stp, sp, 16, 17
    str x30, [sp, 8 * 18]
    ldr x0, [x18, CPU_SELF]
    mov x1, sp
    bl \body
    b leave_helper
END(\name)
.endm

    HELPER switch_follow_link, contexts_link
    HELPER switch_simulate, simulate_site
    HELPER switch_follow_allocator, follow_allocator

FUNCTION(leave_helper)
    clrex
    mrs x18, tpidr_el0
    ldr x0, [x18, CPU_SELF]
    ldr x0, [x0, THREAD_SHARED]
    mov x1, NOWHERE
LABEL(switch_helper_window)
    ldr w0, [x0]
    cbnz w0, switch_helper_attend
1:  X0_TO_X15 ldp, sp
    PAIRS ldp, sp, 16, 17
    msr nzcv, x16
    ldr x30, [sp, 8 * 18]
    ldr x16, [x18, CPU_GUEST_SP]
    mov sp, x16
    ldr x16, [x18, CPU_LINK]
    br x16
LABEL(switch_helper_attend)
    str xzr, [x1]
LABEL(switch_helper_leave)
    b 1b
END(leave_helper)

/* Until the system call has run, a signal's handler moves the pc to switch_syscall_interrupted. The
 * kernel itself moves it back to the svc when it wants a restart. */
FUNCTION(switch_bare_syscall)
    mov x9, x2
    SYSCALL_ARGUMENTS
LABEL(switch_syscall_window)
    ldr w9, [x9]
    cbnz w9, switch_syscall_interrupted
LABEL(switch_syscall_instruction)
    svc 0
LABEL(switch_syscall_done)
    ret
LABEL(switch_syscall_interrupted)
    mov x0, INTERRUPTED
    ret
END(switch_bare_syscall)

/* The kernel takes every register from the frame, so those that C expects back go on our stack,
 * and the frame leads to where they are loaded. */
FUNCTION(switch_sigreturn)
    sub sp, sp, 8 * 32
    X18_TO_X29 stp, sp
    str x30, [sp, 8 * 30]
    mov x9, sp
    adr x10, 1f
    add x11, x0, SIGNAL_FRAME_SP
    stp x9, x10, [x11]
    mov sp, x0
    OWN_SIGRETURN_ARGUMENTS
LABEL(switch_sigreturn_window)
    ldr w1, [x1]
    cbnz w1, switch_sigreturn_interrupted
LABEL(switch_sigreturn_instruction)
    svc 0
LABEL(switch_sigreturn_interrupted)
    mov sp, x9
    mov x0, 0
    b 2f
1:  mov x0, 1
2:  X18_TO_X29 ldp, sp
    ldr x30, [sp, 8 * 30]
    add sp, sp, 8 * 32
    ret
END(switch_sigreturn)

FUNCTION(switch_take_frame)
    mov sp, x0
LABEL(switch_handler_restorer)
    OWN_SIGRETURN_ARGUMENTS
    svc 0
END(switch_take_frame)

FUNCTION(switch_raise)
    mov x0, NOWHERE
LABEL(switch_raise_fault)
    str xzr, [x0]
    ret
END(switch_raise)

FUNCTION(switch_show_vectors)
    mov x0, NOWHERE
LABEL(switch_show_vectors_fault)
    str xzr, [x0]
    ret
END(switch_show_vectors)

FUNCTION(switch_clone)
    mov x9, x2
    mov x10, x3
    mrs x11, tpidr_el0
    SYSCALL_ARGUMENTS
    svc 0
LABEL(switch_clone_done)
    cbz x0, 1f
    ret
1:  mrs x12, tpidr_el0
    cmp x11, x12
    b.eq 2f
    str x12, [x9, THREAD_TLS]       /* from CLONE_SETTLS */
2:  mov x0, x9
    mov x1, x10
    b switch_run
END(switch_clone)

FUNCTION(switch_exit_thread)
    mov x8, x2
    mov w3, 1
    stlr w3, [x1]                   /* from here on the stack may be unmapped */
    svc 0
END(switch_exit_thread)
