// Is started many times in one run. Prints where its code lies and what its library says, and calls
// one of two functions as often as its argument asks. With -DSAYS=N, it is that library.
#include <stdio.h>
#include <stdlib.h>

#ifdef SAYS
int library_says(void) {
    return SAYS;
}
#else
int library_says(void);

static volatile long total;
#ifdef MEGABYTES
char ballast[(long)MEGABYTES << 20];
#endif

__attribute__((noipa)) static void for_even(long n) {
    total += n;
}

__attribute__((noipa)) static void for_odd(long n) {
    for (int i = 0; i < 3; i++)
        total -= n;
}

int main(int argc, char **argv) {
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    for (long i = 0; i < count; i++)
        (count % 2 ? for_odd : for_even)(i);
    printf("%p %d\n", (void *)main, library_says());
}
#endif
