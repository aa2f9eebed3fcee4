/* Functions that wrappers.c wraps, reached in each way that a function can be. */
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#define STEP __attribute__((noipa))

enum { TURNS = 20000 };

static volatile int last_signal, wrong_in_handler;

STEP int add_one(int n) {
    return n + 1;
}

STEP int add_two(int n) {
    return n + 2;
}

STEP int replaced(void) {
    return 0;
}

STEP int jumps(int n) {
    return add_one(n);
}

STEP int descends(int n) {
    volatile int below = n ? descends(n - 1) : 0;
    return below;
}

STEP void on_signal(int number) {
    last_signal = number;
}

static void on_timer(int number) {
    wrong_in_handler |= add_two(number) - number != 102;
}

static int under_a_timer(void) {
    int wrong = 0;
    signal(SIGALRM, on_timer);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (int i = 0; i < TURNS; i++)
        wrong += add_one(0) != 101;
    return wrong + wrong_in_handler;
}

static void call_all(void) {
    int (*volatile pointer)(int) = add_two;
    const char *volatile text = "5";
    long sum = 0;
    for (int i = 0; i < TURNS; i++)
        sum += jumps(0);
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    printf("%d %d %ld %d %ld %d %d\n", add_one(0), pointer(0), sum / TURNS, descends(2), a64l(text),
           last_signal - SIGUSR1, replaced());
}

/* An argument is "timer", or a library of wrappers to load for a while. */
int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "timer") == 0)
        return printf("%d\n", under_a_timer()) < 0;
    call_all();
    if (argc > 1) {
        void *library = dlopen(argv[1], RTLD_NOW);
        call_all();
        dlclose(library);
        call_all();
    }
}
