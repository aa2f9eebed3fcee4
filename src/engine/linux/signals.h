/* The program's signals.
 *
 * The kernel delivers them to the engine's handler, on a stack of the engine's. That handler holds
 * one signal, blocks the rest, and brings the thread to a point between two of the program's
 * instructions. There the engine builds the frame that the kernel would have built.
 *
 * The kernel's mask is the program's, but for SIGSEGV, which the engine needs for itself. */
#pragma once

#include "engine/arch/arch.h"
#include "engine/translate/position.h"

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

struct thread;

enum { SIGNAL_COUNT = 64 };

#define SIGNAL_BIT(number) ((uint64_t)1 << ((number)-1))
#define STACK_AUTO_DISARM ((int)(1U << 31))
#define HOLDING_MASK (~(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGTRAP)))

/* The kernel's struct sigaction. */
struct action {
    uint64_t handler, flags, restorer, mask;
};

enum { ACTION_RESTORER = 0x04000000, ACTION_EXPOSE_TAG_BITS = 0x800 };

struct actions {
    struct action of[SIGNAL_COUNT + 1];
};

struct signal_state {
    struct actions *actions;
    uint64_t mask;
    uint64_t wait_mask; /* in force, as in sigsuspend, when the held signal came */
    bool has_wait_mask;
    stack_t alternate_stack, engine_stack;

    bool is_stepping;
    struct code_cache_position stop;

    bool is_held, is_deferred;
    bool is_fault; /* the held signal cannot be ignored or blocked */
    siginfo_t held;
    siginfo_t deferred; /* came when it could not be held; it is sent again later */
    const siginfo_t *raising;
    struct machine_context held_context;
    struct arch_signals arch;
};

static inline uint64_t kernel_mask(uint64_t program_mask) {
    return program_mask & ~SIGNAL_BIT(SIGSEGV);
}

/* ---- signal_actions.c ---- */

/* Takes over the dispositions and the mask that the process inherited, and blocks all signals. */
void signals_start(struct thread *t);
/* `clone_flags` as for clone3. The child's signals stay blocked until signals_restore_mask(). */
void signals_inherit(struct thread *child, const struct thread *parent, uint64_t clone_flags);

/* For CLONE_CLEAR_SIGHAND. */
void signals_reset_handlers(struct thread *t);
/* But for those of `except` that the program lets through. False if the thread's attention is
 * wanted first. */
bool signals_block_all(struct thread *t, uint64_t except);
void signals_restore_mask(struct thread *t);
void signals_send_deferred(struct thread *t);
/* Gives the kernel the program's own view of the signals that the engine keeps, or takes it back.
 */
void signals_prepare_exec(struct thread *t, bool is_preparing);
/* For good: gives the kernel the program's handlers; and a thread's stack and mask. */
void signals_hand_over_actions(const struct thread *t);
void signals_hand_over_thread(struct thread *t);
void signals_set_action(struct thread *t, int number, struct action action);
/* Whether the held signal is that of a seccomp filter, in place of a system call. */
static inline bool signals_hold_trapped_call(const struct signal_state *s) {
    return s->is_held && s->held.si_signo == SIGSYS && s->held.si_code > 0;
}
bool signal_kills_by_default(int number);
/* What sigaltstack reports at this stack pointer. */
stack_t signals_alternate_stack(const struct thread *t, uint64_t sp);
long signals_set_alternate_stack(struct thread *t, stack_t stack);

long sys_rt_sigaction(struct thread *t);
long sys_rt_sigprocmask(struct thread *t);
long sys_sigaltstack(struct thread *t);

/* ---- signal_handler.c ---- */

void signals_handler(int number, siginfo_t *info, void *context);
/* Raises a fault at t->pc. False if another signal is held and must go first. */
bool signals_raise(struct thread *t, int number, int code, uint64_t address);
void signals_raise_access_fault(struct thread *t, uint64_t address);

/* ---- signal_delivery.c ---- */

/* Acts on ATTENTION_SIGNAL. */
void signals_deliver(struct thread *t);
long sys_rt_sigreturn(struct thread *t);
