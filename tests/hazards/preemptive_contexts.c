// hazard: a timer's handler switches between stacks, as a preemptive thread library does
// build: gcc -O1 -g {src} -o {exe}
// calls: work spin 6000
// inclusive: work spin 12012000
// calls: main leaf 3
#include "hazard.h"

enum { TASKS = 3 };

static ucontext_t scheduler, tasks[TASKS];
static volatile int current, is_done[TASKS];
static sigset_t alarm_only;

static void preempt(int number, siginfo_t *info, void *context) {
    swapcontext(&tasks[current], &scheduler);
}

KEEP static void work(void) {
    for (int i = 0; i < 2000; i++)
        spin(1000);
}

static void task(void) {
    sigprocmask(SIG_UNBLOCK, &alarm_only, NULL);
    work();
    sigprocmask(SIG_BLOCK, &alarm_only, NULL);
    is_done[current] = 1;
}

int main(void) {
    sigaddset(&alarm_only, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm_only, NULL);
    on_signal(SIGALRM, preempt, 0);
    for (int i = 0; i < TASKS; i++) {
        getcontext(&tasks[i]);
        tasks[i].uc_stack = (stack_t){map_pages(16, PROT_READ | PROT_WRITE), 0, 16 * PAGE};
        tasks[i].uc_link = &scheduler;
        makecontext(&tasks[i], task, 0);
    }
    alarm_every(300);
    for (long done = 0; done < TASKS; current = (current + 1) % TASKS) {
        if (is_done[current])
            continue;
        swapcontext(&scheduler, &tasks[current]);
        done = is_done[current] ? leaf(done) : done;
    }
}
