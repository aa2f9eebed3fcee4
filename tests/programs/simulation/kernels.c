/* Ordinary kernels with many misses and mispredictions, to compare with Callgrind's counts. */
#include <stdint.h>
#include <stdio.h>

#define KERNEL __attribute__((noipa)) static

enum { SIDE = 96, SORTED = 1 << 17, WALKED = 1 << 18 };

static double left[SIDE][SIDE], right[SIDE][SIDE], product[SIDE][SIDE];
static int sorted[SORTED], walked[WALKED];
static uint32_t seed = 1;

#define NEXT_RANDOM() ((seed = seed * 1664525 + 1013904223) >> 8)

KERNEL void fill(void) {
    for (int i = 0; i < SORTED; i++)
        sorted[i] = 3 * i;
}

KERNEL long strided(void) {
    long sum = 0;
    for (int stride = 1; stride <= 4096; stride *= 4)
        for (int turn = 0; turn < 2; turn++)
            for (int i = 0; i < WALKED; i += stride)
                sum += walked[i]++;
    return sum;
}

KERNEL void product_by_columns(void) {
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            for (int k = 0; k < SIDE; k++)
                product[i][j] += left[i][k] * right[k][j];
}

KERNEL void product_by_rows(void) {
    for (int i = 0; i < SIDE; i++)
        for (int k = 0; k < SIDE; k++)
            for (int j = 0; j < SIDE; j++)
                product[i][j] += left[i][k] * right[k][j];
}

KERNEL int search(int wanted) {
    int low = 0, high = SORTED - 1;
    while (low <= high) {
        int middle = (low + high) / 2;
        if (sorted[middle] == wanted)
            return 1;
        if (sorted[middle] < wanted)
            low = middle + 1;
        else
            high = middle - 1;
    }
    return 0;
}

KERNEL int searches(void) {
    int found = 0;
    for (int i = 0; i < 20000; i++)
        found += search((int)(NEXT_RANDOM() % (3 * SORTED)));
    return found;
}

KERNEL int twice(int n) {
    return 2 * n;
}

KERNEL int thrice(int n) {
    return 3 * n;
}

KERNEL long dispatch(void) {
    static int (*const volatile functions[])(int) = {twice, thrice};
    long sum = 0;
    for (int i = 0; i < 20000; i++)
        sum += functions[NEXT_RANDOM() >> 12 & 1](i);
    return sum;
}

KERNEL long recurse(int depth) { /* NOLINT(misc-no-recursion) */
    volatile char frame[184]; /* an odd multiple of 16 in all, so the stack's place is no matter */
    frame[0] = (char)depth;
    return (depth ? recurse(depth - 1) : 0) + frame[0];
}

int main(void) {
    fill();
    long sum = strided();
    product_by_columns();
    product_by_rows();
    sum += searches();
    sum += dispatch();
    for (int i = 0; i < 20; i++)
        sum += recurse(1000);
    printf("%ld\n", sum);
}
