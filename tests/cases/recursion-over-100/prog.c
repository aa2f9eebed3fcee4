/* A tiny evaluator: eval and apply call each other 20 deep; the work is at the bottom. */
#include "../../programs/count_down.h"

#define FN __attribute__((noipa)) unsigned long

FN leaf(unsigned long n) {
    __asm__ volatile(COUNT_DOWN : "+r"(n) : : "cc");
    return n;
}

FN apply(int depth);
FN eval(int depth) {
    return (depth ? apply(depth) : leaf(100000)) + 1;
}
FN apply(int depth) {
    return eval(depth - 1) + 1;
}

int main(void) {
    unsigned long sum = 0;
    for (int i = 0; i < 100; i++)
        sum += eval(20);
    return sum != 4100;
}
