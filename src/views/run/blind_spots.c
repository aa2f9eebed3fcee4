#include "views/run/blind_spots.h"

#include "analysis/runtimes/languages.h"
#include "model/runtimes.h"
#include "views/functions.h"
#include "views/state.h"

static double kernel_percent(const struct profile *p) {
    /* Starting a process, and the engine in it, is all but wholly the kernel's work. */
    enum { START_NS = 20 * 1000 * 1000 };
    double kernel = (double)profile_number_fact(p, "kernel_ns");
    double all = (double)profile_number_fact(p, "cpu_ns");
    double starts = (double)START_NS * (double)MAX(profile_number_fact(p, "processes"), 1);
    return all && kernel - starts > all / 2 ? MIN(100 * kernel / all, 100) : 0;
}

static double turns_percent(const struct view *v, const struct profile *p) {
    enum { TELLING_PERCENT = 10 };
    int event = profile_find_event(p, "Ir");
    if (event < 0 || v->event->index[NEW] != (size_t)event || p->totals[event] <= 0 ||
        v->totals[NEW].cost.value != p->totals[event])
        return 0;
    double percent = 100 * (double)profile_number_fact(p, "rep_turns") / (double)p->totals[event];
    return percent >= TELLING_PERCENT && percent <= 100 ? percent : 0;
}

/* A sampled stack may not lead from nameless code back to the interpreter that generated it. */
static const char *nameless_interpreter(struct view *v) {
    const struct subject *s = v->subject;
    const struct languages *languages = &s->state->owners[NEW]->languages;
    if (!languages->has_interpreter || languages->has_scripts)
        return NULL;
    const char *advice = NULL;
    int64_t most = -1, within = 0;
    for (uint32_t function = 0; function < s->functions.count; function++) {
        const struct function_info *f = &s->functions.items[function];
        const char *says = runtime_says(ROLE_INTERPRETER, f->name, f->object);
        if (!says && !object_is_generated(f->object))
            continue;
        struct costs costs = view_function(v, function).in[NEW];
        within += costs.self.value;
        if (says && costs.inclusive.value > most) {
            most = costs.inclusive.value;
            advice = says;
        }
    }
    return MAX(most, within) > v->totals[NEW].cost.value / 2 ? advice : NULL;
}

static bool waits_include_queueing(const struct profile *p) {
    enum { TELLING_NS = 10 * 1000 * 1000 };
    int event = profile_find_event(p, "wait_ns");
    return event >= 0 && p->totals[event] >= TELLING_NS &&
           profile_number_fact(p, "threads") > MAX(profile_number_fact(p, "processes"), 1);
}

struct blind_spots view_blind_spots(struct view *v) {
    const struct profile *p = view_analysis(v, NEW)->profile;
    struct blind_spots spots = {kernel_percent(p),
                                .turns_function = profile_fact(p, "rep_function"),
                                .interpreter = nameless_interpreter(v),
                                .waits_include_queueing = waits_include_queueing(p)};
    spots.turns_percent = spots.turns_function ? turns_percent(v, p) : 0;
    return spots;
}

const char *view_how_to_get_lines(struct view *v, uint32_t function) {
    if (object_is_generated(v->subject->functions.items[function].object))
        return NULL;
    return languages_is_go(&v->subject->state->owners[NEW]->languages,
                           subject_func(v->subject, NEW, function)->object)
               ? "Use go build without -ldflags -s or -w"
               : "Build with -g";
}
