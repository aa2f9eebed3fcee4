/* A program or a library whose one costly function is called NAME. With BULK it is too large to be
 * worth copying. */
#include <time.h>

#ifdef BULK
const char bulk[20 << 20] = {1};
#endif

__attribute__((noipa)) void NAME(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;)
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
