/* `arcprof diff --format json` for two folders, which docs/reports/suites.md describes. */
#include "render/text/compare/suite.h"

enum { JSON_VERSION = 1 };

static void write_names(const struct suite *s, struct json *json, enum verdict verdict) {
    json_begin_array(json, verdict_text(verdict));
    for (size_t i = 0; i < s->benchmarks.count; i++)
        if (s->benchmarks.items[i].verdict == verdict)
            json_string(json, NULL, s->benchmarks.items[i].name);
    json_end_array(json);
}

void print_suite_json(const struct suite_report *r) {
    const struct suite *s = r->suite;
    struct json *json = r->page->json;
    json_int(json, "version", JSON_VERSION);
    json_bool(json, "passed", !s->counts[VERDICT_FAILED]);
    write_names(s, json, VERDICT_FAILED);
    write_names(s, json, VERDICT_NEW);
    write_names(s, json, VERDICT_MISSING);
    json_begin_array(json, "warnings");
    if (r->skipped_files)
        json_string(json, NULL, r->skipped_files);
    for (size_t i = 0; i < s->warnings.count; i++) {
        const struct suite_warning *warning = &s->warnings.items[i];
        for (size_t n = 0; n < warning->benchmarks.count; n++) {
            char *text = xasprintf("%s: %s", warning->benchmarks.items[n], warning->sentence);
            json_string(json, NULL, text);
            free(text);
        }
    }
    json_end_array(json);
}

void print_benchmark_json(const struct benchmark *b, struct json *json) {
    json_string(json, "name", b->name);
    json_string(json, "verdict", verdict_text(b->verdict));
    json_int(json, "old_runs", (int64_t)b->run_counts[OLD]);
    json_int(json, "new_runs", (int64_t)b->run_counts[NEW]);
    json_string(json, "chief", b->chief);
    json_string(json, "cause", b->chief ? diff_cause_text(b->cause) : NULL);
    json_begin_array(json, "checks");
    for (size_t i = 0; i < b->checks.count; i++) {
        const struct suite_check *c = &b->checks.items[i];
        json_begin_object(json, NULL);
        changes_check_json(json, &c->check, c->function);
        json_double(json, "noise", c->noise);
        json_string(json, "verdict", verdict_text(c->verdict));
        json_end_object(json);
    }
    json_end_array(json);
}
