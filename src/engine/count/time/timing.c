#include "engine/count/time/timing.h"

#include "engine/count/calls.h"
#include "engine/count/counters.h"
#include "engine/runtime/channel.h"
#include "engine/translate/translate.h"

#include <linux/prctl.h>
#include <sys/utsname.h>
#include <time.h>

/* CPU-time timers fire only at the kernel's tick, as seldom as 100 times a second. So the usual
 * timer runs on wall time, and each sample weighs the CPU time since the last. That timer must rest
 * during system calls, which it would interrupt, and resting costs more than most calls do. While a
 * thread makes many between two samples, a CPU-time timer therefore takes over. */
enum { MANY_CALLS = 64, FEW_CALLS = 16 };

static bool uses_wall_timer(const struct thread *t) {
    return t->sampling.timer >= 0 && !t->sampling.uses_cpu_timer;
}

/* Returns the time that was left. */
static uint64_t set_timer(int timer, uint64_t first_ns) {
    uint64_t period = engine.config.sample_period_ns, second = 1000000000;
    struct itimerspec left = {0}, wanted = {{(long)(period / second), (long)(period % second)},
                                            {(long)(first_ns / second), (long)(first_ns % second)}};
    SYS(timer_settime, timer, 0, &wanted, &left);
    return (uint64_t)left.it_value.tv_sec * second + (uint64_t)left.it_value.tv_nsec;
}

static int create_timer(const struct thread *t, int clock) {
    struct sigevent event = {.sigev_value.sival_int = POKE_MARK,
                             .sigev_signo = SIGSEGV,
                             .sigev_notify = SIGEV_THREAD_ID};
    event._sigev_un._tid = (int)t->tid;
    int timer = -1;
    return SYS(timer_create, clock, &event, &timer) == 0 ? timer : -1;
}

/* From Linux 5.16 on, a CPU-time timer's signal waits until the system call is over. */
static bool cpu_timer_spares_calls(void) {
    static unsigned version[2];
    struct utsname name = {0};
    if (!version[0] && SYS(uname, &name) == 0) {
        const char *at = name.release;
        for (size_t i = 0; i < COUNT_OF(version); i++, at++)
            for (; *at >= '0' && *at <= '9'; at++)
                version[i] = 10 * version[i] + (unsigned)(*at - '0');
    }
    return version[0] > 5 || (version[0] == 5 && version[1] >= 16);
}

void timing_start(struct thread *t) {
    t->sampling = (struct sampling){.timer = -1, .cpu_timer = -1};
    if (timing_watches_syscalls())
        stopwatch_reset(&t->stopwatch);
    if (!(engine.config.events & EVENTS_TIME) ||
        (t->sampling.timer = create_timer(t, CLOCK_MONOTONIC)) < 0)
        return;
    t->sampling.last_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    set_timer(t->sampling.timer, engine.config.sample_period_ns);
}

void timing_stop(struct thread *t) {
    struct sampling *s = &t->sampling;
    if (s->timer >= 0)
        SYS(timer_delete, s->timer);
    if (s->cpu_timer >= 0)
        SYS(timer_delete, s->cpu_timer);
    s->timer = s->cpu_timer = -1;
    s->uses_cpu_timer = false;
}

uint64_t timing_rest(const struct thread *t) {
    return uses_wall_timer(t) ? set_timer(t->sampling.timer, 0) : 0;
}

void timing_resume(const struct thread *t, uint64_t rested) {
    if (rested)
        set_timer(t->sampling.timer, rested);
}

/* The wall timer is resting. */
static void change_to_cpu_timer(struct thread *t) {
    struct sampling *s = &t->sampling;
    if (s->cpu_timer < 0 && cpu_timer_spares_calls())
        s->cpu_timer = create_timer(t, CLOCK_THREAD_CPUTIME_ID);
    s->uses_cpu_timer = s->cpu_timer >= 0;
    if (s->uses_cpu_timer)
        set_timer(s->cpu_timer, engine.config.sample_period_ns);
}

/* The CPU time since the last sample, less that of system calls. */
static int64_t take_cpu_time(struct sampling *s) {
    uint64_t before = s->last_cpu_ns, now = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    s->last_cpu_ns = MAX(before, now);
    s->calls = 0;
    return (int64_t)(s->last_cpu_ns - before);
}

void timing_sample_profiler(struct thread *t) {
    if (!t->sampling.is_in_kernel) /* that time is measured */
        thread_view_block(t)->profiler_ns += (uint64_t)take_cpu_time(&t->sampling);
}

static void charge(struct thread *t, uint64_t pc, enum engine_event event, int64_t cost) {
    bool counts = cost > 0 && (engine.config.events & EVENT_BIT(event));
    const struct fragment *fragment = counts ? translate_lone_instruction(t, pc) : NULL;
    if (!fragment)
        return;
    counters_add_self(t, fragment, 0, event, cost);
    calls_charge(t, event, cost);
}

void timing_sample(struct thread *t, uint64_t pc) {
    struct sampling *s = &t->sampling;
    if (s->uses_cpu_timer && s->calls < FEW_CALLS) {
        s->uses_cpu_timer = false;
        set_timer(s->cpu_timer, 0);
        set_timer(s->timer, engine.config.sample_period_ns);
    }
    charge(t, pc, EVENT_CPU_NS, take_cpu_time(s));
}

void timing_before_syscall(struct thread *t) {
    t->sampling.call = (struct syscall_times){0};
    t->sampling.remaining_ns = timing_rest(t);
}

void timing_enter_kernel(struct thread *t) {
    if (!timing_watches_syscalls())
        return;
    stopwatch_start(&t->stopwatch);
    t->sampling.is_in_kernel = true;
}

void timing_leave_kernel(struct thread *t, long number) {
    if (!timing_watches_syscalls())
        return;
    int option = number == SYS_prctl ? (int)arch_syscall_argument(&t->registers, 0) : 0;
    if (number == SYS_seccomp || option == PR_SET_SECCOMP)
        stopwatch_avoid_files();
    int64_t before = t->sampling.call.cpu_ns;
    if (option == PR_SET_TSC)
        stopwatch_reset(&t->stopwatch);
    else
        stopwatch_stop(&t->stopwatch, &t->sampling.call);
    t->sampling.last_cpu_ns += (uint64_t)(t->sampling.call.cpu_ns - before);
    t->sampling.is_in_kernel = false;
}

static void warn_of_no_timer(void) {
    static bool has_warned;
    if (!has_warned)
        channel_warn("A thread could not get a timer (ulimit -i), so its time was not sampled.");
    has_warned = true;
}

void timing_after_syscall(struct thread *t, uint64_t pc, bool has_run) {
    struct sampling *s = &t->sampling;
    charge(t, pc, EVENT_SYS_COUNT, has_run);
    charge(t, pc, EVENT_SYS_TIME_NS, s->call.wall_ns);
    charge(t, pc, EVENT_SYS_CPU_NS, s->call.cpu_ns);
    charge(t, pc, EVENT_CPU_NS, s->call.cpu_ns);
    charge(t, pc, EVENT_WAIT_NS, s->call.wait_ns);
    if (++s->calls == MANY_CALLS && uses_wall_timer(t))
        change_to_cpu_timer(t);
    if (uses_wall_timer(t))
        set_timer(s->timer, s->remaining_ns ? s->remaining_ns : 1000);
    else if (s->timer < 0 && (engine.config.events & EVENTS_TIME))
        warn_of_no_timer();
}
