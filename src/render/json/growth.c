#include "render/json/growth.h"

#include "render/text/compare/growth.h"

#include <math.h>

enum { JSON_VERSION = 1 };

static bool has_estimate(const struct growth *g, const struct growth_series *series) {
    bool estimated = false;
    for (size_t i = 0; i < g->size_count; i++)
        estimated |= series->values[i].estimated;
    return estimated;
}

static void write_series(struct json *json, const struct growth *g,
                         const struct growth_series *series) {
    json_double(json, "exponent", series->fit.exponent);
    json_string(json, "fit", fit_quality_text(series->fit.quality));
    json_double(json, "miss_percent", series->fit.miss);
    json_double(json, "last_exponent", series->fit.last_step);
    json_double(json, "fitted_cost", series->fit.at_largest);
    json_begin_array(json, "costs");
    for (size_t i = 0; i < g->size_count; i++)
        json_int(json, NULL, series->values[i].value);
    json_end_array(json);
    json_bool(json, "estimated", has_estimate(g, series));
}

void json_growth_header(struct json *json, const struct growth *g) {
    json_string(json, "event", g->view->event->name);
    json_begin_array(json, "sizes");
    for (size_t i = 0; i < g->size_count; i++) {
        if (g->sizes[i] == floor(g->sizes[i]) && g->sizes[i] < 0x1p63)
            json_int(json, NULL, (int64_t)g->sizes[i]);
        else
            json_double(json, NULL, g->sizes[i]);
    }
    json_end_array(json);
    json_begin_object(json, "total");
    write_series(json, g, &g->total);
    json_end_object(json);
    json_begin_array(json, "warnings");
    for (size_t i = 0; i < g->warnings.count; i++)
        json_string(json, NULL, g->warnings.items[i]);
    json_end_array(json);
}

void json_growth_figures(struct json *json, const struct growth *g, const struct growth_row *row) {
    write_series(json, g, &row->cost);
    json_double(json, "percent", row->percent);
    json_string(json, "cause",
                row->cause == GROWTH_NO_CAUSE ? NULL : growth_cause_text(row->cause));
    json_begin_array(json, "calls");
    for (size_t i = 0; i < g->size_count; i++)
        json_count(json, NULL, row->calls.values[i].value);
    json_end_array(json);
    json_bool(json, "calls_estimated", has_estimate(g, &row->calls));
    json_double(json, "calls_exponent", isnan(row->each_exponent) ? NAN : row->calls.fit.exponent);
    json_double(json, "each_exponent", row->each_exponent);
    json_double(json, "inclusive_exponent", row->inclusive.fit.exponent);
    json_bool(json, "leads", row->leads);
    json_double(json, "overtakes_at", row->overtakes_at);
}

static void write_growth_checks(const struct growth_report *r, struct json *json) {
    const struct growth *g = r->growth;
    json_bool(json, "passed", !g->failures);
    json_begin_array(json, "checks");
    for (size_t i = 0; i < g->checks.count; i++) {
        const struct growth_check *check = &g->checks.items[i];
        json_begin_object(json, NULL);
        json_string(json, "function", printer_function(r->printer, check->row->function)->name);
        json_bool(json, "inclusive", check->is_inclusive);
        json_double(json, "exponent", check->exponent);
        json_double(json, "limit", check->limit);
        json_bool(json, "passed", !check->failed);
        json_end_object(json);
    }
    json_end_array(json);
}

void print_growth_json(const struct growth_report *r) {
    const struct growth *g = r->growth;
    struct json *json = r->printer->page->json;
    json_int(json, "version", JSON_VERSION);
    json_growth_header(json, g);
    write_growth_checks(r, json);
    json_bool(json, "charges_libraries", g->charges_libraries);
    json_begin_array(json, "functions");
    for (size_t i = 0; i < r->rows.count; i++) {
        const struct growth_row *row = &g->rows.items[r->rows.items[i]];
        const struct function_info *f = printer_function(r->printer, row->function);
        struct source_line at = growth_line(g, row);
        json_begin_object(json, NULL);
        json_string(json, "name", f->name);
        json_growth_figures(json, g, row);
        json_string(json, "file", at.line ? printer_text(r->printer, at.file) : f->file);
        json_count(json, "line", at.line ? (int64_t)at.line : -1);
        json_string(json, "object", f->object);
        json_end_object(json);
    }
    json_end_array(json);
}
