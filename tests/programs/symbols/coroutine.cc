#include "../count_down.h"

#include <coroutine>
struct Task {
    struct promise_type {
        Task get_return_object() {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() {}
    };
    std::coroutine_handle<promise_type> handle;
};
__attribute__((noinline)) Task produce(int rounds) {
    for (int i = 0; i < rounds; i++) {
        unsigned long n = 10000;
        __asm__ volatile("nop; " COUNT_DOWN : "+r"(n) : : "cc");
        co_await std::suspend_always{};
    }
}
int main() {
    Task task = produce(100);
    while (!task.handle.done())
        task.handle.resume();
    task.handle.destroy();
}
