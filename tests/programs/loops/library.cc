// Loops that go through the standard library, and one that catches.
#include <numeric>
#include <vector>

namespace {
volatile int sink, hundred = 100;

__attribute__((noinline)) void check(int i) {
    if (i % 10 == 5)
        throw i;
}
} // namespace

int main() {
    std::vector<double> values(hundred);
    sink = static_cast<int>(std::accumulate(values.begin(), values.end(), 0.0)); /* sum */
    for (int i = 0; i < hundred; i++) {                                          /* catches */
        try {
            check(i);
        } catch (int) {
            sink = i;
        }
    }
}
