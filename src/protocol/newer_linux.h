/* What came after Linux 4.18, whose headers are the oldest that arcprof is built with. A build made
 * with those may run on any kernel, so it has to know these; but it must never depend on them, and
 * each use copes with a refusal. The numbers are the same on every CPU. */
#pragma once

#include <stdint.h>

enum {
    NUMBER_IO_URING_ENTER = 426,
    NUMBER_PIDFD_OPEN = 434,
    NUMBER_CLONE3 = 435,
    NUMBER_OPENAT2 = 437,
    NUMBER_FACCESSAT2 = 439,
    NUMBER_EPOLL_PWAIT2 = 441,
    NUMBER_MAP_SHADOW_STACK = 453,

    ADVICE_POPULATE_WRITE = 23,
};

/* The first version of the kernel's struct clone_args, and a flag that only clone3 takes. */
struct clone3_arguments {
    uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls;
};
#define CLONE3_CLEAR_SIGHAND (UINT64_C(1) << 32)
