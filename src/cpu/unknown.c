/* A processor that has no file of its own. arcprof reads and reports profiles there, but `sample`
 * and `run` refuse at EM_NONE, before they could ask for registers. */
#include "cpu/host.h"

#if !defined(__x86_64__) && !defined(__aarch64__)

#include <elf.h>
#include <stdlib.h>

const struct cpu_description host_cpu = {.name = "this processor", .elf_machine = EM_NONE};
const char cpu_level_names[] = "native";

unsigned cpu_highest_level(void) {
    return 0;
}

unsigned cpu_scalable_vector_bytes(void) {
    return 0;
}

void cpu_read_model(char name[CPU_NAME_SIZE]) {
    name[0] = '\0';
}

long cpu_syscall_in_registers(const uint8_t *code, const uint64_t registers[CPU_MAX_REGISTERS]) {
    (void)code, (void)registers;
    abort();
}

bool cpu_returns_from_signal(const uint8_t *code, size_t size) {
    (void)code, (void)size;
    abort();
}

uint64_t cpu_plain_address(uint64_t return_address) {
    return return_address;
}

void cpu_read_signal_context(const void *context, uint64_t registers[CPU_MAX_REGISTERS]) {
    (void)context, (void)registers;
    abort();
}

bool cpu_read_thread(pid_t tid, struct stopped_thread *thread) {
    (void)tid, (void)thread;
    abort();
}

void cpu_finish_syscall(pid_t tid, const struct stopped_thread *thread) {
    (void)tid, (void)thread;
    abort();
}

void cpu_repeat_syscall(pid_t tid, const struct stopped_thread *thread) {
    (void)tid, (void)thread;
    abort();
}

#endif
