/* setup is not of interest; region hands its work to two threads. */
#include "../../programs/count_down.h"

#include <pthread.h>

#define SPIN(n) __asm__ volatile(COUNT_DOWN : "+r"(n) : : "cc")

__attribute__((noipa)) unsigned long mix(unsigned long x) {
    return x * 31 + 7;
}

__attribute__((noipa)) unsigned long setup(void) {
    unsigned long x = 0;
    for (int i = 0; i < 100000000; i++)
        x = mix(x);
    return x;
}

__attribute__((noipa)) void *crunch(void *arg) {
    unsigned long n = 5000000;
    SPIN(n);
    return arg;
}

__attribute__((noipa)) int region(void) {
    pthread_t t[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&t[i], 0, crunch, 0);
    for (int i = 0; i < 2; i++)
        pthread_join(t[i], 0);
    return 0;
}

int main(void) {
    setup();
    return region();
}
