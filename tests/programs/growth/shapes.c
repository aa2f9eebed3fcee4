/* One function for each way in which a cost can grow with n. */
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

static volatile long sink;
static char text[1 << 16];

APART void compare(void) {
    sink++;
}

APART void all_pairs(long n) {
    for (long i = 0; i < n * n / 64; i++)
        compare();
}

APART void scan(long n) {
    for (long i = 0; i < n; i++)
        sink = i;
}

APART void constant(void) {
    for (long i = 0; i < 50000; i++)
        sink = i;
}

APART void linear(long n) {
    for (long i = 0; i < 1000 * n; i++)
        sink = i;
}

APART void measures_text(long n) {
    char *volatile start = memset(text, 'a', 16 * n);
    for (long i = 0; i < n; i++)
        sink = (long)strlen(start); /* the line of measures_text */
}

// clang-format off
APART void hides_a_square(long n) {
    for (long i = 0; i < 200 * n; i++) sink = i;
    for (long i = 0; i < n * n / 16; i++) sink = i; /* the line of hides_a_square */
}
// clang-format on

APART void only_when_large(void) {
    for (long i = 0; i < 50000; i++)
        sink = i;
}

int main(int argc, char **argv) {
    long n = strtol(argv[argc - 1], NULL, 10);
    all_pairs(n);
    for (long i = 0; i < n; i += 8)
        scan(n);
    constant();
    linear(n);
    measures_text(n);
    hides_a_square(n);
    if (n > 1000)
        only_when_large();
    return 0;
}
