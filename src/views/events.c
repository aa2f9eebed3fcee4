/* Events in plain words, and which of them say most. */
#include "base/text.h"
#include "model/runtimes.h"
#include "views/state.h"

/* Old versions of Callgrind call the last level L2. */
static const struct known_event {
    const char *name, *plain;
    enum event_unit unit;
} known_events[] = {
    {"Ir", "instructions", UNIT_COUNT},
    {"cpu_ns", "CPU time", UNIT_NANOSECONDS},
    {"wait_ns", "waiting", UNIT_NANOSECONDS},
    {SPIN_EVENT, "spinning", UNIT_COUNT},
    {SPIN_TIME_EVENT, "time spent spinning", UNIT_NANOSECONDS},
    {CYCLES_EVENT, "estimated cycles", UNIT_COUNT},
    {"Dr", "data reads", UNIT_COUNT},
    {"Dw", "data writes", UNIT_COUNT},
    {"I1mr", "I1 misses", UNIT_COUNT},
    {"D1mr", "D1 read misses", UNIT_COUNT},
    {"D1mw", "D1 write misses", UNIT_COUNT},
    {"ILmr", "LL instruction misses", UNIT_COUNT},
    {"DLmr", "LL read misses", UNIT_COUNT},
    {"DLmw", "LL write misses", UNIT_COUNT},
    {"ILdmr", "LL instruction misses with a write-back", UNIT_COUNT},
    {"DLdmr", "LL read misses with a write-back", UNIT_COUNT},
    {"DLdmw", "LL write misses with a write-back", UNIT_COUNT},
    {"AcCost1", "first-level access cost", UNIT_COUNT},
    {"AcCost2", "LL access cost", UNIT_COUNT},
    {"SpLoss1", "unused first-level bytes", UNIT_BYTES},
    {"SpLoss2", "unused LL bytes", UNIT_BYTES},
    {"fetched_bytes", "fetched bytes", UNIT_BYTES},
    {"wasted_bytes", "wasted bytes", UNIT_BYTES},
    {"I2mr", "L2 instruction misses", UNIT_COUNT},
    {"D2mr", "L2 read misses", UNIT_COUNT},
    {"D2mw", "L2 write misses", UNIT_COUNT},
    {"Bc", "conditional branches", UNIT_COUNT},
    {"Bcm", "mispredicted conditional branches", UNIT_COUNT},
    {"Bi", "indirect branches", UNIT_COUNT},
    {"Bim", "mispredicted indirect branches", UNIT_COUNT},
    {"Ge", "atomic instructions", UNIT_COUNT},
    {"flops", "floating-point operations", UNIT_COUNT},
    {"vector_flops", "operations in vectors", UNIT_COUNT},
    {"bytes_read", "memory read", UNIT_BYTES},
    {"bytes_written", "memory written", UNIT_BYTES},
    {"sysCount", "system calls", UNIT_COUNT},
    {"allocs", "allocations", UNIT_COUNT},
    {"alloc_bytes", "heap allocated", UNIT_BYTES},
    {"temporary_allocs", "temporary allocations", UNIT_COUNT},
    {"peak_bytes", "heap at the peak", UNIT_BYTES},
    {"leaked_bytes", "heap left at the end", UNIT_BYTES},
    {"Time_(10ns)", "time in units of 10 ns", UNIT_COUNT},
    {"Memory_(bytes)", "memory", UNIT_BYTES},
};

static struct event_info describe(const struct profile *p, const struct event *event) {
    const char *name = profile_text(p, event->name), *text = profile_text(p, event->description);
    for (size_t i = 0; i < COUNT_OF(known_events); i++)
        if (strcmp(name, known_events[i].name) == 0)
            return (struct event_info){name, known_events[i].plain, .unit = known_events[i].unit};
    bool is_time = text_ends_with(name, "_ns") || text_ends_with(text, " in nanoseconds");
    bool is_size = text_ends_with(name, "_bytes") || text_ends_with(text, " in bytes");
    return (struct event_info){name, name,
                               .unit = is_time   ? UNIT_NANOSECONDS
                                       : is_size ? UNIT_BYTES
                                                 : UNIT_COUNT};
}

void events_describe(struct subject *s) {
    const struct profile *p = s->options.sides[NEW].profile, *old = s->options.sides[OLD].profile;
    for (size_t event = 0; event < p->event_count; event++) {
        struct event_info info = describe(p, &p->events[event]);
        int in_old = old ? profile_find_event(old, info.name) : 0;
        info.index[OLD] = (size_t)in_old;
        info.index[NEW] = event;
        if (in_old >= 0)
            VEC_PUSH(&s->events, info);
    }
}

int subject_find_spinning(const struct subject *s, size_t event) {
    const struct profile *p = s->options.sides[NEW].profile;
    for (size_t spin = 0; spin < s->events.count; spin++)
        if (event_is_spinning(s->events.items[spin].name) &&
            p->events[s->events.items[spin].index[NEW]].description.index ==
                p->events[s->events.items[event].index[NEW]].name.index)
            return (int)spin;
    return -1;
}

bool subject_event_is_simulated(const struct subject *s, size_t event) {
    event_set simulated = 0;
    for (size_t i = 0; i < s->state->rate_counts[NEW]; i++)
        simulated |= s->state->rates[NEW][i].misses | s->state->rates[NEW][i].accesses;
    const struct event_info *info = &s->events.items[event];
    return event_set_has(simulated, info->index[NEW]) && strcmp(info->name, "Ir") != 0;
}

struct chooser {
    const struct view *v;
    size_t *events;
    size_t count;
};

static int64_t total_of(const struct view *v, int event) {
    return event < 0 ? 0
                     : view_analysis(v, NEW)->totals[v->subject->events.items[event].index[NEW]];
}

static void choose(struct chooser *c, int event) {
    for (size_t i = 0; i < c->count; i++)
        if ((int)c->events[i] == event)
            return;
    if (event >= 0)
        c->events[c->count++] = (size_t)event;
}

static void choose_if_counted(struct chooser *c, int event) {
    if (total_of(c->v, event))
        choose(c, event);
}

static bool has_telling_samples(const struct view *v, int time) {
    enum { TELLING_SAMPLES = 50 };
    const struct subject *s = v->subject;
    return time >= 0 &&
           total_of(v, time) / TELLING_SAMPLES >=
               MAX(s->options.sides[NEW].profile->events[s->events.items[time].index[NEW]].period,
                   1);
}

/* `samples` is an event to pass over, or -1. */
static void choose_usual(struct chooser *c, int samples) {
    enum { FOREIGN_EVENTS = 3 };
    const struct subject *s = c->v->subject;
    int time = subject_find_event(s, "cpu_ns");
    if (has_telling_samples(c->v, time))
        choose(c, time);
    choose(c, subject_find_event(s, "Ir"));
    choose(c, time);
    choose_if_counted(c, subject_find_event(s, "wait_ns"));
    choose_if_counted(c, subject_find_event(s, "flops"));
    bool is_foreign = !c->count;
    for (int event = 0; is_foreign && event < (int)s->events.count; event++)
        if (c->count < FOREIGN_EVENTS && event != samples)
            choose_if_counted(c, event);
    if (!c->count)
        choose(c, 0);
}

/* Whoever simulates caches or branches is after the misses. Estimated cycles weigh them all, and of
 * each pair of events the larger gets a column. */
static void choose_misses(struct chooser *c) {
    static const char *const pairs[][2] = {{"D1mr", "D1mw"}, {"DLmr", "DLmw"}, {"Bcm", "Bim"}};
    const struct subject *s = c->v->subject;
    int cycles = subject_find_event(s, CYCLES_EVENT), time = subject_find_event(s, "cpu_ns");
    if (!total_of(c->v, cycles))
        return;
    if (has_telling_samples(c->v, time))
        choose(c, time);
    choose(c, cycles);
    choose_if_counted(c, subject_find_event(s, "wasted_bytes"));
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        int first = subject_find_event(s, pairs[i][0]), second = subject_find_event(s, pairs[i][1]);
        choose_if_counted(c, total_of(c->v, first) >= total_of(c->v, second) ? first : second);
    }
}

size_t view_telling_events(const struct view *v, size_t *events) {
    struct chooser c = {v, events, 0};
    /* Instructions do not vary from run to run. */
    if (subject_is_comparison(v->subject)) {
        choose(&c, MAX(subject_find_event(v->subject, "Ir"), 0));
        return c.count;
    }
    choose_if_counted(&c, subject_find_event(v->subject, "peak_bytes"));
    if (c.count)
        choose_if_counted(&c, subject_find_event(v->subject, "allocs"));
    choose_misses(&c);
    choose_usual(&c, subject_find_event(v->subject, "samples")); /* pprof has it again as time */
    return c.count;
}

size_t view_all_events(const struct view *v, size_t *events) {
    struct chooser c = {v, events, 0};
    choose_usual(&c, -1);
    for (size_t event = 0; event < v->subject->events.count; event++)
        choose(&c, (int)event);
    return c.count;
}
