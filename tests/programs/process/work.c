/* A program or a library whose one costly function is called NAME. With BULK it is too large to be
 * worth copying. */
#include "repeat.h"

#ifdef BULK
const char bulk[20 << 20] = {1};
#endif

__attribute__((noipa)) void NAME(void) {
    REPEAT_FOR(50, 40)
    for (volatile int i = 0; i < 1000000; i++)
        continue;
}

void leaf(void) {
    for (volatile int i = 0; i < 1000000; i++)
        continue;
}

void entry(void) {
    NAME();
    __asm__ volatile("");
}

void through(void (*callback)(void)) {
    callback();
    __asm__ volatile("");
}

int main(void) {
    entry();
    return 0;
}
