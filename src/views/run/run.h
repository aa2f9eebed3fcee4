/* How NEW's run went as a whole, and how its ranks shared the work. */
#pragma once

#include "analysis/balance.h"
#include "analysis/metrics.h"
#include "model/caches.h"
#include "views/view.h"

/* A choice of units does not narrow these, but for the counts that the profile does not state.
 * Whatever is not known is 0. */
struct run_summary {
    const char *command, *ending; /* an exit status or "signal N"; either may be NULL */
    int64_t wall_ns, cpu_ns;
    double cores_busy;
    int64_t processes, threads, parts;
    bool states_threads; /* else they are counted from the units */
    int64_t peak_bytes, page_faults, major_faults;
    bool holds_profiler; /* the engine ran inside the program, so those figures take it in */
    int64_t profiler_ns; /* sampled time in the profiler's own code, which no function has */
    double profiler_percent;

    bool has_cycles;
    struct figure cycles;
    char cycles_formula[FORMULA_SIZE];
};

struct run_summary view_run(struct view *v);

/* The caller frees it with balance_free(). It has no ranks if the view is narrowed, since they tell
 * of the whole. */
struct balance view_balance(struct view *v);
/* How far a value lies above a range's mean, in percent. */
double range_excess(const struct range *range, int64_t value);
/* A value in percent of the range's greatest. */
double range_share(const struct range *range, int64_t value);
/* Whether a function's greatest self cost is above its mean by more than chance, and by `percent`
 * of the mean work. */
bool view_is_uneven(const struct view *v, const struct balance *b, const struct function_load *f,
                    double percent);
