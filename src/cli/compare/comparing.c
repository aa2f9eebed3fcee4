#include "cli/compare/comparing.h"

#include "cli/loading.h"

#include <math.h>
#include <unistd.h>

static bool require_file(const char *path, enum side side, struct error *err) {
    if (strcmp(path, "-") == 0 || access(path, F_OK) == 0)
        return true;
    if (side == NEW) {
        error_set_cause(err, "there is no profile %s", path);
        return error_set_remedy(err, "name two profiles, or make one with 'arcprof run PROGRAM'");
    }
    error_set_cause(err, "there is no baseline: %s does not exist", path);
    return error_set_remedy(err,
                            "profile the old build with 'arcprof run -o FILE PROGRAM'; a second "
                            "plain run keeps the first as " DEFAULT_PROFILE ".old");
}

/* Adds those of the functions that are not listed yet, and frees their list. */
static void add_rows(struct comparing *c, index_list functions) {
    index_list *rows = &c->changes.rows;
    bool *is_listed = xcalloc(c->reading.subject.functions.count, sizeof *is_listed);
    for (size_t i = 0; i < rows->count; i++)
        is_listed[rows->items[i]] = true;
    for (size_t i = 0; i < functions.count; i++) {
        if (!is_listed[functions.items[i]])
            VEC_PUSH(rows, functions.items[i]);
        is_listed[functions.items[i]] = true;
    }
    free(is_listed);
    VEC_FREE(&functions);
}

static bool choose_named_rows(struct comparing *c, struct error *err) {
    const string_list *patterns = &c->config->reading->functions;
    for (size_t i = 0; i < patterns->count; i++) {
        index_list found = {0};
        if (!view_find_compared(c->changes.view, patterns->items[i], &found) &&
            !c->config->is_in_suite) {
            error_set_cause(err, "no function of these profiles matches '%s'", patterns->items[i]);
            return error_set_remedy(
                err, "give a name that 'arcprof report' lists; * and ? are wildcards");
        }
        add_rows(c, found);
    }
    return true;
}

/* People get the rows that each explain a hundredth of all change; scripts get every difference. */
static void choose_rows(struct comparing *c) {
    const struct reading_config *config = c->config->reading;
    struct view *v = c->changes.view;
    bool for_people = page_is_for_people(c->changes.page);
    bool is_limited = config->top || config->threshold >= 0;
    c->changes.lists_all = !is_limited && (config->all || !for_people);
    c->changes.rows =
        is_limited || c->changes.lists_all
            ? view_changes_above(v, MAX(config->threshold, 0), config->top ? config->top : SIZE_MAX)
            : view_leading_changes(v, NO_FUNCTION);
    if (c->changes.lists_all && !for_people)
        view_add_unchanged(v, config->all, &c->changes.rows);
}

/* A limit on a function is on its inclusive cost, which may change while its own share does not. */
static void explain_limits(struct comparing *c) {
    enum { MOST_EXPLAINED = 10 };
    struct view *v = c->changes.view;
    size_t explained = 0;
    for (size_t i = 0; i < c->gate.checks.count && explained < MOST_EXPLAINED; i++) {
        const struct check *check = &c->gate.checks.items[i];
        if (!check->failed || check->function == NO_FUNCTION ||
            strcmp(check->event, v->event->name) != 0)
            continue;
        index_list own = {0};
        index_list below = view_leading_changes(v, check->function);
        /* Its callees' shares may be the same too, if another caller now asks less of them. */
        if (view_change(v, check->function).change.value || !below.count)
            VEC_PUSH(&own, check->function);
        add_rows(c, own);
        add_rows(c, below);
        explained++;
    }
    for (size_t i = 0; !explained && i < MIN(c->changes.named_rows, MOST_EXPLAINED); i++)
        add_rows(c, view_leading_changes(v, c->changes.rows.items[i]));
}

bool comparing_open(struct comparing *c, const struct comparing_config *config,
                    const string_list files[SIDES], struct error *err) {
    static const struct limit no_limit = {.percent = INFINITY};
    *c = (struct comparing){.config = config};
    struct reading *r = &c->reading;
    if (!reading_open_sides(r, config->reading, files, err))
        return false;
    const string_list *functions = &r->config->functions;
    const char *events[PROFILE_MAX_EVENTS];
    r->query.my_code = !c->config->by_self;
    reading_open_printer(r);
    c->changes =
        (struct change_report){&r->printer, &r->page, r->printer.views[0], .gate = &c->gate};
    for (size_t i = 0; i < r->event_count; i++)
        events[i] = r->subject.events.items[r->events[i]].name;
    struct gate_options gate = {config->limits,   config->limit_count, events,
                                r->event_count,   functions->items,    functions->count,
                                config->per_call, config->is_in_suite};
    if (!gate.limit_count && (config->per_call || config->is_in_suite)) {
        gate.limits = &no_limit;
        gate.limit_count = 1;
    }
    cli_begin_work("Comparing", &r->subject.options.sides[NEW]);
    bool ok = choose_named_rows(c, err) && view_check_limits(c->changes.view, &gate, &c->gate, err);
    cli_end_work();
    return ok;
}

void comparing_close(struct comparing *c) {
    VEC_FREE(&c->changes.rows);
    VEC_FREE(&c->gate.checks);
    reading_free(&c->reading);
}

/* In a suite, a failed function is explained by what lies below it alone. */
static void choose_all_rows(struct comparing *c) {
    bool takes_leading = !c->config->is_in_suite || !page_is_for_people(c->changes.page);
    for (size_t i = 0; i < c->gate.checks.count; i++)
        takes_leading |=
            c->gate.checks.items[i].failed && c->gate.checks.items[i].function == NO_FUNCTION;
    if (takes_leading && !c->config->reading->functions.count)
        choose_rows(c);
    c->changes.named_rows = c->changes.rows.count;
    if (c->config->explains_limits && page_is_for_people(c->changes.page))
        explain_limits(c);
}

static bool has_failed_in(const struct gate *gate, const char *event) {
    for (size_t i = 0; i < gate->checks.count; i++)
        if (gate->checks.items[i].failed && strcmp(gate->checks.items[i].event, event) == 0)
            return true;
    return false;
}

/* The table is of one event, so a limit that another one passed gets a table of its own. */
static void explain_other_events(struct comparing *c) {
    const struct subject *s = &c->reading.subject;
    struct change_report first = c->changes;
    for (size_t event = 0; event < s->events.count; event++) {
        if (event == first.view->query.event ||
            !has_failed_in(&c->gate, s->events.items[event].name))
            continue;
        c->changes = (struct change_report){first.printer, first.page,
                                            view_open_event(first.view, event), .gate = first.gate};
        choose_all_rows(c);
        changes_of_other_event(&c->changes);
        VEC_FREE(&c->changes.rows);
        view_close(c->changes.view);
    }
    c->changes = first;
}

void comparing_explain(struct comparing *c, struct page *page) {
    c->changes.page = c->reading.printer.page = page;
    choose_all_rows(c);
    if (page->format == FORMAT_JSON)
        changes_json(&c->changes);
    if (c->config->per_call) {
        changes_per_call(&c->changes);
    } else if (page_is_for_people(page)) {
        if (has_failed_in(&c->gate, c->changes.view->event->name))
            changes_table(&c->changes);
        explain_other_events(c);
    }
}

static void write_changes(struct comparing *c) {
    struct reading *r = &c->reading;
    choose_all_rows(c);
    reading_begin(r);
    if (r->page.format == FORMAT_JSON)
        changes_json(&c->changes);
    changes_header(&c->changes);
    if (c->config->per_call) {
        changes_per_call(&c->changes);
    } else {
        c->config->write(&c->changes, c->config->state);
        if (c->config->explains_limits && page_is_for_people(&r->page))
            explain_other_events(c);
    }
    reading_end(r);
    /* The output is bound for a file, and the job's log should still say why it failed. */
    struct page log = page_for(stderr, FORMAT_TEXT);
    if (c->gate.failures && r->page.format != FORMAT_TEXT)
        changes_gate(&c->changes, &log);
}

int comparing_run(const struct comparing_config *config, const char *old_path,
                  const char *new_path) {
    struct error err;
    if (!require_file(new_path, NEW, &err) || !require_file(old_path, OLD, &err))
        return cli_fail(&err, EXIT_ERROR);
    struct comparing *c = xcalloc(1, sizeof *c);
    bool ok =
        comparing_open(c, config, (string_list[]){{&old_path, 1, 1}, {&new_path, 1, 1}}, &err);
    if (ok)
        write_changes(c);
    int status = !ok ? cli_fail(&err, EXIT_ERROR) : c->gate.failures ? EXIT_GATE : 0;
    comparing_close(c);
    free(c);
    return status;
}
