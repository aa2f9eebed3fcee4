/* Older ways into the kernel that it still serves: int 0x80, which is that of 32-bit programs but
 * open to 64-bit ones too, and the vsyscall page. */
#pragma once

#include "engine/runtime/thread.h"

/* As arch_syscall(), for int 0x80. */
void old_entries_interrupt(struct thread *t, uint64_t pc);
