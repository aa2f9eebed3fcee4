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
