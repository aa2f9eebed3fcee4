#include "render/text/compare/growth.h"

#include <math.h>

enum { MOST_PASSED = 3, NAME_WIDTH = 60 };

static struct number_text exponent_text(double exponent) {
    struct number_text result = {""};
    if (!isnan(exponent))
        snprintf(result.text, sizeof result.text, "%.2f", fabs(exponent) < 0.005 ? 0 : exponent);
    return result;
}

static struct number_text size_text(double size) {
    struct number_text result;
    if (size == floor(size) && size < 1e15)
        return text_grouped((int64_t)size);
    snprintf(result.text, sizeof result.text, "%g", size);
    return result;
}

/* A forecast has no more than two digits to show. */
static struct number_text forecast_text(double size) {
    char rounded[sizeof(struct number_text)];
    snprintf(rounded, sizeof rounded, "%.1e", size);
    return size_text(strtod(rounded, NULL));
}

static const char *short_name(const struct growth *g, const struct page *page, struct buffer *b,
                              uint32_t function) {
    b->count = 0;
    changes_append_name(page, b, function_label(&g->view->subject->functions.items[function]),
                        NAME_WIDTH);
    return buffer_text(b);
}

void print_growth_gate(const struct growth *g, struct page *page) {
    struct buffer name = {0};
    size_t unlisted = 0, named = 0;
    for (size_t i = 0; i < g->checks.count; i++) {
        const struct growth_check *check = &g->checks.items[i];
        if (!check->failed && (!check->is_inclusive || named++ >= MOST_PASSED)) {
            unlisted++;
            continue;
        }
        page_paragraph(page, check->failed ? TONE_RED : TONE_GREEN,
                       "%s: the exponent of %s%s, %s%s, is %s the limit of %g.",
                       check->failed ? "FAILED" : "Passed",
                       short_name(g, page, &name, check->row->function),
                       check->is_inclusive ? " with all that it calls" : "",
                       exponent_text(check->exponent).text,
                       check->is_last_step ? " between the two largest sizes" : "",
                       check->failed ? "above" : "within", check->limit);
    }
    if (unlisted)
        page_paragraph(page, TONE_GREEN, "Passed: %zu of %zu checks.",
                       g->checks.count - g->failures, g->checks.count);
    buffer_free(&name);
}

static void append_poor_fit(struct buffer *b, const struct growth *g,
                            const struct growth_series *series) {
    size_t with_cost = 0;
    for (size_t i = 0; i < g->size_count; i++)
        with_cost += series->values[i].value > 0;
    if (with_cost < g->size_count)
        buffer_printf(b, "it has a cost at %zu of the %zu sizes", with_cost, g->size_count);
    else
        buffer_printf(b, "off by up to %.0f%%; the exponent is %s at first and %s at last",
                      series->fit.miss, exponent_text(series->fit.first_step).text,
                      exponent_text(series->fit.last_step).text);
}

static void write_header(const struct growth *g, struct page *page) {
    const struct event_info *event = g->view->event;
    const struct figure *totals = g->total.values;
    size_t last = g->size_count - 1;
    struct buffer text = {0};
    if (g->total.fit.quality != FIT_NONE)
        buffer_printf(&text, ", as size^%s", exponent_text(g->total.fit.exponent).text);
    page_heading(page, "%s%s %s %s%s %s%s", totals[0].estimated ? "~" : "",
                 amount_text(event->unit, totals[0].value).text, changes_arrow(page),
                 totals[last].estimated ? "~" : "",
                 amount_text(event->unit, totals[last].value).text, event->plain,
                 buffer_text(&text));
    text.count = 0;
    for (size_t i = 0; i <= last; i++)
        buffer_printf(&text, "%s%s",
                      !i         ? ""
                      : i < last ? ", "
                                 : " and ",
                      size_text(g->sizes[i]).text);
    buffer_puts(&text, ".");
    if (g->total.fit.quality == FIT_POOR) {
        buffer_puts(&text, " The total is a poor fit: ");
        append_poor_fit(&text, g, &g->total);
        buffer_puts(&text, ".");
    }
    page_paragraph(page, TONE_DIM, "At sizes %s", buffer_text(&text));
    buffer_free(&text);
    print_growth_gate(g, page);
    for (size_t i = 0; i < g->warnings.count; i++)
        page_paragraph(page, TONE_YELLOW, "Warning: %s", g->warnings.items[i]);
}

static struct cell overtaking_cell(struct grid *grid, const struct growth_row *row) {
    const char *text = row->leads ? "leads now" : "";
    if (!isnan(row->overtakes_at))
        text = grid_printf(grid, "%s %s", row->leads ? "since" : "at",
                           forecast_text(row->overtakes_at).text);
    return grid_real(grid, text, row->overtakes_at);
}

static const char *describe_growth(const struct growth *g, struct grid *grid,
                                   const struct growth_row *row) {
    struct buffer b = {0}, name = {0};
    if (row->cost.fit.quality <= FIT_POOR) {
        buffer_puts(&b, row->cost.fit.quality == FIT_POOR ? "poor fit: " : "no exponent: ");
        append_poor_fit(&b, g, &row->cost);
    }
    struct change_details details = view_change_details(g->view, row->function);
    if (details.library != NO_FUNCTION && details.library_change > 0)
        buffer_printf(&b, "%sgrows in %s", b.count ? "; " : "",
                      short_name(g, grid->page, &name, details.library));
    const char *kept = arena_strdup(&grid->arena, buffer_text(&b));
    buffer_free(&b);
    buffer_free(&name);
    return kept;
}

static void put_exponents(const struct growth *g, struct grid *grid, const struct growth_row *row) {
    double calls = isnan(row->each_exponent) ? NAN : row->calls.fit.exponent;
    const double parts[] = {calls, row->each_exponent};
    static const struct column columns[] = {{"calls", "calls_exponent", .spare = 3},
                                            {"each", "each_exponent", .spare = 4}};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        bool is_marked = !isnan(calls) && row->calls.values[g->size_count - 1].estimated;
        const char *text =
            grid_printf(grid, "%s%s", is_marked ? "~" : "", exponent_text(parts[i]).text);
        grid_put(grid, columns[i], grid_real(grid, text, parts[i]));
    }
}

static void put_growth_row(const struct growth_report *r, struct grid *grid,
                           const struct growth_row *row, size_t index) {
    const struct growth *g = r->growth;
    const struct function_info *f = printer_function(r->printer, row->function);
    const struct power_fit *fit = &row->cost.fit;
    struct figure cost = row->cost.values[g->size_count - 1];
    struct source_line at = growth_line(g, row);
    bool for_people = page_is_for_people(grid->page);
    const char *exponent = grid_printf(grid, "%s%s", fit->quality == FIT_POOR ? "?" : "",
                                       exponent_text(fit->exponent).text);
    grid_put(grid, (struct column){.title = "exponent", .key = "exponent"},
             grid_real(grid, exponent, fit->exponent));
    grid_put(grid, (struct column){.key = "fit", .kind = COLUMN_FIXED},
             (struct cell){.text = fit_quality_text(fit->quality)});
    grid_put(
        grid,
        (struct column){grid_printf(grid, "at %s", size_text(g->sizes[g->size_count - 1]).text),
                        "cost", .spare = 5},
        (struct cell){grid_printf(grid, "%s%s", cost.estimated ? "~" : "",
                                  amount_text(g->view->event->unit, cost.value).text),
                      .raw = grid_printf(grid, "%lld", (long long)cost.value)});
    grid_put(grid, (struct column){.title = "of total"}, grid_percent(grid, row->percent));
    grid_put(grid, (struct column){"function", "function", COLUMN_NAME, 0},
             (struct cell){function_label(f), f->name, .tone = TONE_BOLD});
    grid_put(grid, (struct column){"cause", "cause", COLUMN_FIXED, 2},
             (struct cell){.text = growth_cause_text(row->cause)});
    put_exponents(g, grid, row);
    grid_put(grid, (struct column){"overtakes", "overtakes_at", .spare = SPARE_LAST},
             overtaking_cell(grid, row));
    put_place(r->printer, grid, (struct column){.title = "line", .spare = SPARE_LAST},
              at.line ? printer_text(r->printer, at.file) : f->file, at.line, f->object);
    struct change_report changes = {r->printer, grid->page, .view = g->view};
    const char *path = for_people && index < MOST_PATHS && row->cause != GROWTH_CONSTANT
                           ? changes_path(&changes, grid, row->function)
                           : "";
    changes_end_row(grid, path, for_people ? describe_growth(g, grid, row) : "");
    put_source_note(r->printer, grid, at);
}

static void write_legend(const struct growth_report *r, struct page *page) {
    const struct growth *g = r->growth;
    bool has_poor_fit = false, has_estimate = false;
    for (size_t i = 0; i < r->rows.count; i++) {
        const struct growth_row *row = &g->rows.items[r->rows.items[i]];
        has_poor_fit |= row->cost.fit.quality == FIT_POOR;
        has_estimate |= row->cost.values[g->size_count - 1].estimated ||
                        row->calls.values[g->size_count - 1].estimated;
    }
    page_blank_line(page);
    if (r->rows.count < g->rows.count)
        page_paragraph(page, TONE_DIM, "%s more ran at the largest size; --all lists every one.",
                       text_grouped((int64_t)(g->rows.count - r->rows.count)).text);
    page_paragraph(page, TONE_DIM,
                   "An exponent of 1 is linear and 2 quadratic; those of the calls and of the cost "
                   "of each add up to it. A function overtakes when it costs more than all the "
                   "rest, if all go on as they do.%s%s%s",
                   g->charges_libraries ? " Its cost takes in the library code that it calls; "
                                          "--self keeps that apart."
                                        : "",
                   has_poor_fit ? " ? marks a poor fit." : "",
                   has_estimate ? " ~ marks an estimate." : "");
}

void print_growth(const struct growth_report *r) {
    struct page *page = r->printer->page;
    write_header(r->growth, page);
    page_blank_line(page);
    struct grid grid = {.page = page};
    grid.is_mute = !r->rows.count && page->format == FORMAT_CSV && r->growth->rows.count;
    if (grid.is_mute)
        put_growth_row(r, &grid, r->growth->rows.items, 0);
    for (size_t i = 0; i < r->rows.count; i++)
        put_growth_row(r, &grid, &r->growth->rows.items[r->rows.items[i]], i);
    grid_finish(&grid);
    write_legend(r, page);
}
