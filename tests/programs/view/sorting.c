/* Recursion, inlining, and a library that calls back. */
#include <stdlib.h>

enum { COUNT = 2000 };

static inline int weight(int value) {
    return value % 97 * 3;
}

static int compare(const void *left, const void *right) {
    return weight(*(const int *)left) - weight(*(const int *)right);
}

static int sum_halves(const int *values, int count) {
    if (count == 1)
        return weight(*values);
    return sum_halves(values, count / 2) ^ sum_halves(values + count / 2, count - count / 2);
}

int main(void) {
    static int values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = i * 7919;
    qsort(values, COUNT, sizeof *values, compare);
    return sum_halves(values, COUNT) < 0;
}
