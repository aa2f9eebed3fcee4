/* Recursion, callbacks, a switch, tail calls, longjmp and library calls, to compare with Callgrind.
 */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEEP __attribute__((noinline))

struct block {
    long words[40];
};

static jmp_buf escape;

KEEP static long fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

KEEP static int is_odd(unsigned n);

KEEP static int is_even(unsigned n) {
    return n == 0 ? 1 : is_odd(n - 1);
}

static int is_odd(unsigned n) {
    return n == 0 ? 0 : is_even(n - 1);
}

static int by_value(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

KEEP static long apply(int operation, long value) {
    switch (operation) {
    case 0:
        return value + 7;
    case 1:
        return value * 3;
    case 2:
        return fibonacci((int)(value & 7));
    case 3:
        return is_even(value & 31);
    case 4:
        return strtol("42", NULL, 10);
    default:
        return value ^ 0x55;
    }
}

KEEP static void dive(int depth) {
    if (depth == 0)
        longjmp(escape, 1);
    dive(depth - 1);
    puts("not reached");
}

KEEP static long sum_of_cleared(int at) {
    struct block block = {0};
    block.words[at] = at;
    __asm__ volatile("" ::"r"(&block) : "memory");
    return block.words[3];
}

int main(void) {
    int numbers[200];
    long sum = fibonacci(15);
    for (int i = 0; i < 200; i++) {
        numbers[i] = i * 7919 % 211;
        sum += apply(i % 7, sum % 1000) + sum_of_cleared(i % 40);
    }
    qsort(numbers, 200, sizeof *numbers, by_value);
    if (!setjmp(escape))
        dive(5);
    printf("%ld %d\n", sum, numbers[100]);
    return 0;
}
