#include "analysis/diff/gate.h"

#include "analysis/diff/per_call.h"
#include "analysis/patterns/aliases.h"
#include "base/text.h"

#include <math.h>

static bool name_matches(const char *name, const char *pattern) {
    static const char *const forms[][2] = {{"", ""}, {"", "(*"}, {"*::", ""}, {"*::", "(*"}};
    bool matches = false;
    for (size_t i = 0; !matches && i < COUNT_OF(forms); i++) {
        char *form = xasprintf("%s%s%s", forms[i][0], pattern, forms[i][1]);
        matches = text_matches_wildcard(form, name);
        free(form);
    }
    return matches;
}

bool diff_function_matches(const struct diff *d, const struct diff_function *f,
                           const char *pattern) {
    if (!diff_node(f))
        return false;
    bool matches =
        text_matches_wildcard(pattern, diff_node(f)->name) || name_matches(f->name, pattern);
    enum side side = f->in[NEW].node ? NEW : OLD;
    char *names = func_machine_names(d->analyses[side]->profile, f->in[side].node->func);
    for (char *rest = names, *name; !matches && (name = strsep(&rest, "\n"));)
        matches = name_matches(name, pattern);
    free(names);
    return matches;
}

/* In whole numbers, so that a rise of exactly the limit passes. */
static bool is_above(int64_t old, int64_t current, double percent) {
    enum { PARTS = 1000000000 }; /* of one percent */
    __int128 limit = llround(fmin(percent, PARTS) * PARTS);
    return ((__int128)current - old) * 100 * PARTS > limit * llabs(old);
}

double check_value(const struct check *check, enum side side) {
    return (double)check->costs[side] / (double)MAX(check->calls[side], 1);
}

bool check_is_above(const struct check *check, double percent) {
    const double rounding = 1e-14;
    double old = check_value(check, OLD), rise = check_value(check, NEW) - old;
    if (isinf(percent))
        return false;
    return check_is_per_call(check) ? rise > fabs(old) * (percent / 100 + rounding)
                                    : is_above(check->costs[OLD], check->costs[NEW], percent);
}

/* One limit on its way to checks. */
struct checker {
    struct gate *gate;
    const struct diff *d;
    const struct gate_options *options;
    const char *const *events;
    size_t event_count;
    struct limit limit;
    struct error *err;
};

static bool count_calls(const struct checker *c, struct check *check) {
    for (enum side side = OLD; side < SIDES; side++) {
        const struct diff_function *f = &c->d->functions.items[check->function];
        check->calls[side] = diff_repetitions(c->d, check->function, side);
        check->is_of_iterations |= f->in[side].iterations != 0;
        check->estimated |= f->in[side].calls_estimated || f->in[side].iterations_estimated;
        if (f->in[side].node && check->calls[side] <= 0) {
            error_set_cause(
                c->err, "the %s profile counts no %s of %s, so --per-call has nothing to divide by",
                side == OLD ? "old" : "new", check->is_of_iterations ? "iterations" : "calls",
                f->name);
            return error_set_remedy(c->err, "record a build with -g by 'arcprof run', name another "
                                            "function, or leave out --per-call");
        }
    }
    return true;
}

static bool check_one(const struct checker *c, uint32_t function) {
    for (size_t event = 0; event < c->event_count; event++) {
        struct check check = {c->events[event], function, .limit = c->limit.percent,
                              .name = c->limit.name};
        for (enum side side = OLD; side < SIDES; side++) {
            const struct analysis *a = c->d->analyses[side];
            size_t index = (size_t)profile_find_event(a->profile, check.event);
            bool estimated = event_set_has(a->estimated_totals, index);
            check.costs[side] = function == NO_FUNCTION
                                    ? a->totals[index]
                                    : diff_inclusive(c->d, function, side, index, &estimated);
            check.estimated |= estimated;
        }
        if (c->options->per_call && !count_calls(c, &check))
            return false;
        check.failed = check_is_above(&check, check.limit);
        c->gate->failures += check.failed;
        VEC_PUSH(&c->gate->checks, check);
    }
    return true;
}

static bool check_functions(struct checker c, const char *pattern) {
    bool in_new = false, in_old = false;
    c.limit.name = pattern;
    for (uint32_t i = 0; i < c.d->functions.count; i++) {
        const struct diff_function *f = &c.d->functions.items[i];
        if (!diff_function_matches(c.d, f, pattern))
            continue;
        in_old |= f->in[OLD].node != NULL;
        in_new |= f->in[NEW].node != NULL;
        if (!check_one(&c, i))
            return false;
    }
    if (in_new || (!in_old && c.options->may_lack_functions))
        return true;
    if (in_old)
        error_set_cause(
            c.err, "no function of the new profile matches '%s', so its limit cannot be checked",
            pattern);
    else
        error_set_cause(c.err, "'%s' is no function of these profiles, nor an event of both",
                        pattern);
    return error_set_remedy(c.err,
                            "give a name that 'arcprof report' lists; * and ? are wildcards");
}

static bool check_named_functions(const struct checker *c) {
    bool ok = true;
    for (size_t i = 0; ok && i < c->options->function_count; i++)
        ok = check_functions(*c, c->options->functions[i]);
    return ok;
}

static bool check_total(const struct checker *c) {
    if (!c->options->per_call)
        return check_one(c, NO_FUNCTION);
    if (c->options->function_count)
        return check_named_functions(c);
    index_list repeated = diff_repeated_functions(c->d);
    bool ok = repeated.count || c->options->may_lack_functions || gate_refuse_per_call(c->err);
    for (size_t i = 0; ok && i < repeated.count; i++)
        ok = check_one(c, repeated.items[i]);
    VEC_FREE(&repeated);
    return ok;
}

bool gate_refuse_per_call(struct error *err) {
    error_set_cause(err, "--per-call finds no costly function that both sides call repeatedly");
    return error_set_remedy(err, "name one with --function, and record with 'arcprof run', which "
                                 "counts calls");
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
        struct checker c = {gate, d, options, options->events, options->event_count, *limit, err};
        if (limit->name && is_shared_event(d, limit->name)) {
            c.events = &limit->name;
            c.event_count = 1;
            ok = check_total(&c);
        } else if (limit->name) {
            ok = check_functions(c, limit->name);
        } else {
            ok = options->function_count ? check_named_functions(&c) : check_total(&c);
        }
    }
    return ok;
}
