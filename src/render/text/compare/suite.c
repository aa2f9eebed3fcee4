#include "render/text/compare/suite.h"

#include <math.h>

enum { MOST_NAMED = 3 };

static void write_verdict(const struct suite_report *r) {
    const size_t *counts = r->suite->counts;
    size_t compared = r->suite->benchmarks.count - counts[VERDICT_NEW] - counts[VERDICT_MISSING];
    size_t failed = counts[VERDICT_FAILED];
    const char *plural = compared == 1 ? "" : "s";
    struct buffer b = {0};
    if (r->is_gate)
        buffer_printf(&b, "%zu of %zu benchmark%s %s",
                      failed ? failed : counts[VERDICT_PASSED] + counts[VERDICT_NOISE], compared,
                      plural, failed ? "FAILED" : "passed");
    else
        buffer_printf(&b, "%zu benchmark%s compared", compared, plural);
    for (size_t i = 0; i < MIN(failed, MOST_NAMED); i++)
        buffer_printf(&b, "%s%s", i ? ", " : ": ", r->suite->benchmarks.items[i].name);
    buffer_puts(&b, failed > MOST_NAMED ? ", ..." : "");
    for (enum verdict v = r->is_gate ? VERDICT_UNCHECKED : VERDICT_NEW; v < VERDICT_COUNT; v++)
        if (counts[v])
            buffer_printf(&b, "; %zu %s", counts[v], verdict_text(v));
    page_heading(r->page, "%s", buffer_text(&b));
    page_paragraph(r->page, TONE_DIM, "From %s to %s.", r->folders[OLD], r->folders[NEW]);
    buffer_free(&b);
}

static void put_check_figures(struct grid *grid, const struct suite_check *c) {
    static const char *const titles[SIDES] = {"old", "new"};
    const struct check *check = &c->check;
    bool is_known = check->event;
    for (enum side side = OLD; side < SIDES; side++) {
        const char *text = grid_printf(grid, "%s%s", check->estimated ? "~" : "",
                                       check_text(check, c->unit, side).text);
        grid_put(grid, (struct column){titles[side], titles[side], .spare = 2},
                 is_known ? grid_real(grid, text, check_value(check, side)) : (struct cell){0});
    }
    double percent = is_known ? check_percent(check) : NAN;
    struct cell change = grid_real(grid, is_known ? change_text(percent).text : "", percent);
    change.tone = percent > 0 ? TONE_RED : percent < 0 ? TONE_GREEN : TONE_PLAIN;
    grid_put(grid, (struct column){.title = "change", .key = "percent"}, change);
    struct number_text noise =
        isfinite(c->noise) ? change_text(c->noise) : (struct number_text){""};
    grid_put(grid, (struct column){"noise", "noise", .spare = SPARE_LAST},
             grid_real(grid, noise.text + (*noise.text == '+'), c->noise));
    grid_put(grid, (struct column){.key = "limit"}, grid_real(grid, "", check->limit));
}

static void put_benchmark(const struct suite_report *r, struct grid *grid,
                          const struct benchmark *b, const struct suite_check *c) {
    const size_t *runs = b->run_counts;
    bool has_chief = b->chief && c == b->checks.items;
    const char *verdict = verdict_text(c->verdict);
    grid_put(grid, (struct column){"benchmark", "benchmark", COLUMN_FIXED, 0},
             (struct cell){.text = b->name, .tone = TONE_BOLD});
    grid_put(grid, (struct column){"gate", "verdict", COLUMN_FIXED, 0},
             (struct cell){c->check.failed ? "FAILED"
                           : r->is_gate    ? verdict
                                           : "",
                           verdict, .tone = c->check.failed ? TONE_RED : TONE_PLAIN});
    grid_put(grid, (struct column){"event", "event", COLUMN_FIXED, SPARE_LAST},
             (struct cell){.text = c->check.event});
    grid_put(grid, (struct column){"in", "function", COLUMN_NAME, 0},
             (struct cell){.text = c->function});
    grid_put(
        grid, (struct column){"per", "per", COLUMN_FIXED, SPARE_LAST},
        (struct cell){.text = check_is_per_call(&c->check) ? check_repetition(&c->check) : NULL});
    put_check_figures(grid, c);
    grid_put(grid, (struct column){.title = "runs", .spare = 4},
             (struct cell){.text = runs[OLD] < 2 && runs[NEW] < 2 ? ""
                                   : runs[OLD] == runs[NEW]
                                       ? grid_printf(grid, "%zu", runs[NEW])
                                       : grid_printf(grid, "%zu %s %zu", runs[OLD],
                                                     changes_arrow(r->page), runs[NEW])});
    grid_put(grid, (struct column){.key = "old_runs"}, grid_number(grid, (int64_t)runs[OLD]));
    grid_put(grid, (struct column){.key = "new_runs"}, grid_number(grid, (int64_t)runs[NEW]));
    grid_put(grid, (struct column){"changed most", "chief", COLUMN_NAME, 3},
             (struct cell){.text = has_chief ? b->chief : NULL});
    grid_put(grid, (struct column){"cause", "cause", COLUMN_FIXED, 5},
             (struct cell){.text = has_chief ? diff_cause_text(b->cause) : NULL});
    grid_end_row(grid);
}

static void write_benchmarks(const struct suite_report *r) {
    bool for_people = page_is_for_people(r->page);
    struct grid grid = {.page = r->page};
    for (size_t i = 0; i < r->suite->benchmarks.count; i++) {
        const struct benchmark *b = &r->suite->benchmarks.items[i];
        struct suite_check none = {.check.limit = NAN, .noise = NAN, .verdict = b->verdict};
        if (!b->checks.count && (!for_people || b->verdict == VERDICT_UNCHECKED))
            put_benchmark(r, &grid, b, &none);
        for (size_t n = 0; n < b->checks.count && (!n || r->lists_all || !for_people); n++)
            put_benchmark(r, &grid, b, &b->checks.items[n]);
    }
    grid_finish(&grid);
}

static void write_one_sided(const struct suite_report *r, enum verdict verdict, const char *label) {
    struct buffer names = {0};
    for (size_t i = 0; i < r->suite->benchmarks.count; i++)
        if (r->suite->benchmarks.items[i].verdict == verdict)
            buffer_printf(&names, "%s%s", names.count ? ", " : "",
                          r->suite->benchmarks.items[i].name);
    if (names.count)
        page_paragraph(r->page, TONE_YELLOW, "%s: %s.", label, buffer_text(&names));
    buffer_free(&names);
}

void print_suite_warnings(const struct suite_report *r, struct page *page) {
    if (r->skipped_files)
        page_paragraph(page, TONE_YELLOW, "Warning: %s", r->skipped_files);
    for (size_t i = 0; i < r->suite->warnings.count; i++) {
        const struct suite_warning *warning = &r->suite->warnings.items[i];
        size_t count = warning->benchmarks.count,
               named = r->lists_all ? count : MIN(count, MOST_NAMED);
        struct buffer names = {0};
        for (size_t n = 0; n < named; n++)
            buffer_printf(&names, "%s%s", n ? ", " : "", warning->benchmarks.items[n]);
        if (named < count)
            buffer_printf(&names, " and %zu more", count - named);
        page_paragraph(page, TONE_YELLOW, "Warning for %s: %s", buffer_text(&names),
                       warning->sentence);
        buffer_free(&names);
    }
}

void print_suite(const struct suite_report *r) {
    const struct suite *s = r->suite;
    write_verdict(r);
    page_blank_line(r->page);
    write_benchmarks(r);
    if (s->counts[VERDICT_NEW] || s->counts[VERDICT_MISSING] || s->warnings.count ||
        r->skipped_files)
        page_blank_line(r->page);
    write_one_sided(r, VERDICT_NEW, "New, with nothing to compare with");
    write_one_sided(r, VERDICT_MISSING, "Missing from the new side");
    print_suite_warnings(r, r->page);
}

void print_benchmark_failure(const struct benchmark *b, struct page *page) {
    page_heading(page, "%s", b->name);
    for (size_t i = 0; i < b->checks.count && b->checks.items[i].check.failed; i++)
        changes_check(page, &b->checks.items[i].check, b->checks.items[i].function,
                      b->checks.items[i].unit);
}
