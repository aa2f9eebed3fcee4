/* The registers of the program's system calls, and the engine's own calls. */
#include "engine/linux/syscalls.h"

#include "engine/arch/arm64/mix.h"
#include "engine/arch/arm64/vectors.h"

/* switch.S: switch_syscall(), but for the vector registers. */
long switch_bare_syscall(long number, const uint64_t arguments[6], _Atomic uint32_t *attention);

uint32_t arch_syscall_number(const struct registers *registers) {
    return (uint32_t)registers->gpr[X8];
}

uint64_t arch_syscall_argument(const struct registers *registers, int index) {
    return registers->gpr[X0 + index];
}

void arch_set_syscall_result(struct thread *t, long result) {
    t->registers.gpr[X0] = (uint64_t)result;
}

syscall_handler *arch_syscall_handler(uint32_t number) {
    (void)number;
    return NULL;
}

void arch_syscall(struct thread *t, uint64_t pc) {
    if (engine.config.events & EVENTS_MIX)
        mix_warn(&t->registers);
    syscalls_handle(t, pc, syscalls_carry_out);
}

bool arch_serve_kernel_entry(struct thread *t) {
    (void)t;
    return false;
}

long switch_syscall(long number, const uint64_t arguments[6], _Atomic uint32_t *attention) {
    if (arguments[5] != OWN_CALL_MARK)
        return switch_bare_syscall(number, arguments, attention);
    struct scalable_state kept;
    scalable_save(&kept);
    long result = switch_bare_syscall(number, arguments, attention);
    scalable_restore(&kept);
    return result;
}

long raw_syscall(long number, long a, long b, long c, long d, long e, long f) {
    struct scalable_state kept;
    scalable_save(&kept);
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b,
                     x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e,
                     x5 __asm__("x5") = f;
    /* The kernel changes x8 when it goes on with a sleep that a stop has interrupted. */
    __asm__ volatile("svc 0"
                     : "+r"(x0), "+r"(x8)
                     : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    long result = x0;
    scalable_restore(&kept);
    return result;
}
