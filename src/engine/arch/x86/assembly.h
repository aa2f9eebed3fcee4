/* What the assembly files share with C. threads.c checks the offsets. */
#pragma once

/* From gs: the end of `struct cpu`. */
#define CPU_SELF (-8)
#define CPU_LINK (-16)
#define CPU_STACK (-24)
#define CPU_SAVED_RAX (-72)
#define CPU_GUEST_SP (-80)

/* In `struct thread`. */
#define THREAD_GPR(n) (8 * (n))
#define THREAD_FLAGS 128
#define THREAD_STACK_TOP 136
#define THREAD_SHARED 144
#define THREAD_PC 152

#define INTERRUPTED (-512)
#define LEGACY_FAULTED (-514) /* the kernel has no 32-bit system calls */

#ifdef __ASSEMBLER__
/* clang-format off */
#define LABEL(name) .globl name; .hidden name; name:
#define FUNCTION(name) .text; .p2align 4; .type name, @function; LABEL(name)
#define END(name) .size name, . - name
/* clang-format on */
#endif
