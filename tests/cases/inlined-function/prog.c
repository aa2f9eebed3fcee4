#include "../../programs/count_down.h"

#define INLINE static inline __attribute__((always_inline))

INLINE void burn(unsigned long n) {
    __asm__ volatile(COUNT_DOWN : "+r"(n) : : "cc");
}

INLINE void parse(void) {
    burn(1000);
}
INLINE void checksum(void) {
    burn(9000);
}

__attribute__((noipa)) void handle(void) {
    parse();
    checksum();
}

int main(void) {
    for (int i = 0; i < 1000; i++)
        handle();
    return 0;
}
