/* The processor that arcprof itself runs on, as the sampler and the launcher need to know it. Each
 * processor has one file that defines all of this, and unknown.c stands in for the others.
 *
 * Registers go by their DWARF numbers. These files use nothing but the C library, since the timer
 * method loads one of them into the sampled program. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/procfs.h>
#include <sys/types.h>

enum { CPU_MAX_REGISTERS = 33, CPU_NAME_SIZE = 64 };

struct cpu_description {
    const char *name;        /* "x86-64" */
    uint16_t elf_machine;    /* EM_...; EM_NONE where arcprof can neither sample nor count */
    uint16_t elf_machine_32; /* of its 32-bit programs */

    uint8_t register_count, sp, fp, pc;
    /* Where a call leaves the return address; `pc` if it pushes it on the stack. */
    uint8_t link;
    uint8_t red_zone;    /* the bytes below the stack pointer that a function may use */
    uint8_t call_length; /* in bytes, at most */
    /* The register by which unwind rules ask for the length of a vector, in words; or 0. */
    uint8_t vector_granules;
    /* Where cpu_returns_from_signal() holds: how far above the stack pointer the interrupted
     * registers are, all in order. */
    uint16_t signal_registers;

    /* The kernel decides whether to restart a system call before a tracer sees the thread stop. It
     * also forgets the call, so that `syscall` below goes by the instructions around the pc. */
    bool restarts_before_stop;

    /* perf_event_open's sample_regs_user, and the register that each of its bits stands for. */
    uint64_t perf_mask;
    uint8_t perf_order[CPU_MAX_REGISTERS];
};

extern const struct cpu_description host_cpu;

/* ---- Unwinding ---- */

/* The number of the system call that ends where these bytes do, if the registers still hold it
 * during the call; else -1. */
long cpu_syscall_in_registers(const uint8_t *code, const uint64_t registers[CPU_MAX_REGISTERS]);
/* Whether this code is what a signal handler returns to, where that has no unwind rules. */
bool cpu_returns_from_signal(const uint8_t *code, size_t size);
/* A saved return address without the signature that a processor may put in its upper bits. */
uint64_t cpu_plain_address(uint64_t return_address);
/* From a signal handler's third argument. Safe in a handler. */
void cpu_read_signal_context(const void *context, uint64_t registers[CPU_MAX_REGISTERS]);

/* ---- A thread that is stopped under ptrace ---- */

enum { CPU_RESTART_SYSCALL = 512 }; /* the kernel's ERESTARTSYS */

struct syscall_state {
    long number; /* -1 if the thread is not in a system call */
    long result; /* -CPU_RESTART_SYSCALL if the kernel has set it up to be made again */
    uint64_t arguments[3];
};

struct stopped_thread {
    uint64_t registers[CPU_MAX_REGISTERS];
    struct syscall_state syscall;
    elf_gregset_t kernel_form;
};

bool cpu_read_thread(pid_t tid, struct stopped_thread *thread);
/* Gives the thread these registers, with its system call returning `thread->syscall.result`. */
void cpu_finish_syscall(pid_t tid, const struct stopped_thread *thread);
/* The same, but it makes the call again, with `thread->syscall.arguments`. */
void cpu_repeat_syscall(pid_t tid, const struct stopped_thread *thread);

/* ---- The model ---- */

/* The fixed processors that the engine can show a program: "native|...", by enum cpu_level. */
extern const char cpu_level_names[];
/* The highest of those whose instructions this one has. */
unsigned cpu_highest_level(void);
/* The length of its scalable vectors, as the programs that we start inherit it; 0 without any. */
unsigned cpu_scalable_vector_bytes(void);
/* Its maker's name for it; empty if there is none. */
void cpu_read_model(char name[CPU_NAME_SIZE]);
