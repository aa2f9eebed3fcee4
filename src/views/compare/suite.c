#include "views/compare/suite.h"

#include "base/text.h"
#include "views/compare/per_call.h"
#include "views/state.h"

#include <math.h>

struct measurement {
    double value;
    int64_t cost, calls;
    size_t run;
};

/* Of one check. */
struct measurements {
    VEC(struct measurement) in[SIDES];
};

const char *verdict_text(enum verdict verdict) {
    static const char *const texts[] = {
        [VERDICT_FAILED] = "failed", [VERDICT_NOISE] = "within noise",
        [VERDICT_PASSED] = "passed", [VERDICT_UNCHECKED] = "not checked",
        [VERDICT_NEW] = "new",       [VERDICT_MISSING] = "missing"};
    return texts[verdict];
}

void suite_init(struct suite *s) {
    *s = (struct suite){0};
    strings_init(&s->keys);
    strings_init(&s->sentences);
    strings_init(&s->matched_names);
}

static void forget_runs(struct suite *s) {
    for (size_t i = 0; i < s->measurements.count; i++)
        for (enum side side = OLD; side < SIDES; side++)
            VEC_FREE(&s->measurements.items[i].in[side]);
    VEC_FREE(&s->measurements);
    strings_free(&s->keys);
}

void suite_free(struct suite *s) {
    forget_runs(s);
    for (size_t i = 0; i < s->benchmarks.count; i++)
        VEC_FREE(&s->benchmarks.items[i].checks);
    for (size_t i = 0; i < s->warnings.count; i++)
        VEC_FREE(&s->warnings.items[i].benchmarks);
    VEC_FREE(&s->benchmarks);
    VEC_FREE(&s->warnings);
    strings_free(&s->sentences);
    strings_free(&s->matched_names);
    arena_free(&s->arena);
}

static struct benchmark *last_benchmark(struct suite *s) {
    return &s->benchmarks.items[s->benchmarks.count - 1];
}

struct benchmark *suite_add(struct suite *s, const char *name, const size_t *run_counts) {
    forget_runs(s);
    strings_init(&s->keys);
    VEC_PUSH(&s->benchmarks, (struct benchmark){name,
                                                {run_counts[OLD], run_counts[NEW]},
                                                .verdict = !run_counts[OLD]   ? VERDICT_NEW
                                                           : !run_counts[NEW] ? VERDICT_MISSING
                                                                              : VERDICT_UNCHECKED});
    return last_benchmark(s);
}

static void warn_of_benchmark(struct suite *s, const char *sentence) {
    str_id id = strings_intern(&s->sentences, sentence, SIZE_MAX);
    if (id.index > s->warnings.count)
        VEC_PUSH(&s->warnings, (struct suite_warning){.sentence = strings_text(&s->sentences, id)});
    struct suite_warning *warning = &s->warnings.items[id.index - 1];
    const char *name = last_benchmark(s)->name;
    if (!warning->benchmarks.count ||
        warning->benchmarks.items[warning->benchmarks.count - 1] != name)
        VEC_PUSH(&warning->benchmarks, name);
}

/* Benchmarks that are merely numbered would pass for runs, and their differences for noise. */
static void compare_with_first_run(struct suite *s, size_t run, const struct view *v) {
    for (enum side side = OLD; side < SIDES; side++) {
        const char *command = profile_fact(v->subject->options.sides[side].profile, "command");
        command = command ? command : "";
        if (!run)
            s->commands[side] = arena_strdup(&s->arena, command);
        if (strcmp(command, s->commands[side]) != 0)
            warn_of_benchmark(s,
                              "Its runs have different commands, yet their spread is taken for "
                              "noise. Only runs of one benchmark may be named NAME.1, NAME.2, ...");
    }
}

static const struct function_info *checked_function(const struct view *v,
                                                    const struct check *check) {
    return check->function == NO_FUNCTION ? NULL : &v->subject->functions.items[check->function];
}

/* Functions have other numbers in every comparison, so a check is known by names. */
static size_t find_check(struct suite *s, const struct view *v, const struct check *check) {
    const struct function_info *f = checked_function(v, check);
    char *key = xasprintf("%s\n%a\n%s\n%s\n%s", check->event, check->limit, f ? f->name : "",
                          f ? f->file : "", f ? text_base_name(f->object) : "");
    size_t index = strings_intern(&s->keys, key, SIZE_MAX).index - 1;
    free(key);
    if (index < s->measurements.count)
        return index;
    const struct subject *subject = v->subject;
    struct suite_check added = {
        *check, f ? arena_strdup(&s->arena, f->name) : NULL,
        .unit = subject->events.items[subject_find_event(subject, check->event)].unit};
    added.check.event = arena_strdup(&s->arena, check->event);
    VEC_PUSH(&last_benchmark(s)->checks, added);
    VEC_PUSH(&s->measurements, (struct measurements){0});
    return index;
}

void suite_add_run(struct suite *s, size_t run, struct view *v, const struct gate *gate) {
    struct benchmark *b = last_benchmark(s);
    size_t count;
    const char *const *warnings = view_warnings(v, &count);
    for (size_t i = 0; i < count; i++)
        warn_of_benchmark(s, warnings[i]);
    compare_with_first_run(s, run, v);
    for (size_t i = 0; i < gate->checks.count; i++) {
        const struct check *check = &gate->checks.items[i];
        size_t index = find_check(s, v, check);
        b->checks.items[index].check.estimated |= check->estimated;
        strings_intern(&s->matched_names, check->event, SIZE_MAX);
        if (check->name)
            strings_intern(&s->matched_names, check->name, SIZE_MAX);
        for (enum side side = OLD; side < SIDES; side++) {
            struct measurements *m = &s->measurements.items[index];
            size_t own = MIN(run, b->run_counts[side] - 1), known = m->in[side].count;
            if (!known || m->in[side].items[known - 1].run != own)
                VEC_PUSH(&m->in[side],
                         (struct measurement){check_value(check, side), check->costs[side],
                                              check->calls[side], own});
        }
    }
}

bool suite_has_checked(struct suite *s, const char *name) {
    for (size_t i = 1; i < s->matched_names.texts.count; i++)
        if (strcmp(s->matched_names.texts.items[i], name) == 0)
            return true;
    return false;
}

static int compare_measurements(const void *left, const void *right) {
    const struct measurement *l = left, *r = right;
    return l->value != r->value ? COMPARE(l->value, r->value) : COMPARE(l->run, r->run);
}

/* The median of an even number is the lower one, so that it is a run that can be explained. */
static void judge_check(struct suite_check *c, struct measurements *m) {
    double range = NAN;
    for (enum side side = OLD; side < SIDES; side++) {
        VEC_SORT(&m->in[side], compare_measurements);
        const struct measurement *runs = m->in[side].items;
        size_t last = m->in[side].count - 1;
        c->check.costs[side] = runs[last / 2].cost;
        c->check.calls[side] = runs[last / 2].calls;
        c->runs[side] = runs[last / 2].run;
        if (last)
            range = fmax(range, runs[last].value - runs[0].value);
    }
    double old = check_value(&c->check, OLD);
    c->noise = range == 0 ? 0 : 100 * range / fabs(old);
    c->verdict = isinf(c->check.limit)                        ? VERDICT_UNCHECKED
                 : !check_is_above(&c->check, c->check.limit) ? VERDICT_PASSED
                 : check_value(&c->check, NEW) - old <= range ? VERDICT_NOISE
                                                              : VERDICT_FAILED;
    c->check.failed = c->verdict == VERDICT_FAILED;
}

static int compare_checks(const void *left, const void *right) {
    const struct suite_check *l = left, *r = right;
    int order = COMPARE(l->verdict, r->verdict);
    order = order ? order : COMPARE(check_percent(&r->check), check_percent(&l->check));
    order = order ? order : strcmp(l->function ? l->function : "", r->function ? r->function : "");
    return order ? order : strcmp(r->check.event, l->check.event);
}

void suite_judge(struct suite *s) {
    struct benchmark *b = last_benchmark(s);
    bool is_blind = false;
    for (size_t i = 0; i < b->checks.count; i++) {
        judge_check(&b->checks.items[i], &s->measurements.items[i]);
        is_blind |= b->checks.items[i].noise > b->checks.items[i].check.limit;
    }
    if (is_blind)
        warn_of_benchmark(s, "Its runs differ by more than the limit, so only a rise above that "
                             "noise can fail the gate.");
    VEC_SORT(&b->checks, compare_checks);
    if (b->checks.count)
        b->verdict = b->checks.items->verdict;
    else
        warn_of_benchmark(s, "It has none of the functions that are compared, so nothing in it "
                             "was checked.");
}

static bool is_same_check(const struct suite_check *c, const struct view *v,
                          const struct check *check) {
    const struct function_info *f = checked_function(v, check);
    return c->check.limit == check->limit && strcmp(c->check.event, check->event) == 0 &&
           (f && c->function ? strcmp(f->name, c->function) == 0 : !f && !c->function);
}

void suite_impose_verdicts(const struct benchmark *b, const struct view *v, struct gate *gate) {
    gate->failures = 0;
    for (size_t i = 0; i < gate->checks.count; i++) {
        struct check *check = &gate->checks.items[i];
        bool failed = false;
        for (size_t n = 0; check->failed && n < b->checks.count && b->checks.items[n].check.failed;
             n++)
            failed |= is_same_check(&b->checks.items[n], v, check);
        check->failed = failed;
        gate->failures += failed;
    }
}

/* Of those that moved the way that the check did, the one that moved most; or NO_FUNCTION. */
static uint32_t chief_of(struct view *v, const struct check *check, enum cause *cause) {
    uint32_t chief = NO_FUNCTION;
    double sign = check_value(check, NEW) - check_value(check, OLD);
    if (check_is_per_call(check)) {
        call_part_list parts = view_call_parts(v, check, SIZE_MAX);
        for (size_t i = parts.count; i--;)
            if (parts.items[i].change * sign > 0) {
                chief = parts.items[i].function;
                *cause = parts.items[i].cause;
            }
        VEC_FREE(&parts);
        return chief;
    }
    struct query query = v->query;
    uint32_t checked = check->function;
    query.event = (size_t)subject_find_event(v->subject, check->event);
    if (checked != NO_FUNCTION && !query.focus.count)
        query.focus = (index_list){&checked, 1, 1};
    bool is_other = query.event != v->query.event || query.focus.count != v->query.focus.count;
    struct view *below = is_other ? view_open(v->subject, &query) : v;
    const index_list *changed = view_changes(below).changed;
    for (size_t i = 0; chief == NO_FUNCTION && i < changed->count; i++) {
        struct change_row row = view_change(below, changed->items[i]);
        chief = (double)row.change.value * sign > 0 ? row.function : NO_FUNCTION;
        *cause = row.cause;
    }
    if (is_other)
        view_close(below);
    return chief;
}

void suite_find_chief(struct suite *s, struct view *v, const struct gate *gate) {
    struct benchmark *b = last_benchmark(s);
    for (size_t i = 0; i < gate->checks.count; i++) {
        const struct check *worst = &b->checks.items->check;
        if (!is_same_check(b->checks.items, v, &gate->checks.items[i]) ||
            memcmp(worst->costs, gate->checks.items[i].costs, sizeof worst->costs) != 0)
            continue;
        uint32_t chief = chief_of(v, &gate->checks.items[i], &b->cause);
        if (chief != NO_FUNCTION)
            b->chief = arena_strdup(&s->arena, function_label(&v->subject->functions.items[chief]));
        return;
    }
}

static int compare_benchmarks(const void *left, const void *right) {
    const struct benchmark *l = left, *r = right;
    int order = COMPARE(l->verdict, r->verdict);
    order = order ? order : COMPARE(!l->checks.count, !r->checks.count);
    if (!order && l->checks.count)
        order =
            COMPARE(check_percent(&r->checks.items->check), check_percent(&l->checks.items->check));
    return order ? order : strverscmp(l->name, r->name);
}

void suite_finish(struct suite *s) {
    VEC_SORT(&s->benchmarks, compare_benchmarks);
    for (size_t i = 0; i < s->benchmarks.count; i++)
        s->counts[s->benchmarks.items[i].verdict]++;
}
