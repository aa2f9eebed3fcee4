// Functions whose names need more than a plain match. Each calls leaf() a power of ten times.
#define KEEP __attribute__((noinline))

extern "C" KEEP void leaf() {
    __asm__ volatile("");
}

static void call_leaf(int count) {
    for (int i = 0; i < count; i++)
        leaf();
}

namespace bench::__iai_callgrind_wrapper_mod {
KEEP void solve(int count) {
    call_leaf(count);
}
} // namespace bench::__iai_callgrind_wrapper_mod

template <typename T> struct Box {
    KEEP static void get() { call_leaf(10); }
};

template <typename T> KEEP T twice(T value) {
    call_leaf(100);
    return value + value;
}

int main() {
    bench::__iai_callgrind_wrapper_mod::solve(1);
    Box<int>::get();
    call_leaf(1000);
    return twice(0);
}
