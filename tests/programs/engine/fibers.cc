// Boost.Context switches stacks by a jump, and unwinds a fiber that is dropped by an exception.
#include <boost/context/fiber.hpp>
#include <cstdio>
#include <vector>

using boost::context::fiber;

extern "C" __attribute__((noinline)) long produce(long value) {
    __asm__ volatile("");
    return value + 1;
}

extern "C" __attribute__((noinline)) long consume(long value) {
    __asm__ volatile("");
    return 2 * value;
}

extern "C" __attribute__((noinline)) void generate(fiber &home, long &value) {
    for (;;) {
        value = produce(value);
        home = std::move(home).resume();
    }
}

int main() {
    long value = 0, sum = 0;
    std::vector<fiber> fibers;
    for (int i = 0; i < 50; i++)
        fibers.emplace_back([&](fiber &&home) {
            generate(home, value);
            return std::move(home);
        });
    for (int turn = 0; turn < 2000; turn++)
        for (fiber &each : fibers) {
            each = std::move(each).resume();
            sum += consume(value);
        }
    std::printf("%ld\n", sum);
}
