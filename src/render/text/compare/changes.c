#include "render/text/compare/changes.h"

#include "render/shorten.h"

#include <math.h>

enum { MOST_LISTED = 6, STEP_WIDTH = 36, PATH_WIDTH = 100 };

static struct number_text amount(const struct change_report *c, int64_t value) {
    return amount_text(c->view->event->unit, value);
}

static const char *name_of(const struct change_report *c, uint32_t function) {
    const struct function_info *f = printer_function(c->printer, function);
    return page_is_for_people(c->page) ? function_label(f) : f->name;
}

static const char *mark(struct change_report *c, bool estimated) {
    c->showed_estimate |= estimated;
    return estimated ? "~" : "";
}

/* Markdown would need ">" escaped, and is always read as UTF-8. */
const char *changes_arrow(const struct page *page) {
    return page->format == FORMAT_MARKDOWN ? "→" : "->";
}

static enum tone tone_of(int64_t change) {
    return change > 0 ? TONE_RED : change < 0 ? TONE_GREEN : TONE_PLAIN;
}

struct cell changes_amount(struct change_report *c, struct grid *grid, struct figure change) {
    struct cell cell = grid_number(grid, change.value);
    if (page_is_for_people(c->page))
        cell.text = grid_printf(grid, "%s%s%s", mark(c, change.estimated),
                                change.value > 0 ? "+" : "", amount(c, change.value).text);
    cell.tone = tone_of(change.value);
    return cell;
}

static void write_total(struct change_report *c, const struct view *v, bool leads) {
    struct figure old = v->totals[OLD].cost, current = v->totals[NEW].cost;
    int64_t change = figure_change(old, current).value;
    enum event_unit unit = v->event->unit;
    char *line = xasprintf(
        "%s%s %s %s%s %s, %s (%s%s)", mark(c, old.estimated), amount_text(unit, old.value).text,
        changes_arrow(c->page), mark(c, current.estimated), amount_text(unit, current.value).text,
        v->event->plain, change_text(change_percent(change, old.value)).text, change > 0 ? "+" : "",
        change ? amount_text(unit, change).text : "no change");
    if (leads)
        page_heading(c->page, "%s", line);
    else
        page_paragraph(c->page, TONE_PLAIN, "%s", line);
    free(line);
}

void changes_append_name(const struct page *page, struct buffer *b, const char *name,
                         size_t width) {
    shorten_raw_name(b, name, page->full_names ? SIZE_MAX : width);
}

const char *check_repetition(const struct check *check) {
    return check->is_of_iterations ? "iteration" : "call";
}

struct number_text check_text(const struct check *check, enum event_unit unit, enum side side) {
    return check_is_per_call(check) ? mean_text(unit, check_value(check, side))
                                    : amount_text(unit, check->costs[side]);
}

void changes_check(struct page *page, const struct check *check, const char *function,
                   enum event_unit unit) {
    struct buffer b = {0};
    buffer_printf(&b, "%s of %s", check->event, function ? "" : "the total");
    if (check_is_per_call(check))
        buffer_printf(&b, "one %s of ", check_repetition(check));
    if (function)
        changes_append_name(page, &b, function, 60);
    buffer_printf(&b, ", %s %s %s (%s%s)", check_text(check, unit, OLD).text, changes_arrow(page),
                  check_text(check, unit, NEW).text, check->estimated ? "~" : "",
                  change_text(check_percent(check)).text);
    if (check_is_per_call(check))
        buffer_printf(&b, " over %s %s %s %ss", text_grouped(check->calls[OLD]).text,
                      changes_arrow(page), text_grouped(check->calls[NEW]).text,
                      check_repetition(check));
    if (isinf(check->limit))
        page_paragraph(page, TONE_PLAIN, "%s.", buffer_text(&b));
    else
        page_paragraph(page, check->failed ? TONE_RED : TONE_GREEN,
                       "%s: %s, is %s the limit of %g%%.", check->failed ? "FAILED" : "Passed",
                       buffer_text(&b), check->failed ? "above" : "within", check->limit);
    buffer_free(&b);
}

void changes_gate(const struct change_report *c, struct page *page) {
    const struct gate *gate = c->gate;
    const struct subject *s = c->view->subject;
    bool is_gate = gate->checks.count && !isinf(gate->checks.items->limit);
    for (size_t i = 0; i < gate->checks.count; i++) {
        const struct check *check = &gate->checks.items[i];
        if (check->failed || gate->checks.count <= MOST_LISTED || !is_gate)
            changes_check(page, check,
                          check->function == NO_FUNCTION ? NULL : name_of(c, check->function),
                          s->events.items[subject_find_event(s, check->event)].unit);
    }
    if (is_gate && gate->checks.count > MAX(MOST_LISTED, gate->failures))
        page_paragraph(page, TONE_GREEN, "Passed: %zu of %zu checks.",
                       gate->checks.count - gate->failures, gate->checks.count);
}

void changes_header(struct change_report *c) {
    const struct subject_side *sides = c->view->subject->options.sides;
    for (size_t i = 0; i < c->printer->view_count; i++)
        write_total(c, c->printer->views[i], i == 0);
    page_paragraph(c->page, TONE_DIM, "From %s to %s.", sides[OLD].origin, sides[NEW].origin);
    changes_gate(c, c->page);
    size_t count;
    const char *const *warnings = view_warnings(c->view, &count);
    for (size_t i = 0; i < count; i++)
        page_paragraph(c->page, TONE_YELLOW, "Warning: %s", warnings[i]);
}

/* Library functions on the way are left out, and if it is still too long, its middle. */
const char *changes_path(const struct change_report *c, struct grid *grid, uint32_t function) {
    index_list path = view_change_path(c->view, function);
    VEC(const char *) steps = {0};
    struct buffer text = {0};
    size_t length = 0;
    for (size_t i = 0; i < path.count; i++) {
        struct function_row row = view_function(c->view, path.items[i]);
        bool is_left_out = !row.in[OLD].is_there && !row.in[NEW].is_there && i &&
                           i + 1 < path.count && !c->page->full_names;
        if (is_left_out && strcmp(steps.items[steps.count - 1], "...") == 0)
            continue;
        text.count = 0;
        changes_append_name(c->page, &text, is_left_out ? "..." : name_of(c, path.items[i]),
                            STEP_WIDTH);
        VEC_PUSH(&steps, arena_strdup(&grid->arena, buffer_text(&text)));
        length += text.count + strlen(" > ");
    }
    size_t room = c->page->format == FORMAT_TEXT ? c->page->width * 3 / 4 : PATH_WIDTH, next = 1;
    for (; !c->page->full_names && length > room && next + 2 < steps.count; next++)
        length -= strlen(steps.items[next]) + strlen(" > ");
    const char *step = c->page->format == FORMAT_MARKDOWN ? "›" : ">";
    text.count = 0;
    buffer_puts(&text, steps.count > 1 ? steps.items[0] : "");
    if (next > 1 && strcmp(steps.items[next], "...") != 0)
        buffer_printf(&text, " %s ...", step);
    for (; next < steps.count; next++)
        buffer_printf(&text, " %s %s", step, steps.items[next]);
    const char *kept = arena_strdup(&grid->arena, buffer_text(&text));
    buffer_free(&text);
    VEC_FREE(&steps);
    VEC_FREE(&path);
    return kept;
}

static void describe_call(struct change_report *c, struct grid *grid, struct callee_change arc,
                          struct buffer *b) {
    const int64_t *calls = arc.calls;
    buffer_printf(b, "; %s in ", changes_amount(c, grid, (struct figure){arc.change, false}).text);
    changes_append_name(c->page, b, name_of(c, arc.callee), STEP_WIDTH);
    if (calls[OLD] != calls[NEW])
        buffer_printf(b, " (%s %s %s calls)", text_grouped(calls[OLD]).text, changes_arrow(c->page),
                      text_grouped(calls[NEW]).text);
}

/* What else there is to say of a function; often nothing. A limit on a function is on its inclusive
 * cost, so one that was asked for by name gives that too. */
static const char *describe_details(struct change_report *c, struct grid *grid, uint32_t function,
                                    bool is_named) {
    struct change_details details = view_change_details(c->view, function);
    struct buffer b = {0};
    struct figure inclusive = figure_change(view_compared(c->view, function, OLD).costs.inclusive,
                                            view_compared(c->view, function, NEW).costs.inclusive);
    if (is_named && inclusive.value != view_change(c->view, function).change.value) {
        struct callee_change chief = view_chief_callee(c->view, function);
        buffer_printf(&b, "; %s with all that it calls", changes_amount(c, grid, inclusive).text);
        if (chief.callee != NO_FUNCTION && chief.callee != details.library)
            describe_call(c, grid, chief, &b);
    }
    if (details.routines[OLD])
        buffer_printf(&b, "; %s %s %s", details.routines[OLD], changes_arrow(c->page),
                      details.routines[NEW]);
    if (details.inlining != INLINING_SAME)
        buffer_printf(&b, "; %s inlined", details.inlining == NOW_INLINED ? "now" : "no longer");
    if (details.took_in != NO_FUNCTION) {
        buffer_puts(&b, "; counted with ");
        changes_append_name(c->page, &b, name_of(c, details.took_in), STEP_WIDTH);
        buffer_puts(&b, ", which one build seems to inline");
    }
    if (details.library != NO_FUNCTION)
        describe_call(
            c, grid,
            (struct callee_change){details.library,
                                   details.library_change,
                                   {details.library_calls[OLD], details.library_calls[NEW]}},
            &b);
    c->showed_alignment |= details.may_be_alignment;
    if (details.may_be_alignment)
        buffer_puts(&b, "; the same calls, so data may have moved");
    const char *kept = b.count ? arena_strdup(&grid->arena, buffer_text(&b) + strlen("; ")) : "";
    buffer_free(&b);
    return kept;
}

static struct cell pair_cell(struct grid *grid, const char *old, const char *current) {
    if (!old || !current || strcmp(old, current) == 0)
        return (struct cell){.text = current ? current : old};
    return (struct cell){
        .text = grid_printf(grid, "%s %s %s", old, changes_arrow(grid->page), current)};
}

static void put_call_pairs(struct change_report *c, struct grid *grid,
                           const struct change_row *row) {
    const char *calls[SIDES] = {0}, *each[SIDES] = {0};
    for (enum side side = OLD; side < SIDES && page_is_for_people(c->page); side++) {
        struct per_call cost = row->each[side];
        if (!cost.is_known)
            continue;
        calls[side] = grid_printf(grid, "%s%s", mark(c, row->calls[side].estimated),
                                  text_grouped(row->calls[side].value).text);
        each[side] =
            fabs(cost.value) < 100 && cost.value != (double)cost.rounded
                ? grid_printf(grid, "%s%.1f", mark(c, cost.estimated), cost.value)
                : grid_printf(grid, "%s%s", mark(c, cost.estimated), amount(c, cost.rounded).text);
    }
    grid_put(grid, (struct column){.title = "calls", .spare = 2},
             pair_cell(grid, calls[OLD], calls[NEW]));
    grid_put(grid, (struct column){.title = "each", .spare = 4},
             pair_cell(grid, each[OLD], each[NEW]));
}

static void put_data(struct grid *grid, const struct compared_function *sides) {
    static const char *const keys[SIDES][4] = {
        {"old_calls", "old_self", "old_inclusive", "old_share"},
        {"new_calls", "new_self", "new_inclusive", "new_share"}};
    for (enum side side = OLD; side < SIDES; side++) {
        const struct costs *costs = &sides[side].costs;
        const struct cell cells[] = {
            grid_count(grid, costs->calls.value), grid_number(grid, costs->self.value),
            grid_number(grid, costs->inclusive.value), grid_number(grid, sides[side].share.value)};
        for (size_t i = 0; i < COUNT_OF(cells); i++)
            grid_put(grid, (struct column){.key = keys[side][i]}, cells[i]);
    }
}

static bool has_failed(const struct change_report *c, uint32_t function) {
    const struct gate *gate = c->gate;
    for (const struct check *at = gate->checks.items; at < gate->checks.items + gate->checks.count;
         at++)
        if (at->failed && at->function == function)
            return true;
    return false;
}

void changes_end_row(struct grid *grid, const char *path, const char *details) {
    if (grid->page->format == FORMAT_MARKDOWN) {
        grid_put(grid, (struct column){.title = "path", .kind = COLUMN_FIXED},
                 (struct cell){.text = path});
        grid_put(grid, (struct column){.title = "note", .kind = COLUMN_FIXED},
                 (struct cell){.text = details});
    }
    grid_end_row(grid);
    if (*path)
        grid_note(grid, TONE_DIM, path);
    if (*details)
        grid_note(grid, TONE_DIM, details);
}

/* `index` is the function's place in `rows`. */
static void put_row(struct change_report *c, struct grid *grid, uint32_t function, size_t index) {
    struct change_row row = view_change(c->view, function);
    struct compared_function sides[] = {view_compared(c->view, function, OLD),
                                        view_compared(c->view, function, NEW)};
    const struct function_info *f = sides[NEW].costs.is_there ? &sides[NEW].info
                                    : sides[OLD].costs.is_there
                                        ? &sides[OLD].info
                                        : printer_function(c->printer, function);
    bool for_people = page_is_for_people(c->page);
    grid_put(grid, (struct column){.title = "change", .key = "change"},
             changes_amount(c, grid, row.change));
    grid_put(grid, (struct column){.title = "of total"},
             (struct cell){.text = change_text(row.percent).text});
    grid_put(grid, (struct column){"function", "function", COLUMN_NAME, 0},
             (struct cell){.text = name_of(c, function), .tone = TONE_BOLD});
    grid_put(grid, (struct column){"cause", "cause", COLUMN_FIXED, 0},
             (struct cell){diff_cause_text(view_shown_cause(c->view, function)),
                           .raw = diff_cause_text(row.cause)});
    put_call_pairs(c, grid, &row);
    put_place(c->printer, grid, (struct column){.title = "where", .spare = 3}, f->file, f->line,
              f->object);
    put_data(grid, sides);
    const char *path = for_people && index < MOST_PATHS ? changes_path(c, grid, function) : "";
    const char *details =
        for_people
            ? describe_details(c, grid, function, index < c->named_rows || has_failed(c, function))
            : "";
    changes_end_row(grid, path, details);
}

static void write_rest(struct change_report *c, struct grid *grid) {
    struct remainder_row rest = view_other_changes(c->view, &c->rows);
    int64_t outside = view_changes(c->view).outside;
    if (rest.count)
        page_paragraph(c->page, TONE_DIM,
                       "%s more function%s changed, by %s in all; --all lists every one.",
                       text_grouped((int64_t)rest.count).text, rest.count > 1 ? "s" : "",
                       changes_amount(c, grid, (struct figure){rest.cost, false}).text);
    if (outside)
        page_paragraph(
            c->page, TONE_DIM, "Code that your functions did not call changed by %s.",
            changes_amount(c, grid,
                           figure_change(view_outside(c->view, OLD), view_outside(c->view, NEW)))
                .text);
}

static void write_alone(struct change_report *c, enum side side, const char *label) {
    index_list alone = view_only_in(c->view, side);
    size_t shown = c->lists_all ? alone.count : MIN(alone.count, MOST_LISTED);
    struct buffer list = {0};
    for (size_t i = 0; i < shown; i++) {
        struct figure cost = view_compared(c->view, alone.items[i], side).costs.inclusive;
        buffer_puts(&list, i ? ", " : "");
        changes_append_name(c->page, &list, name_of(c, alone.items[i]), STEP_WIDTH);
        buffer_printf(&list, " (%s%s)", mark(c, cost.estimated), amount(c, cost.value).text);
    }
    if (shown < alone.count)
        buffer_printf(&list, " and %s more", text_grouped((int64_t)(alone.count - shown)).text);
    if (list.count)
        page_paragraph(c->page, TONE_PLAIN, "%s: %s.", label, buffer_text(&list));
    buffer_free(&list);
    VEC_FREE(&alone);
}

static void write_table(struct change_report *c) {
    struct grid grid = {.page = c->page};
    if (!c->rows.count && c->page->format == FORMAT_CSV && c->view->subject->functions.count) {
        grid.is_mute = true;
        put_row(c, &grid, 0, 0);
    }
    for (size_t i = 0; i < c->rows.count; i++)
        put_row(c, &grid, c->rows.items[i], i);
    grid_finish(&grid);
}

void changes_table(struct change_report *c) {
    if (c->rows.count)
        page_blank_line(c->page);
    write_table(c);
}

void changes_functions(struct change_report *c) {
    changes_table(c);
    changes_remarks(c);
}

void changes_of_other_event(struct change_report *c) {
    write_total(c, c->view, true);
    write_table(c);
}

void changes_remarks(struct change_report *c) {
    if (!page_is_for_people(c->page))
        return;
    struct changes all = view_changes(c->view);
    struct grid texts = {.page = c->page};
    page_blank_line(c->page);
    if (!all.changed->count)
        page_paragraph(c->page, TONE_PLAIN, "No function's cost changed.");
    write_rest(c, &texts);
    arena_free(&texts.arena);
    write_alone(c, NEW, "Appeared");
    write_alone(c, OLD, "Went");
    if (c->showed_alignment)
        page_paragraph(c->page, TONE_DIM,
                       "The same calls into a string routine of the C library cost another amount. "
                       "Longer or shorter strings do that, and so does data that has merely moved: "
                       "these routines "
                       "cost by alignment.");
    if (c->rows.count && all.charges_libraries)
        page_paragraph(
            c->page, TONE_DIM,
            "A function's cost takes in the library code that it calls; --self keeps that apart.");
    if (c->showed_estimate)
        page_paragraph(c->page, TONE_DIM,
                       "~ marks an estimate: an inlined function's calls, or cost that recursion, "
                       "a callback or a filter runs through.");
}
