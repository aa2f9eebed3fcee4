#include "analysis/diff/gate.h"

#include "base/text.h"

#include <math.h>

bool diff_function_matches(const struct diff_function *f, const char *pattern) {
    static const char *const forms[][2] = {{"", ""}, {"", "(*"}, {"*::", ""}, {"*::", "(*"}};
    if (!diff_node(f))
        return false;
    bool matches = text_matches_wildcard(pattern, diff_node(f)->name);
    for (size_t i = 0; !matches && i < COUNT_OF(forms); i++) {
        char *form = xasprintf("%s%s%s", forms[i][0], pattern, forms[i][1]);
        matches = text_matches_wildcard(form, f->name);
        free(form);
    }
    return matches;
}

/* In whole numbers, so that a rise of exactly the limit passes. */
static bool is_above(int64_t old, int64_t current, double percent) {
    enum { PARTS = 1000000000 }; /* of one percent */
    __int128 limit = llround(fmin(percent, PARTS) * PARTS);
    return ((__int128)current - old) * 100 * PARTS > limit * llabs(old);
}

static void check_one(struct gate *gate, const struct diff *d, const char *event, uint32_t function,
                      double percent) {
    struct check check = {event, function, .limit = percent};
    for (enum side side = OLD; side < SIDES; side++) {
        const struct analysis *a = d->analyses[side];
        size_t index = (size_t)profile_find_event(a->profile, event);
        bool estimated = event_set_has(a->estimated_totals, index);
        check.costs[side] = function == NO_FUNCTION
                                ? a->totals[index]
                                : diff_inclusive(d, function, side, index, &estimated);
        check.estimated |= estimated;
    }
    check.failed = is_above(check.costs[OLD], check.costs[NEW], percent);
    gate->failures += check.failed;
    VEC_PUSH(&gate->checks, check);
}

static bool check_functions(struct gate *gate, const struct diff *d,
                            const struct gate_options *options, const char *pattern, double percent,
                            struct error *err) {
    bool in_new = false, in_old = false;
    for (uint32_t i = 0; i < d->functions.count; i++) {
        const struct diff_function *f = &d->functions.items[i];
        if (!diff_function_matches(f, pattern))
            continue;
        in_old |= f->in[OLD].node != NULL;
        in_new |= f->in[NEW].node != NULL;
        for (size_t event = 0; event < options->event_count; event++)
            check_one(gate, d, options->events[event], i, percent);
    }
    if (in_new)
        return true;
    if (in_old)
        error_set_cause(
            err, "no function of the new profile matches '%s', so its limit cannot be checked",
            pattern);
    else
        error_set_cause(err, "'%s' is no function of these profiles, nor an event of both",
                        pattern);
    return error_set_remedy(err, "give a name that 'arcprof report' lists; * and ? are wildcards");
}

static bool is_shared_event(const struct diff *d, const char *name) {
    return profile_find_event(d->analyses[OLD]->profile, name) >= 0 &&
           profile_find_event(d->analyses[NEW]->profile, name) >= 0;
}

bool gate_check(struct gate *gate, const struct diff *d, const struct gate_options *options,
                struct error *err) {
    *gate = (struct gate){0};
    bool ok = true;
    for (size_t i = 0; ok && i < options->limit_count; i++) {
        const struct limit *limit = &options->limits[i];
        if (limit->name && is_shared_event(d, limit->name)) {
            check_one(gate, d, limit->name, NO_FUNCTION, limit->percent);
        } else if (limit->name) {
            ok = check_functions(gate, d, options, limit->name, limit->percent, err);
        } else if (options->function_count) {
            for (size_t f = 0; ok && f < options->function_count; f++)
                ok = check_functions(gate, d, options, options->functions[f], limit->percent, err);
        } else {
            for (size_t event = 0; event < options->event_count; event++)
                check_one(gate, d, options->events[event], NO_FUNCTION, limit->percent);
        }
    }
    return ok;
}
