#include "engine/count/timing.h"

#include "engine/count/calls.h"
#include "engine/count/counters.h"
#include "engine/runtime/channel.h"
#include "engine/translate/translate.h"

#include <time.h>

static bool is_sampling(const struct thread *t) {
    return t->sampling.timer >= 0;
}

/* Returns the time that was left. */
static uint64_t set_timer(const struct thread *t, uint64_t first_ns) {
    uint64_t period = engine.config.sample_period_ns, second = 1000000000;
    struct itimerspec left = {0}, wanted = {{(long)(period / second), (long)(period % second)},
                                            {(long)(first_ns / second), (long)(first_ns % second)}};
    SYS(timer_settime, t->sampling.timer, 0, &wanted, &left);
    return (uint64_t)left.it_value.tv_sec * second + (uint64_t)left.it_value.tv_nsec;
}

/* CPU-time timers fire only at the kernel's tick, as seldom as 100 times a second. So this one runs
 * on wall time, rests during system calls, and each sample weighs the CPU time since the last. */
void timing_start(struct thread *t) {
    t->sampling.timer = -1;
    if (!(engine.config.events & EVENTS_TIME))
        return;
    struct sigevent event = {.sigev_value.sival_int = POKE_MARK,
                             .sigev_signo = SIGSEGV,
                             .sigev_notify = SIGEV_THREAD_ID};
    event._sigev_un._tid = (int)t->tid;
    if (SYS(timer_create, CLOCK_MONOTONIC, &event, &t->sampling.timer) != 0)
        return;
    t->sampling.last_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    set_timer(t, engine.config.sample_period_ns);
}

void timing_stop(struct thread *t) {
    if (is_sampling(t))
        SYS(timer_delete, t->sampling.timer);
    t->sampling.timer = -1;
}

uint64_t timing_rest(const struct thread *t) {
    return is_sampling(t) ? set_timer(t, 0) : 0;
}

void timing_resume(const struct thread *t, uint64_t rested) {
    if (rested)
        set_timer(t, rested);
}

static int64_t take_cpu_time(struct thread *t) {
    uint64_t before = t->sampling.last_cpu_ns;
    t->sampling.last_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    return (int64_t)(t->sampling.last_cpu_ns - before);
}

void timing_sample_profiler(struct thread *t) {
    thread_view_block(t)->profiler_ns += (uint64_t)take_cpu_time(t);
}

static void charge(struct thread *t, uint64_t pc, enum engine_event event, int64_t cost) {
    bool counts = cost > 0 && (engine.config.events & 1U << event);
    const struct fragment *fragment = counts ? translate_lone_instruction(t, pc) : NULL;
    if (!fragment)
        return;
    counters_add_self(t, fragment, 0, event, cost);
    calls_charge(t, event, cost);
}

void timing_sample(struct thread *t, uint64_t pc) {
    charge(t, pc, EVENT_CPU_NS, take_cpu_time(t));
}

struct syscall_times timing_before_syscall(struct thread *t) {
    if (is_sampling(t))
        t->sampling.remaining_ns = set_timer(t, 0);
    uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    return (struct syscall_times){clock_ns(CLOCK_MONOTONIC), cpu_ns};
}

void timing_after_syscall(struct thread *t, struct syscall_times before, uint64_t pc,
                          bool has_run) {
    int64_t wall_ns = (int64_t)(clock_ns(CLOCK_MONOTONIC) - before.wall_ns);
    int64_t cpu_ns = (int64_t)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - before.cpu_ns);
    charge(t, pc, EVENT_SYS_COUNT, has_run);
    charge(t, pc, EVENT_SYS_TIME_NS, wall_ns);
    charge(t, pc, EVENT_SYS_CPU_NS, cpu_ns);
    charge(t, pc, EVENT_CPU_NS, cpu_ns);
    charge(t, pc, EVENT_WAIT_NS, wall_ns - cpu_ns);
    if (is_sampling(t)) {
        t->sampling.last_cpu_ns += (uint64_t)cpu_ns;
        set_timer(t, t->sampling.remaining_ns ? t->sampling.remaining_ns : 1000);
    } else if (engine.config.events & EVENTS_TIME) {
        static bool has_warned;
        if (!has_warned)
            channel_warn(
                "A thread could not get a timer (ulimit -i), so its time was not sampled.");
        has_warned = true;
    }
}
