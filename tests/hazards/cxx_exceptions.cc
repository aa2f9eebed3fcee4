// hazard: the C++ unwinder reads return addresses, runs destructors and rethrows
// build: g++ -O1 -g {src} -o {exe}
// exit: 0
// calls: main catcher 200
// calls: rethrower thrower 200
// calls: thrower thrower 1000
// calls: thrower "Guard::release(int)" 1200
// calls: catcher leaf 200
#include "hazard.h"

#include <stdexcept>

static int released;

struct Guard {
    KEEP static void release(int count) { released += count; }
    __attribute__((always_inline)) ~Guard() { release(1); }
};

extern "C" KEEP void thrower(int depth) {
    Guard guard;
    if (depth == 0)
        throw std::runtime_error("expected");
    thrower(depth - 1);
}

extern "C" KEEP void rethrower() {
    try {
        thrower(5);
    } catch (...) {
        throw;
    }
}

extern "C" KEEP long catcher() {
    try {
        rethrower();
    } catch (const std::exception &error) {
        return leaf(strlen(error.what()));
    }
    return 0;
}

int main() {
    for (int i = 0; i < 200; i++)
        CHECK(catcher() == 9);
    CHECK(released == 1200);
}
