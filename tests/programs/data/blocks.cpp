// Heap blocks of several origins, each with a known number of writes.
#include <cstdlib>
#include <sys/wait.h>
#include <unistd.h>
#include <vector>

#define NOT_INLINED __attribute__((noinline))

NOT_INLINED static void fill(volatile long *words, long count) {
    for (long i = 0; i < count; i++)
        words[i] = i;
}

NOT_INLINED static long *make(long count) {
    return static_cast<long *>(malloc(count * sizeof(long))); // the helper
}

int main() {
    long *large = make(100000); // the large one
    fill(large, 100000);
    for (int i = 0; i < 50; i++) { // these two take turns at one address
        long *first = make(3);     // the first
        fill(first, 3);
        free(first);
        long *second = make(3); // the second
        fill(second, 2);
        free(second);
    }
    long *grown = nullptr;
    for (long count = 1; count <= 5000; count++) {
        grown = static_cast<long *>(realloc(grown, count * sizeof(long))); // the grown one
        fill(grown + count - 1, 1);
    }
    std::vector<long> contained;
    contained.reserve(700); // the vector
    fill(contained.data(), 700);
    if (fork() == 0) {
        fill(large, 11);
        fill(make(13), 13); // the child's
        _exit(0);
    }
    wait(nullptr);
    free(large);
    free(grown);
}
