// hazard: the program sets TPIDR_EL0 to what it likes, and finds it there after branches, system calls and signals
// build: gcc -O2 -g -pthread {src} -o {exe}
// calls: with_pointer leaf 600
// self: with_pointer 9600
// calls: on_trap spin 600
#include "../hazard.h"

// Returns the pointer as it was at the end, and puts the thread's own back.
uint64_t with_pointer(uint64_t pointer);
void on_trap(int number, siginfo_t *info, void *context); // adds 1 to it
__asm__(R"(
FN with_pointer
    stp x18, x30, [sp, -16]!
    mrs x5, tpidr_el0
    mov x18, x0
    msr tpidr_el0, x18
    adr x1, leaf
    blr x1
    mov x8, 124                 // sched_yield
    svc 0
    b trap
.Lresume:
    mrs x18, tpidr_el0
    mrs x30, tpidrro_el0
    add x0, x18, x30
    mrs xzr, tpidr_el0
    msr tpidr_el0, x5
    ldp x18, x30, [sp], 16
    ret
END with_pointer

FN trap
    brk 0
    b .Lresume
END trap

FN on_trap
    mrs x3, tpidr_el0
    add x3, x3, 1
    msr tpidr_el0, x3
    ldr x3, [x2, 440]           // the program counter in the context
    add x3, x3, 4
    str x3, [x2, 440]
    mov x0, 1
    b spin
END on_trap
)");

static __thread volatile long mine;

static void *worker(void *index) {
    mine = (long)index;
    for (uint64_t i = 0; i < 200; i++) {
        uint64_t pointer = i * 0x9e3779b97f4a7c15 * (mine + 1);
        CHECK(with_pointer(pointer) == pointer + 1 && mine == (long)index);
    }
    return NULL;
}

int main(void) {
    on_signal(SIGTRAP, on_trap, 0);
    run_threads(2, worker);
    worker((void *)2);
}
