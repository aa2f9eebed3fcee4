// A storm of signals that lets the program get on, however slow the machine is.
#pragma once
#include "../hazard.h"

static volatile long storm_signals;
static void (*storm_watcher)(ucontext_t *context);

// Each signal asks for the next, and waits longer while the program hardly gets on.
static void on_storm(int number, siginfo_t *info, void *context) {
    static uint64_t last_pc, patience;
    enum { A_FEW_INSTRUCTIONS = 8 };
    patience = PROGRAM_COUNTER(context) - last_pc <= A_FEW_INSTRUCTIONS
                   ? (2 * patience + 10) % 100000
                   : patience * 7 / 8;
    last_pc = PROGRAM_COUNTER(context);
    if (storm_watcher)
        storm_watcher(context);
    __asm__ volatile("movi v0.2d, 0; movi v31.2d, 0" ::: "v0", "v31");
    struct itimerval timer = {.it_value.tv_usec = 10 + storm_signals++ * 7 % 90 + (long)patience};
    setitimer(ITIMER_REAL, &timer, NULL);
}

// The watcher, if any, sees each context.
static inline void start_storm(void (*watcher)(ucontext_t *context)) {
    storm_watcher = watcher;
    on_signal(SIGALRM, on_storm, SA_RESTART);
    raise(SIGALRM);
}

static inline void stop_storm(void) {
    signal(SIGALRM, SIG_IGN);
}
