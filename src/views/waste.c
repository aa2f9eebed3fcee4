#include "views/waste.h"

#include "views/run/run.h"
#include "views/state.h"

enum { NOTABLE_SHARE = 200 }; /* a line that fetches one byte in so many */

static int64_t cost_of(const struct profile *p, const int64_t *costs, const char *name) {
    int event = profile_find_event(p, name);
    return event < 0 ? 0 : costs[event];
}

static int64_t data_line_bytes(const struct subject *s) {
    struct cache_info caches[MAX_CACHES];
    for (size_t i = profile_caches(s->options.sides[NEW].profile, caches); i--;)
        if (strcmp(caches[i].name, "D1") == 0)
            return caches[i].line_bytes;
    return 0;
}

static struct waste waste_of(const struct view *v, const int64_t *costs) {
    const struct profile *p = view_analysis(v, NEW)->profile;
    struct waste waste = {.fetched_bytes = cost_of(p, costs, "fetched_bytes"),
                          .wasted_bytes = cost_of(p, costs, "wasted_bytes")};
    if (!waste.fetched_bytes && profile_find_event(p, "SpLoss1") >= 0) {
        int64_t misses = saturated_sum(cost_of(p, costs, "D1mr"), cost_of(p, costs, "D1mw"));
        misses = saturated_sum(misses, cost_of(p, costs, "I1mr"));
        waste = (struct waste){.wasted_bytes = cost_of(p, costs, "SpLoss1"), .estimated = true};
        if (__builtin_mul_overflow(misses, data_line_bytes(v->subject), &waste.fetched_bytes))
            return (struct waste){0};
    }
    if (waste.fetched_bytes <= 0 || waste.wasted_bytes < 0)
        return (struct waste){0};
    waste.fetched_bytes = MAX(waste.fetched_bytes, waste.wasted_bytes);
    waste.percent = 100 * (double)waste.wasted_bytes / (double)waste.fetched_bytes;
    return waste;
}

struct waste view_waste(const struct view *v) {
    return waste_of(v, view_analysis(v, NEW)->totals);
}

struct waste view_waste_of_line(const struct view *v, const int64_t *self) {
    struct waste waste = subject_is_comparison(v->subject) ? (struct waste){0} : waste_of(v, self);
    return waste.fetched_bytes && waste.fetched_bytes >= view_waste(v).fetched_bytes / NOTABLE_SHARE
               ? waste
               : (struct waste){0};
}
