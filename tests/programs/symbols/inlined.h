#pragma once
#include "pause.h"
#define INLINED inline __attribute__((always_inline))

namespace space {
template <typename T> struct Box {
    static INLINED void inner(T n) { __asm__ volatile(PAUSE : : "r"(n)); }
};
} // namespace space
