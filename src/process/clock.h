/* Clocks, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

/* 0 if there is no such clock. */
static inline int64_t clock_ns(clockid_t clock) {
    struct timespec now;
    return clock_gettime(clock, &now) == 0 ? now.tv_sec * 1000000000LL + now.tv_nsec : 0;
}

static inline int64_t monotonic_ns(void) {
    return clock_ns(CLOCK_MONOTONIC);
}
