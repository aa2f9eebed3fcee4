/* The members that every JSON report has. docs/reports/report.md describes them. */
#include "render/text/printer.h"
#include "views/run/run.h"

enum { JSON_VERSION = 1 };

/* Figures come one for each of the printer's views. */
static void write_costs(const struct printer *p, const char *key, const struct figure *costs) {
    json_begin_object(p->page->json, key);
    for (size_t i = 0; i < p->view_count; i++)
        json_int(p->page->json, p->views[i]->event->name, costs[i].value);
    json_end_object(p->page->json);
}

static void write_estimated(const struct printer *p, const char *key, const struct figure *costs,
                            bool are_inclusive) {
    json_begin_array(p->page->json, key);
    for (size_t i = 0; i < p->view_count; i++)
        if (costs[i].estimated || (are_inclusive && !p->views[i]->totals[NEW].has_inclusive))
            json_string(p->page->json, NULL, p->views[i]->event->name);
    json_end_array(p->page->json);
}

static void write_event_details(const struct printer *p) {
    static const char *const units[] = {
        [UNIT_COUNT] = "count", [UNIT_NANOSECONDS] = "nanoseconds", [UNIT_BYTES] = "bytes"};
    struct json *json = p->page->json;
    json_begin_object(json, "event_details");
    for (size_t i = 0; i < p->view_count; i++) {
        const struct view *v = p->views[i];
        const struct event *event = &printer_profile(p)->events[v->event->index[NEW]];
        json_begin_object(json, v->event->name);
        json_string(json, "description",
                    event->description.index ? printer_text(p, event->description) : NULL);
        json_string(json, "formula", event->formula.index ? printer_text(p, event->formula) : NULL);
        json_string(
            json, "accuracy",
            accuracy_names[v->totals[NEW].cost.estimated ? ACCURACY_ESTIMATED : event->self]);
        json_count(json, "period", event->period > 0 ? event->period : -1);
        json_bool(json, "has_inclusive", v->totals[NEW].has_inclusive);
        json_bool(json, "has_stacks", v->totals[NEW].has_stacks);
        json_string(json, "plain_name", v->event->plain);
        json_string(json, "unit", units[v->event->unit]);
        json_end_object(json);
    }
    json_end_object(json);
}

static void write_rates(const struct printer *p, uint32_t function) {
    struct rate_row rates[MAX_RATES];
    size_t count = view_rates(p->views[0], NEW, function, rates);
    if (!count)
        return;
    json_begin_object(p->page->json, "miss_percent");
    for (size_t i = 0; i < count; i++) {
        if (rates[i].accesses > 0)
            json_double(p->page->json, rates[i].key, rates[i].percent);
        else
            json_null(p->page->json, rates[i].key);
    }
    json_end_object(p->page->json);
}

/* Of a key that repeats, the first value stands, but the lines of a description are all kept. */
static void write_facts(const struct printer *p) {
    const struct profile *profile = printer_profile(p);
    struct table seen = table_make(sizeof(str_id), 0);
    struct buffer value = {0};
    json_begin_object(p->page->json, "facts");
    for (const struct fact *fact = profile->facts.items, *end = fact + profile->facts.count;
         fact < end; fact++) {
        if (!table_add_new(&seen, &fact->key))
            continue;
        bool has_lines = strcmp(printer_text(p, fact->key), "desc") == 0;
        value.count = 0;
        for (const struct fact *same = fact; same < (has_lines ? end : fact + 1); same++)
            if (same->key.index == fact->key.index)
                buffer_printf(&value, "%s%s", same == fact ? "" : "\n",
                              printer_text(p, same->value));
        json_string(p->page->json, printer_text(p, fact->key), buffer_text(&value));
    }
    json_end_object(p->page->json);
    buffer_free(&value);
    table_free(&seen);
}

static void write_caches(const struct printer *p) {
    struct json *json = p->page->json;
    struct cache_info caches[MAX_CACHES];
    size_t count = profile_caches(p->subject->options.sides[NEW].profile, caches);
    if (!count)
        return;
    json_begin_object(json, "caches");
    for (const struct cache_info *cache = caches; cache < caches + count; cache++) {
        json_begin_object(json, cache->name);
        json_int(json, "bytes", cache->bytes);
        json_int(json, "line_bytes", cache->line_bytes);
        json_int(json, "ways", cache->ways);
        json_end_object(json);
    }
    json_end_object(json);
}

void print_json_header(struct printer *p) {
    struct json *json = p->page->json;
    struct figure totals[PROFILE_MAX_EVENTS];
    json_int(json, "version", JSON_VERSION);
    json_begin_array(json, "events");
    for (size_t i = 0; i < p->view_count; i++) {
        json_string(json, NULL, p->views[i]->event->name);
        totals[i] = p->views[i]->totals[NEW].cost;
    }
    json_end_array(json);
    write_costs(p, "totals", totals);
    write_rates(p, NO_FUNCTION);
    size_t count;
    const char *const *warnings = view_warnings(p->views[0], &count);
    json_begin_array(json, "warnings");
    for (size_t i = 0; i < count; i++)
        json_string(json, NULL, warnings[i]);
    json_end_array(json);
    write_event_details(p);
    write_facts(p);
    write_caches(p);
}

static void write_margins(const struct printer *p, const char *key, const struct figure *costs) {
    bool is_open = false;
    for (size_t i = 0; i < p->view_count; i++) {
        int64_t margin = view_margin_amount(p->views[i], NEW, costs[i].value);
        if (margin < 0)
            continue;
        if (!is_open)
            json_begin_object(p->page->json, key);
        is_open = true;
        json_int(p->page->json, p->views[i]->event->name, margin);
    }
    if (is_open)
        json_end_object(p->page->json);
}

static void write_same_code(const struct printer *p, uint32_t function) {
    size_t count;
    const char *text = subject_same_code(p->subject, function, &count);
    if (!count)
        return;
    char *names = xstrdup(text), *rest = names;
    json_begin_array(p->page->json, "same_code");
    for (const char *name; (name = strsep(&rest, "\n"));)
        json_string(p->page->json, NULL, name);
    json_end_array(p->page->json);
    free(names);
}

static void write_function(const struct printer *p, uint32_t function) {
    const struct function_info *f = printer_function(p, function);
    struct json *json = p->page->json;
    struct figure self[PROFILE_MAX_EVENTS], with_inlined[PROFILE_MAX_EVENTS],
        inclusive[PROFILE_MAX_EVENTS];
    struct function_row row = {0};
    for (size_t i = p->view_count; i--;) {
        row = view_function(p->views[i], function);
        self[i] = row.in[NEW].self;
        with_inlined[i] = view_self_with_inlined(p->views[i], function);
        inclusive[i] = row.in[NEW].inclusive;
    }
    json_begin_object(json, NULL);
    json_int(json, "id", function);
    json_string(json, "name", f->name);
    json_string(json, "file", f->file);
    json_count(json, "line", f->line ? (int64_t)f->line : -1);
    json_string(json, "object", f->object);
    json_bool(json, "inlined", f->inlined);
    json_bool(json, "recursive", row.recursive);
    json_count(json, "calls", row.in[NEW].calls.value);
    write_costs(p, "self", self);
    write_costs(p, "self_with_inlined", with_inlined);
    write_costs(p, "inclusive", inclusive);
    write_estimated(p, "estimated", inclusive, true);
    write_estimated(p, "self_estimated", self, false);
    if (row.in[NEW].calls.estimated)
        json_bool(json, "calls_estimated", true);
    struct figure entries = view_entries(p->views[0], function);
    if (entries.value >= 0) {
        json_int(json, "entries", entries.value);
        json_bool(json, "entries_estimated", entries.estimated);
    }
    json_bool(json, "mine", f->is_mine);
    write_margins(p, "self_margin", self);
    write_margins(p, "inclusive_margin", inclusive);
    write_rates(p, function);
    double speed = view_speed(p->views[0], function);
    if (speed > 0)
        json_double(json, "instructions_per_ns", speed);
    write_same_code(p, function);
    json_end_object(json);
}

static void write_arc(const struct printer *p, const struct arc_row *arc) {
    struct json *json = p->page->json;
    struct figure inclusive[PROFILE_MAX_EVENTS], raw[PROFILE_MAX_EVENTS];
    for (size_t i = 0; i < p->view_count; i++) {
        struct arc_row row = i ? view_arc(p->views[i], arc->caller, arc->callee) : *arc;
        inclusive[i] = row.in[NEW].inclusive;
        raw[i].value = row.raw;
    }
    json_begin_object(json, NULL);
    json_string(json, "caller", printer_function(p, arc->caller)->name);
    json_string(json, "callee", printer_function(p, arc->callee)->name);
    json_int(json, "caller_id", arc->caller);
    json_int(json, "callee_id", arc->callee);
    json_bool(json, "inlined", printer_function(p, arc->callee)->inlined);
    json_count(json, "calls", arc->in[NEW].calls.value);
    write_costs(p, "inclusive", inclusive);
    write_costs(p, "raw_inclusive", raw);
    write_estimated(p, "estimated", inclusive, true);
    if (arc->in[NEW].calls.estimated)
        json_bool(json, "calls_estimated", true);
    if (arc->through_library)
        json_bool(json, "through_library", true);
    json_end_object(json);
}

void print_json_graph(struct printer *p, size_t top) {
    index_list ranked = view_functions_above(p->views[0], p->sort, p->threshold);
    bool *listed = xcalloc(p->subject->functions.count, sizeof *listed);
    json_begin_array(p->page->json, "functions");
    for (size_t i = 0; i < MIN(ranked.count, top); i++) {
        write_function(p, ranked.items[i]);
        listed[ranked.items[i]] = true;
    }
    json_end_array(p->page->json);
    json_begin_array(p->page->json, "arcs");
    for (uint32_t caller = 0; caller < p->subject->functions.count; caller++) {
        arc_list arcs = listed[caller] ? view_arcs_from(p->views[0], caller) : (arc_list){0};
        for (size_t i = 0; i < arcs.count; i++)
            if (listed[arcs.items[i].callee])
                write_arc(p, &arcs.items[i]);
        VEC_FREE(&arcs);
    }
    json_end_array(p->page->json);
    free(listed);
    VEC_FREE(&ranked);
}
