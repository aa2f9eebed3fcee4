/* `arcprof diff --format json`, which docs/diff.md describes. */
#include "render/text/changes.h"

#include <math.h>

enum { JSON_VERSION = 1 };

static const char *const side_names[SIDES] = {"old", "new"};

static void write_change(struct json *json, int64_t old, int64_t current) {
    int64_t change = diff_change(old, current);
    json_int(json, "old", old);
    json_int(json, "new", current);
    json_int(json, "change", change);
    json_double(json, "percent", change ? 100 * (double)change / fabs((double)old) : 0);
}

static void write_totals(const struct changes *c, struct json *json) {
    const struct analysis *old = c->d->analyses[OLD], *current = c->d->analyses[NEW];
    json_begin_object(json, "totals");
    for (size_t event = 0; event < current->event_count; event++) {
        const char *name = view_event_name(c->views[NEW], event);
        int old_event = profile_find_event(old->profile, name);
        if (old_event < 0)
            continue;
        json_begin_object(json, name);
        write_change(json, old->totals[old_event], current->totals[event]);
        json_end_object(json);
    }
    json_end_object(json);
}

static void write_checks(const struct changes *c, struct json *json) {
    json_bool(json, "passed", !c->gate->failures);
    json_begin_array(json, "checks");
    for (size_t i = 0; i < c->gate->checks.count; i++) {
        const struct check *check = &c->gate->checks.items[i];
        bool is_total = check->function == NO_FUNCTION;
        json_begin_object(json, NULL);
        json_string(json, "event", check->event);
        json_string(json, "function",
                    is_total ? NULL : c->d->functions.items[check->function].name);
        write_change(json, check->costs[OLD], check->costs[NEW]);
        json_double(json, "limit", check->limit);
        json_bool(json, "passed", !check->failed);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_figures(struct json *json, const char *key, const struct diff_figures *in) {
    if (!in->node) {
        json_null(json, key);
        return;
    }
    json_begin_object(json, key);
    json_string(json, "name", in->node->name);
    json_string(json, "file", in->node->file);
    json_count(json, "line", in->node->line ? (int64_t)in->node->line : -1);
    json_string(json, "object", in->node->object);
    json_bool(json, "inlined", in->only_inlined);
    json_count(json, "calls", in->calls);
    json_int(json, "self", in->self);
    json_int(json, "inclusive", in->inclusive);
    json_int(json, "share", in->share);
    json_begin_array(json, "estimated");
    if (in->calls_estimated)
        json_string(json, NULL, "calls");
    if (in->inclusive_estimated)
        json_string(json, NULL, "inclusive");
    if (in->share_estimated)
        json_string(json, NULL, "share");
    json_end_array(json);
    json_end_object(json);
}

static void write_function(const struct diff *d, struct json *json, uint32_t function,
                           bool has_path) {
    const struct diff_function *f = &d->functions.items[function];
    json_begin_object(json, NULL);
    json_string(json, "name", f->name);
    json_int(json, "change", f->change);
    json_string(json, "cause", diff_cause_text(f->cause));
    json_int(json, "change_from_calls", f->from_calls);
    if (has_path) {
        index_list path = diff_path_to(d, function);
        json_begin_array(json, "path");
        for (size_t i = 0; i < path.count; i++)
            json_string(json, NULL, d->functions.items[path.items[i]].name);
        json_end_array(json);
        VEC_FREE(&path);
    } else {
        json_null(json, "path");
    }
    for (enum side side = OLD; side < SIDES; side++)
        write_figures(json, side_names[side], &f->in[side]);
    json_end_object(json);
}

void changes_json(struct changes *c) {
    struct json *json = c->page->json;
    const struct diff *d = c->d;
    json_int(json, "version", JSON_VERSION);
    json_string(json, "event", d->event_name);
    write_change(json, d->totals[OLD], d->totals[NEW]);
    write_totals(c, json);
    write_checks(c, json);
    json_begin_array(json, "warnings");
    for (size_t i = 0; i < d->warnings.count; i++)
        json_string(json, NULL, d->warnings.items[i]);
    json_end_array(json);
    json_bool(json, "charges_libraries", d->charges_libraries);
    json_int(json, "change_outside", diff_change(d->outside[OLD], d->outside[NEW]));
    json_begin_array(json, "functions");
    for (size_t i = 0; i < c->rows.count; i++)
        write_function(d, json, c->rows.items[i], i < MOST_PATHS);
    json_end_array(json);
}
