#include "views/run/run.h"

#include "views/state.h"

#include <math.h>
#include <stdio.h>

static void find_cycles(const struct analysis *a, struct run_summary *run) {
    const struct profile *p = a->profile;
    int event = profile_find_event(p, CYCLES_EVENT);
    struct cycle_model model = {0};
    if (event >= 0)
        run->cycles =
            (struct figure){a->totals[event], event_set_has(a->estimated_totals, (size_t)event)};
    run->has_cycles = event >= 0 || (metrics_cycle_model(p, &model) &&
                                     metrics_cycles(p, &model, a->totals, &run->cycles.value));
    snprintf(run->cycles_formula, sizeof run->cycles_formula, "%s",
             event >= 0 ? profile_text(p, p->events[event].formula) : model.formula);
}

struct run_summary view_run(struct view *v) {
    const struct analysis *a = view_analysis(v, NEW);
    const struct profile *p = a->profile;
    struct run_summary run = {profile_fact(p, "command"),
                              profile_fact(p, "exit"),
                              profile_number_fact(p, "wall_ns"),
                              profile_number_fact(p, "cpu_ns"),
                              .processes = profile_number_fact(p, "processes"),
                              .threads = profile_number_fact(p, "threads"),
                              .parts = (int64_t)view_count_units(v, BY_PART),
                              .peak_bytes = profile_number_fact(p, "peak_bytes"),
                              .page_faults = profile_number_fact(p, "page_faults"),
                              .major_faults = profile_number_fact(p, "major_faults")};
    run.cores_busy = run.wall_ns ? (double)run.cpu_ns / (double)run.wall_ns : 0;
    run.holds_profiler = profile_fact(p, "cpu_level");
    run.states_threads = run.threads;
    run.processes = run.processes ? run.processes : (int64_t)view_count_units(v, BY_PROCESS);
    run.threads = run.threads ? run.threads : (int64_t)view_count_units(v, BY_THREAD);
    int time = profile_find_event(p, "cpu_ns");
    run.profiler_ns = time < 0 ? 0 : profile_number_fact(p, "profiler_ns");
    if (run.profiler_ns)
        run.profiler_percent =
            100 * (double)run.profiler_ns / ((double)run.profiler_ns + (double)p->totals[time]);
    find_cycles(a, &run);
    return run;
}

/* Reads the next number of a text, and steps past it. */
static int64_t next_number(const char **text) {
    char *end;
    int64_t number = strtoll(*text + strcspn(*text, "0123456789"), &end, 10);
    *text = end;
    return number;
}

/* Valgrind's words, and ours: "D1 cache: 32768 B, 64 B, 8-way associative", or "direct-mapped". */
size_t subject_caches(const struct subject *s, struct cache_info *caches) {
    static const char word[] = " cache:";
    const struct profile *p = s->options.sides[NEW].profile;
    size_t count = 0;
    for (size_t i = 0; i < p->facts.count && count < MAX_CACHES; i++) {
        const char *text = profile_text(p, p->facts.items[i].value), *rest = strstr(text, word);
        if (strcmp(profile_text(p, p->facts.items[i].key), "desc") != 0 || rest != text + 2)
            continue;
        struct cache_info cache = {.name = {text[0], text[1]}};
        cache.bytes = next_number(&rest);
        cache.line_bytes = next_number(&rest);
        cache.ways = next_number(&rest);
        cache.ways = MAX(cache.ways, 1);
        size_t known = 0;
        while (known < count && strcmp(caches[known].name, cache.name) != 0)
            known++;
        if (cache.bytes > 0 && known == count)
            caches[count++] = cache;
    }
    return count;
}

struct balance view_balance(struct view *v) {
    struct balance b = {0};
    if (view_analysis(v, NEW) == &v->subject->state->wholes[NEW])
        balance_build(&b, view_analysis(v, NEW)->profile, v->event->index[NEW]);
    return b;
}

double range_excess(const struct range *range, int64_t value) {
    return range->mean ? 100 * ((double)value - range->mean) / fabs(range->mean) : 0;
}

double range_share(const struct range *range, int64_t value) {
    return percent_of(value, range->max);
}

bool view_is_uneven(const struct view *v, const struct balance *b, const struct function_load *f,
                    double percent) {
    double period = (double)view_analysis(v, NEW)->profile->events[v->event->index[NEW]].period;
    double excess = (double)f->self.max - f->self.mean;
    double chance = 2 * sqrt(fabs(f->self.mean) * period) + period;
    return !f->in_mpi && excess > chance && excess > percent / 100 * fabs(b->work.mean);
}
