/* The kernel's signal contexts and frames, and single steps by the trap flag. */
#include "engine/runtime/thread.h"

#include <sys/ucontext.h>

enum { RED_ZONE = 128, FLAG_RESUME = 0x10000, SETTABLE_FLAGS = 0x50cd5 };
enum { LEGACY_VECTOR_STATE = 512, SOFTWARE_BYTES = 464 };
#define USER_SEGMENTS (0x33 | (uint64_t)0x2b << 48)

/* switch.S. Has the kernel take the signal mask and the vector state from a context, in one step.
 * False if `*attention` came first. */
bool switch_sigreturn(struct machine_context *context, _Atomic uint32_t *attention);
extern const uint8_t switch_sigreturn_window[], switch_sigreturn_instruction[],
    switch_sigreturn_interrupted[];
extern const uint8_t switch_legacy_window[], switch_legacy_instruction[],
    switch_legacy_interrupted[], switch_legacy_faulted[];
void switch_clear_flags(void);

struct signal_frame {
    uint64_t restorer;
    struct machine_context context;
    siginfo_t info;
};

static const uint8_t context_index[16] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                          REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                          REG_R12, REG_R13, REG_R14, REG_R15};

void arch_enter_signal_handler(struct machine_context *context) {
    if (context->registers[REG_EFL] & FLAG_ALIGNMENT) /* the kernel leaves it on */
        switch_clear_flags();
}

uint64_t *arch_context_pc(struct machine_context *context) {
    return &context->registers[REG_RIP];
}

uint64_t *arch_context_result(struct machine_context *context) {
    return &context->registers[REG_RAX];
}

uint64_t *arch_context_frame(struct machine_context *context) {
    return &context->registers[context_index[FRAME_GPR]];
}

void arch_context_to_thread(struct thread *t, const struct machine_context *context) {
    struct registers *r = &t->registers;
    for (int reg = 0; reg < 16; reg++)
        r->gpr[reg] = context->registers[context_index[reg]];
    r->flags =
        (r->flags & ~(uint64_t)SETTABLE_FLAGS) | (context->registers[REG_EFL] & SETTABLE_FLAGS);
}

void arch_context_from_thread(struct machine_context *context, const struct thread *t) {
    for (int reg = 0; reg < 16; reg++)
        context->registers[context_index[reg]] = t->registers.gpr[reg];
    context->registers[REG_EFL] = t->registers.flags;
    context->registers[REG_RIP] = t->pc;
}

void arch_context_run(struct machine_context *context, struct thread *t,
                      void (*body)(struct thread *t)) {
    context->registers[REG_RIP] = (uint64_t)switch_run;
    context->registers[REG_RDI] = (uint64_t)t;
    context->registers[REG_RSI] = (uint64_t)body;
    context->registers[REG_EFL] &= ~(uint64_t)(FLAG_DIRECTION | FLAG_ALIGNMENT);
}

void arch_context_skip_fault(struct machine_context *context) {
    context->registers[REG_RIP]++; /* hlt */
}

void arch_step(struct thread *t, struct machine_context *context) {
    (void)t;
    context->registers[REG_EFL] |= FLAG_TRAP;
}

void arch_stop_stepping(struct thread *t, struct machine_context *context) {
    (void)t;
    context->registers[REG_EFL] &= ~(uint64_t)FLAG_TRAP;
}

bool arch_call_has_faulted(struct machine_context *context) {
    if (context->registers[REG_RIP] != (uint64_t)switch_legacy_instruction)
        return false;
    context->registers[REG_RIP] = (uint64_t)switch_legacy_faulted;
    return true;
}

void arch_interrupt_call(struct machine_context *context) {
    uint64_t *rip = &context->registers[REG_RIP];
    if (*rip >= (uint64_t)switch_legacy_window && *rip <= (uint64_t)switch_legacy_instruction)
        *rip = (uint64_t)switch_legacy_interrupted;
    if (*rip >= (uint64_t)switch_sigreturn_window &&
        *rip <= (uint64_t)switch_sigreturn_instruction &&
        *(const uint32_t *)context->registers[REG_RSI])
        *rip = (uint64_t)switch_sigreturn_interrupted;
}

void arch_hold_vector_state(struct thread *t, const struct machine_context *context) {
    struct arch_signals *s = &t->signals.arch;
    const uint32_t *software = (const uint32_t *)(context->vector_state + SOFTWARE_BYTES);
    s->vector_state_size = software[0] == FP_XSTATE_MAGIC1 ? software[1] : LEGACY_VECTOR_STATE;
    if (s->vector_state_size > sizeof s->vector_state)
        engine_fail("This CPU has more vector state than the profiler can pass to a handler.");
    memcpy(s->vector_state, context->vector_state, s->vector_state_size);
}

void arch_describe_fault(struct thread *t, int number, int code, uint64_t address) {
    enum { BREAKPOINT = 3, INVALID_OPCODE = 6, PAGE_FAULT = 14, USER_FETCH = 0x14 };
    uint64_t *registers = t->signals.held_context.registers;
    registers[REG_TRAPNO] = number == SIGSEGV  ? PAGE_FAULT
                            : number == SIGILL ? INVALID_OPCODE
                                               : BREAKPOINT;
    registers[REG_ERR] = number == SIGSEGV ? USER_FETCH | (code == SEGV_ACCERR) : 0;
    registers[REG_CR2] = number == SIGSEGV ? address : 0;
}

uint64_t arch_signal_stack_top(uint64_t sp) {
    return sp - RED_ZONE;
}

uint64_t arch_write_signal_frame(struct thread *t, const struct action *action, uint64_t low,
                                 uint64_t top) {
    const struct signal_state *s = &t->signals;
    uint64_t vector_state = align_down(top - s->arch.vector_state_size, 64);
    uint64_t address = align_down(vector_state - sizeof(struct signal_frame), 16) - 8;
    if (address <= low)
        return 0;
    struct signal_frame frame = {action->restorer, s->held_context, s->held};
    arch_context_from_thread(&frame.context, t);
    frame.context.stack = s->alternate_stack;
    frame.context.vector_state = (uint8_t *)vector_state;
    frame.context.registers[REG_OLDMASK] = frame.context.mask = s->mask;
    bool is_written = guest_write(vector_state, s->arch.vector_state, s->arch.vector_state_size) &&
                      guest_write(address, &frame, sizeof frame);
    return is_written ? address : 0;
}

void arch_enter_handler(struct thread *t, const struct action *action, uint64_t frame) {
    (void)action;
    struct registers *r = &t->registers;
    r->gpr[RSP] = frame;
    r->gpr[RDI] = (uint64_t)t->signals.held.si_signo;
    r->gpr[RSI] = frame + offsetof(struct signal_frame, info);
    r->gpr[RDX] = frame + offsetof(struct signal_frame, context);
    r->gpr[RAX] = 0;
    r->flags &= ~(uint64_t)(FLAG_DIRECTION | FLAG_RESUME);
}

/* Without a vector state the kernel resets it, as it does for a handler. */
static struct machine_context engine_context(const struct thread *t, uint64_t mask,
                                             uint8_t *vector_state) {
    struct machine_context context = {
        .stack = t->signals.engine_stack, .vector_state = vector_state, .mask = mask};
    context.registers[REG_EFL] = PLAIN_FLAGS;
    context.registers[REG_CSGSFS] = USER_SEGMENTS;
    return context;
}

void arch_release_signal(struct thread *t, uint64_t mask, bool keeps_vector_state) {
    static _Atomic uint32_t never;
    struct machine_context context =
        engine_context(t, mask, keeps_vector_state ? t->signals.arch.vector_state : NULL);
    switch_sigreturn(&context, &never);
}

bool arch_read_signal_frame(const struct thread *t, struct machine_context *saved) {
    return guest_read(saved, thread_sp(t), sizeof *saved);
}

bool arch_leave_handler(struct thread *t, const struct machine_context *saved, uint64_t mask) {
    struct machine_context context = engine_context(t, mask, saved->vector_state);
    return switch_sigreturn(&context, &t->shared->attention);
}

void arch_die(struct thread *t, uint64_t mask) {
    struct machine_context context = engine_context(t, mask, t->signals.arch.vector_state);
    arch_context_from_thread(&context, t);
    __asm__ volatile("mov %0, %%rsp; jmp switch_handler_restorer" ::"r"(&context) : "memory");
    __builtin_unreachable();
}
