/* `arcprof diff --format json`, which docs/reports/diff.md describes. */
#include "render/text/compare/changes.h"

enum { JSON_VERSION = 1 };

static const char *const side_names[SIDES] = {"old", "new"};

static void write_change(struct json *json, int64_t old, int64_t current) {
    int64_t change = diff_change(old, current);
    json_int(json, "old", old);
    json_int(json, "new", current);
    json_int(json, "change", change);
    json_double(json, "percent", change_percent(change, old));
}

static void write_totals(const struct change_report *c, struct json *json) {
    json_begin_object(json, "totals");
    for (size_t event = 0; event < c->view->subject->events.count; event++) {
        struct view *v = view_open_event(c->view, event);
        json_begin_object(json, v->event->name);
        write_change(json, v->totals[OLD].cost.value, v->totals[NEW].cost.value);
        json_end_object(json);
        view_close(v);
    }
    json_end_object(json);
}

void changes_check_json(struct json *json, const struct check *check, const char *function) {
    json_string(json, "event", check->event);
    json_string(json, "function", function);
    if (check_is_per_call(check)) {
        json_double(json, "old", check_value(check, OLD));
        json_double(json, "new", check_value(check, NEW));
        json_double(json, "change", check_value(check, NEW) - check_value(check, OLD));
        json_double(json, "percent", check_percent(check));
        json_string(json, "per", check_repetition(check));
        json_int(json, "old_calls", check->calls[OLD]);
        json_int(json, "new_calls", check->calls[NEW]);
    } else {
        write_change(json, check->costs[OLD], check->costs[NEW]);
    }
    json_double(json, "limit", check->limit);
    json_bool(json, "passed", !check->failed);
    if (check->estimated)
        json_bool(json, "estimated", true);
}

static void write_checks(const struct change_report *c, struct json *json) {
    json_bool(json, "passed", !c->gate->failures);
    json_begin_array(json, "checks");
    for (size_t i = 0; i < c->gate->checks.count; i++) {
        const struct check *check = &c->gate->checks.items[i];
        bool is_total = check->function == NO_FUNCTION;
        json_begin_object(json, NULL);
        changes_check_json(json, check,
                           is_total ? NULL : printer_function(c->printer, check->function)->name);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_side(struct json *json, const char *key, struct compared_function f) {
    const struct {
        const char *key;
        struct figure figure;
    } figures[] = {{"calls", f.costs.calls},
                   {"self", f.costs.self},
                   {"inclusive", f.costs.inclusive},
                   {"share", f.share}};
    if (!f.costs.is_there) {
        json_null(json, key);
        return;
    }
    json_begin_object(json, key);
    json_string(json, "name", f.info.name);
    json_string(json, "file", f.info.file);
    json_count(json, "line", f.info.line ? (int64_t)f.info.line : -1);
    json_string(json, "object", f.info.object);
    json_bool(json, "inlined", f.info.inlined);
    json_count(json, figures->key, figures->figure.value);
    for (size_t i = 1; i < COUNT_OF(figures); i++)
        json_int(json, figures[i].key, figures[i].figure.value);
    json_begin_array(json, "estimated");
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        if (figures[i].figure.estimated)
            json_string(json, NULL, figures[i].key);
    json_end_array(json);
    json_end_object(json);
}

static void write_function(const struct change_report *c, struct json *json, uint32_t function,
                           bool has_path) {
    struct change_row row = view_change(c->view, function);
    json_begin_object(json, NULL);
    json_string(json, "name", printer_function(c->printer, function)->name);
    json_int(json, "change", row.change.value);
    json_string(json, "cause", diff_cause_text(row.cause));
    json_int(json, "change_from_calls", row.from_calls);
    if (has_path) {
        index_list path = view_change_path(c->view, function);
        json_begin_array(json, "path");
        for (size_t i = 0; i < path.count; i++)
            json_string(json, NULL, printer_function(c->printer, path.items[i])->name);
        json_end_array(json);
        VEC_FREE(&path);
    } else {
        json_null(json, "path");
    }
    for (enum side side = OLD; side < SIDES; side++)
        write_side(json, side_names[side], view_compared(c->view, function, side));
    json_end_object(json);
}

void changes_json(struct change_report *c) {
    struct json *json = c->page->json;
    struct changes all = view_changes(c->view);
    size_t count;
    const char *const *warnings = view_warnings(c->view, &count);
    json_int(json, "version", JSON_VERSION);
    json_string(json, "event", c->view->event->name);
    write_change(json, c->view->totals[OLD].cost.value, c->view->totals[NEW].cost.value);
    write_totals(c, json);
    write_checks(c, json);
    json_begin_array(json, "warnings");
    for (size_t i = 0; i < count; i++)
        json_string(json, NULL, warnings[i]);
    json_end_array(json);
    json_bool(json, "charges_libraries", all.charges_libraries);
    json_int(json, "change_outside", all.outside);
    json_begin_array(json, "functions");
    for (size_t i = 0; i < c->rows.count; i++)
        write_function(c, json, c->rows.items[i], i < MOST_PATHS);
    json_end_array(json);
}
