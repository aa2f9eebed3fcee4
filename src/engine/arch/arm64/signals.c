/* The kernel's signal contexts, as the engine's handler gets them. */
#include "engine/arch/arm64/signal_frame.h"
#include "engine/arch/arm64/step.h"
#include "engine/runtime/thread.h"

extern const uint8_t switch_sigreturn_window[], switch_sigreturn_instruction[],
    switch_sigreturn_interrupted[], switch_clone_done[];

void arch_enter_signal_handler(struct machine_context *context) {
    step_return(arch_current_thread(), context);
}

uint64_t *arch_context_pc(struct machine_context *context) {
    return &context->pc;
}

uint64_t *arch_context_result(struct machine_context *context) {
    return &context->gpr[X0];
}

uint64_t *arch_context_frame(struct machine_context *context) {
    return &context->gpr[FRAME_GPR];
}

void arch_context_to_thread(struct thread *t, const struct machine_context *context) {
    memcpy(t->registers.gpr, context->gpr, sizeof context->gpr);
    t->registers.flags = context->pstate & PSTATE_FLAGS;
    t->registers.is_through_stub = false;
}

void arch_context_from_thread(struct machine_context *context, const struct thread *t) {
    memcpy(context->gpr, t->registers.gpr, sizeof context->gpr);
    context->pstate = (context->pstate & PSTATE_SETTINGS) | t->registers.flags;
    context->pc = t->pc;
}

void arch_context_run(struct machine_context *context, struct thread *t,
                      void (*body)(struct thread *t)) {
    context->pc = (uint64_t)switch_run;
    context->gpr[X0] = (uint64_t)t;
    context->gpr[X1] = (uint64_t)body;
}

void arch_context_skip_fault(struct machine_context *context) {
    context->pc += 4;
}

bool arch_call_has_faulted(struct machine_context *context) {
    if (context->pc != (uint64_t)switch_show_vectors_fault)
        return false;
    arch_hold_vector_state(arch_current_thread(), context);
    arch_context_skip_fault(context);
    return true;
}

void arch_interrupt_call(struct machine_context *context) {
    if (context->pc >= (uint64_t)switch_sigreturn_window &&
        context->pc <= (uint64_t)switch_sigreturn_instruction)
        context->pc = (uint64_t)switch_sigreturn_interrupted;
    /* A trapped clone leaves its flags in x0. Were they 0, the thread would take itself for the
     * child. */
    if (context->pc == (uint64_t)switch_clone_done &&
        signals_hold_trapped_call(&arch_current_thread()->signals))
        context->gpr[X0] = (uint64_t)-ENOSYS;
}
