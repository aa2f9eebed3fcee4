/* Keeping the shadow stack in step with control transfers that are no plain call or return:
 * longjmp, exceptions, coroutines, jumps between functions. A frame ends when the stack pointer
 * passes it, and the frames of a stack that the program has switched away from are set aside. */
#pragma once

#include "engine/count/calls.h"

enum transfer_kind { TRANSFER_JUMP, TRANSFER_RETURN };

/* The thread has just arrived at t->pc from the instruction at `site` (0 if unknown). */
void transfer_arrive(struct thread *t, enum transfer_kind kind, uint64_t site);
/* The thread has just called t->pc. `sp` is as for calls_enter(). */
void transfer_call(struct thread *t, const struct call *call, uint64_t sp, bool may_have_switched);
/* Makes the function at t->pc the root of an empty segment. */
void transfer_start_root(struct thread *t);
/* After sigreturn, with the registers restored. */
void transfer_leave_handler(struct thread *t);

/* Where a call pushes nothing, its callee starts and ends with the stack pointer that it returns
 * with, `call_sp`. So only its target can tell whether a jump with that one ends the call. */
static inline bool transfer_target_decides(uint64_t sp, uint64_t call_sp) {
    return !ARCH_CALL_PUSHES && sp == call_sp;
}

/* Whether the stack pointer is still inside the top frame. */
bool transfer_stack_is_unchanged(const struct thread *t);
/* Whether a jump to the middle of a function at `target` leads back out of a `.cold` part. */
bool transfer_is_jump_back(const struct thread *t, uint64_t target);
