/* What the assembly files share with C. threads.c checks the offsets. */
#pragma once

/* TPIDR_EL0 points this far under a view's block, since loads reach further up than down. */
#define VIEW_BIAS 1024

/* From there: the end of `struct cpu`. */
#define CPU_SELF (VIEW_BIAS - 8)
#define CPU_LINK (VIEW_BIAS - 16)
#define CPU_STACK (VIEW_BIAS - 24)
#define CPU_LACKS_WAY_BACK (VIEW_BIAS - 72)
#define CPU_GUEST_SP (VIEW_BIAS - 80)

/* In `struct thread`. */
#define THREAD_FLAGS 256
#define THREAD_TLS 272
#define THREAD_STACK_TOP 280
#define THREAD_SHARED 288

/* In a signal frame. */
#define SIGNAL_FRAME_SP 560

#define INTERRUPTED (-512)

#ifdef __ASSEMBLER__
/* clang-format off */
#define LABEL(name) .globl name; .hidden name; name:
#define FUNCTION(name) .text; .p2align 4; .type name, %function; LABEL(name)
#define END(name) .size name, . - name
/* clang-format on */
#endif
