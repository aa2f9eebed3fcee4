/* With `repeatable`, the program's sources of randomness give the same bytes in every run. */
#pragma once

#include "engine/linux/syscalls.h"

void repeatable_seed_child(struct thread *child, struct thread *parent);
/* Overwrites bytes of the program's memory with the next of the thread's fixed sequence. */
void repeatable_fill(struct thread *t, uint64_t address, uint64_t size);
void repeatable_after_syscall(struct thread *t, const struct syscall *call, long result);
/* The next of that sequence. */
uint64_t repeatable_word(struct thread *t);
