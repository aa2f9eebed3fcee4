/* Two functions with the same code, of which only hash_key is called, and one with two names. */
#include "../count_down.h"

#define SPIN(n) __asm__ volatile("nop; " COUNT_DOWN : "+r"(n) : : "cc")

__attribute__((noinline)) void hash_key(unsigned long n) {
    SPIN(n);
}

__attribute__((noinline)) void crc(unsigned long n) {
    SPIN(n);
}

__attribute__((noinline)) void seek(unsigned long n) {
    n += 5;
    SPIN(n);
}
void seek64(unsigned long n) __attribute__((weak, alias("seek")));

int main(int argc, char **argv) {
    (void)argv;
    if (argc > 5)
        crc(1);
    for (int i = 0; i < 1000; i++)
        hash_key(1000);
    seek(100000);
    return 0;
}
