/* Spends its time where counting misleads, as its argument says. */
#include <string.h>
#include <sys/random.h>
#include <time.h>

static char buffer[1 << 16];

static __attribute__((noinline)) void clear(void) {
#ifdef __x86_64__
    char *at = buffer;
    size_t count = sizeof buffer;
    __asm__ volatile("rep stosb" : "+D"(at), "+c"(count) : "a"(0) : "memory");
#endif
}

static __attribute__((noinline)) void compute(int turns) {
    for (volatile int i = 0; i < turns; i++)
        continue;
}

int main(int count, char **arguments) {
    const char *mode = count > 1 ? arguments[1] : "";
    if (strcmp(mode, "rep") == 0)
        for (int i = 0; i < 100; i++)
            clear();
    if (strcmp(mode, "kernel") == 0)
        while (clock() < CLOCKS_PER_SEC / 2 && getrandom(buffer, sizeof buffer, 0) > 0)
            continue;
    compute(*mode ? 200000 : 0);
    return 0;
}
