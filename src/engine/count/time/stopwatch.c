#include "engine/count/time/stopwatch.h"

#include <sys/resource.h>
#include <time.h>

enum {
    /* A call that is over sooner has not had the time to block and wake. */
    SHORT_CALL_NS = 3000,
    /* If the last reading is younger than this, the thread cannot have lost much time since. */
    FRESH_NS = 50 * 1000,
    WORTH_A_FILE_NS = 100 * 1000,
    RATE_BITS = 32,
    RATE_SPAN_NS = 200 * 1000,
};

/* The ticks' rate is learnt over the life of the process. */
static _Atomic uint64_t first_ticks, first_ns, ns_per_tick;
static bool avoids_files;

static int64_t ns_of(uint64_t ticks) {
    unsigned __int128 ns = (unsigned __int128)ticks * ns_per_tick >> RATE_BITS;
    return ns_per_tick && ns < INT64_MAX ? (int64_t)ns : INT64_MAX;
}

static void learn_rate(const struct stopwatch *s) {
    if (!first_ns) {
        first_ticks = s->ticks;
        first_ns = s->wall_ns;
    } else if (s->wall_ns > first_ns + RATE_SPAN_NS && s->ticks > first_ticks) {
        ns_per_tick = (uint64_t)(((unsigned __int128)(s->wall_ns - first_ns) << RATE_BITS) /
                                 (s->ticks - first_ticks));
    }
}

/* Only a file tells. Another thread could notice its descriptor, so then the answer is 0. */
static uint64_t read_queued_ns(void) {
    bool is_unseen = engine.threads_alive == 1 && !avoids_files;
    int fd = is_unseen ? file_open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return 0;
    char text[80] = "";
    SYS(read, fd, text, sizeof text - 1);
    SYS(close, fd);
    const char *at = text;
    while (*at && *at++ != ' ') {
    }
    uint64_t ns = 0;
    for (; *at >= '0' && *at <= '9'; at++)
        ns = 10 * ns + (uint64_t)(*at - '0');
    return ns + 1;
}

static int64_t take_queued_ns(struct stopwatch *s, int64_t off_cpu_ns) {
    s->off_cpu_ns += off_cpu_ns;
    if (s->off_cpu_ns < WORTH_A_FILE_NS)
        return 0;
    uint64_t before = s->queued_ns;
    s->queued_ns = read_queued_ns();
    s->off_cpu_ns = 0;
    return before && s->queued_ns ? (int64_t)(s->queued_ns - before) : 0;
}

/* Returns the times since the last reading. */
static struct syscall_times take_reading(struct stopwatch *s) {
    struct stopwatch last = *s;
    s->cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    s->wall_ns = clock_ns(CLOCK_MONOTONIC);
    if (s->has_ticks) {
        s->ticks = arch_ticks();
        learn_rate(s);
    }
    struct syscall_times times = {(int64_t)(s->wall_ns - last.wall_ns),
                                  (int64_t)(s->cpu_ns - last.cpu_ns), 0};
    int64_t off_cpu_ns = times.wall_ns - times.cpu_ns;
    if (off_cpu_ns < SHORT_CALL_NS / 4 || !(engine.config.events & EVENT_BIT(EVENT_WAIT_NS)))
        return times;
    struct rusage usage = {0};
    bool is_told = SYS(getrusage, RUSAGE_THREAD, &usage) == 0;
    s->blockings = (uint64_t)usage.ru_nvcsw;
    int64_t queued_ns = take_queued_ns(s, off_cpu_ns);
    if (s->blockings != last.blockings || !is_told)
        times.wait_ns = MAX(off_cpu_ns - queued_ns, 0);
    return times;
}

void stopwatch_reset(struct stopwatch *s) {
    *s = (struct stopwatch){.has_ticks = arch_has_ticks()};
}

void stopwatch_avoid_files(void) {
    avoids_files = true;
}

void stopwatch_start(struct stopwatch *s) {
    /* A reading can itself be interrupted, but seldom twice. */
    for (int tries = 0; tries < 3; tries++) {
        s->started_ticks = s->has_ticks ? arch_ticks() : 0;
        if (s->has_ticks && ns_of(s->started_ticks - s->ticks) < FRESH_NS)
            return;
        take_reading(s);
        s->started_ticks = s->ticks;
        if (!s->has_ticks || !ns_per_tick)
            return;
    }
}

void stopwatch_stop(struct stopwatch *s, struct syscall_times *sum) {
    int64_t wall_ns = s->has_ticks ? ns_of(arch_ticks() - s->started_ticks) : INT64_MAX;
    struct syscall_times times = {wall_ns, wall_ns, 0};
    if (wall_ns >= SHORT_CALL_NS) {
        uint64_t lead = s->started_ticks - s->ticks; /* from the last reading to the call */
        int64_t lead_ns = lead ? MIN(ns_of(lead), FRESH_NS) : 0;
        times = take_reading(s);
        times.wall_ns = MAX(times.wall_ns - lead_ns, 0);
        times.cpu_ns = MAX(times.cpu_ns - lead_ns, 0);
    }
    sum->wall_ns += times.wall_ns;
    sum->cpu_ns += times.cpu_ns;
    sum->wait_ns += MIN(times.wait_ns, times.wall_ns);
}
