/* The assembly of switch.S. */
#pragma once

#include "engine/arch/x86/assembly.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct thread;

/* Translated code jumps here. It saves the registers, calls dispatch_exit(), and resumes. */
void switch_enter(void);
/* Calls `body` on the thread's engine stack, and then resumes: restores the saved registers and
 * jumps to cpu->link. If the thread's attention is wanted by then, it faults at switch_attend. */
_Noreturn void switch_run(struct thread *t, void (*body)(struct thread *t));
extern const uint8_t switch_resume[], switch_attend[], switch_resume_end[];

/* The registers that C may change, as switch_simulate() keeps them. */
struct changeable {
    uint64_t r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax;
};

/* Calls simulate_site() and goes on at cpu->link, keeping all but the arithmetic flags. From the
 * window on it can be stepped, like translated code; a signal that came earlier makes it fault. */
void switch_simulate(void);
extern const uint8_t switch_simulate_window[], switch_simulate_attend[], switch_simulate_leave[];

/* pushf is slow, so simulate_site() runs with the program's direction and alignment flags. This
 * calls `body` without them, and tells it the flags as they were. */
void switch_plainly(struct thread *t, void (*body)(struct thread *t, uint64_t flags));

/* Makes a system call unless `*attention` is or becomes set first, or the kernel wants a restart:
 * then it returns SYSCALL_INTERRUPTED. */
long switch_syscall(long number, const uint64_t arguments[6], _Atomic uint32_t *attention);
extern const uint8_t switch_syscall_window[], switch_syscall_instruction[], switch_syscall_done[],
    switch_syscall_interrupted[];

/* Has the kernel take the signal mask and the vector state from a ucontext, in one step. False if
 * `*attention` came first. */
bool switch_sigreturn(void *context, _Atomic uint32_t *attention);
extern const uint8_t switch_sigreturn_window[], switch_sigreturn_instruction[],
    switch_sigreturn_interrupted[];
void switch_handler_restorer(void);
void switch_clear_flags(void);
/* Faults at its first byte, so that the kernel writes a signal frame. */
void switch_raise(void);

/* A system call that makes a thread or a process. The child goes on with switch_run(child, body).
 */
long switch_clone(long number, const uint64_t arguments[6], struct thread *child,
                  void (*body)(struct thread *t));
/* Sets `*is_gone`, and makes the system call (exit or exit_group) without using the stack. */
_Noreturn void switch_exit_thread(long status, _Atomic uint32_t *is_gone, long number);

extern const uint8_t guest_copy_access[], guest_copy_failed[];
