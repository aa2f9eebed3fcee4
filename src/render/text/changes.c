#include "render/text/changes.h"

#include "base/heap.h"
#include "base/text.h"
#include "render/shorten.h"

#include <math.h>

enum { MOST_LISTED = 6, STEP_WIDTH = 36, PATH_WIDTH = 100 };

/* "+3.00%", with more decimals where two would round a change to nothing; "new" from 0. */
static struct number_text changes_percent(int64_t change, int64_t whole) {
    struct number_text result = {"new"};
    if (change && !whole)
        return result;
    double percent = change ? 100 * (double)change / fabs((double)whole) : 0;
    int decimals = 2;
    while (change && decimals < 9 && fabs(percent) * pow(10, decimals) < 1)
        decimals++;
    snprintf(result.text, sizeof result.text, change ? "%+.*f%%" : "%.*f%%", decimals, percent);
    return result;
}

static struct number_text amount(const struct changes *c, const char *event, int64_t value) {
    const struct view *v = c->views[NEW];
    return view_amount(v, (size_t)profile_find_event(v->a->profile, event), value);
}

/* Markdown would need ">" escaped, and is always read as UTF-8. */
static const char *arrow(const struct page *page) {
    return page->format == FORMAT_MARKDOWN ? "→" : "->";
}

static enum tone tone_of(int64_t change) {
    return change > 0 ? TONE_RED : change < 0 ? TONE_GREEN : TONE_PLAIN;
}

struct cell changes_amount(const struct changes *c, struct grid *grid, int64_t change) {
    struct cell cell = grid_number(grid, change);
    if (page_is_for_people(c->page))
        cell.text = grid_printf(grid, "%s%s", change > 0 ? "+" : "",
                                amount(c, c->d->event_name, change).text);
    cell.tone = tone_of(change);
    return cell;
}

static void write_total(const struct changes *c, const char *event, bool leads) {
    int64_t totals[SIDES];
    size_t index = 0;
    for (enum side side = OLD; side < SIDES; side++) {
        index = (size_t)profile_find_event(c->d->analyses[side]->profile, event);
        totals[side] = c->d->analyses[side]->totals[index];
    }
    int64_t change = diff_change(totals[OLD], totals[NEW]);
    char *line =
        xasprintf("%s %s %s %s, %s (%s%s)", amount(c, event, totals[OLD]).text, arrow(c->page),
                  amount(c, event, totals[NEW]).text, view_event_noun(c->views[NEW], index),
                  changes_percent(change, totals[OLD]).text, change > 0 ? "+" : "",
                  change ? amount(c, event, change).text : "no change");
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

void changes_gate(const struct changes *c, struct page *page) {
    const struct gate *gate = c->gate;
    for (size_t i = 0; i < gate->checks.count; i++) {
        const struct check *check = &gate->checks.items[i];
        if (!check->failed && gate->checks.count > MOST_LISTED)
            continue;
        struct buffer subject = {0};
        if (check->function == NO_FUNCTION)
            buffer_puts(&subject, "the total");
        else
            changes_append_name(page, &subject, c->d->functions.items[check->function].name, 60);
        int64_t change = diff_change(check->costs[OLD], check->costs[NEW]);
        page_paragraph(page, check->failed ? TONE_RED : TONE_GREEN,
                       "%s: %s of %s, %s %s %s (%s), is %s the limit of %g%%.",
                       check->failed ? "FAILED" : "Passed", check->event, buffer_text(&subject),
                       amount(c, check->event, check->costs[OLD]).text, arrow(page),
                       amount(c, check->event, check->costs[NEW]).text,
                       changes_percent(change, check->costs[OLD]).text,
                       check->failed ? "above" : "within", check->limit);
        buffer_free(&subject);
    }
    if (gate->checks.count > MAX(MOST_LISTED, gate->failures))
        page_paragraph(page, TONE_GREEN, "Passed: %zu of %zu checks.",
                       gate->checks.count - gate->failures, gate->checks.count);
}

void changes_header(struct changes *c) {
    for (size_t i = 0; i < c->event_count; i++)
        write_total(c, c->events[i], i == 0);
    page_paragraph(c->page, TONE_DIM, "From %s to %s.", c->origins[OLD], c->origins[NEW]);
    changes_gate(c, c->page);
    for (size_t i = 0; i < c->d->warnings.count; i++)
        page_paragraph(c->page, TONE_YELLOW, "Warning: %s", c->d->warnings.items[i]);
}

/* Library functions on the way are left out, and if it is still too long, its middle. */
static const char *describe_path(const struct changes *c, struct grid *grid, uint32_t function) {
    index_list path = diff_path_to(c->d, function);
    VEC(const char *) steps = {0};
    struct buffer text = {0};
    size_t length = 0;
    for (size_t i = 0; i < path.count; i++) {
        const struct diff_function *f = &c->d->functions.items[path.items[i]];
        bool is_left_out = f->is_library && i && i + 1 < path.count && !c->page->full_names;
        if (is_left_out && strcmp(steps.items[steps.count - 1], "...") == 0)
            continue;
        text.count = 0;
        changes_append_name(c->page, &text, is_left_out ? "..." : f->name, STEP_WIDTH);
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

static void describe_library_call(const struct changes *c, struct grid *grid, uint32_t function,
                                  struct buffer *b) {
    uint32_t row = diff_library_arc(c->d, function);
    if (row == NO_FUNCTION)
        return;
    const struct diff_arc *arc = table_key(&c->d->arcs, row);
    const int64_t *costs = table_values(&c->d->arcs, row) + DIFF_ARC_INCLUSIVE;
    const int64_t *calls = table_values(&c->d->arcs, row) + DIFF_ARC_CALLS;
    buffer_printf(b, "; %s in ", changes_amount(c, grid, diff_change(costs[OLD], costs[NEW])).text);
    changes_append_name(c->page, b, c->d->functions.items[arc->callee].name, STEP_WIDTH);
    bool are_counted = c->d->analyses[OLD]->profile->flags & c->d->analyses[NEW]->profile->flags &
                       PROFILE_HAS_CALLS;
    if (are_counted && calls[OLD] >= 0 && calls[NEW] >= 0 && calls[OLD] != calls[NEW])
        buffer_printf(b, " (%s %s %s calls)", text_grouped(calls[OLD]).text, arrow(c->page),
                      text_grouped(calls[NEW]).text);
}

/* What else there is to say of a function; often nothing. */
static const char *describe_details(const struct changes *c, struct grid *grid, uint32_t function) {
    const struct diff_function *f = &c->d->functions.items[function];
    const struct diff_figures *old = &f->in[OLD], *current = &f->in[NEW];
    struct buffer b = {0};
    if (f->cause == CAUSE_OTHER_ROUTINE)
        buffer_printf(&b, "; %s %s %s", old->node->name, arrow(c->page), current->node->name);
    if (old->node && current->node && old->only_inlined != current->only_inlined)
        buffer_printf(&b, "; %s inlined", current->only_inlined ? "now" : "no longer");
    if (f->took_in != NO_FUNCTION) {
        buffer_puts(&b, "; counted with ");
        changes_append_name(c->page, &b, c->d->functions.items[f->took_in].name, STEP_WIDTH);
        buffer_puts(&b, ", which one build seems to inline");
    }
    describe_library_call(c, grid, function, &b);
    const char *kept = b.count ? arena_strdup(&grid->arena, buffer_text(&b) + strlen("; ")) : "";
    buffer_free(&b);
    return kept;
}

static struct cell pair_cell(struct grid *grid, const char *old, const char *current) {
    if (!old || !current || strcmp(old, current) == 0)
        return (struct cell){.text = current ? current : old};
    return (struct cell){.text = grid_printf(grid, "%s %s %s", old, arrow(grid->page), current)};
}

static void put_calls(struct changes *c, struct grid *grid, const struct diff_function *f) {
    const char *calls[SIDES] = {0}, *each[SIDES] = {0};
    bool is_known = f->in[OLD].calls >= 0 && f->in[NEW].calls >= 0;
    for (enum side side = OLD; is_known && side < SIDES; side++) {
        const struct diff_figures *in = &f->in[side];
        if (!in->calls)
            continue;
        double cost = (double)in->share / (double)in->calls;
        calls[side] =
            grid_printf(grid, "%s%s", in->calls_estimated ? "~" : "", text_grouped(in->calls).text);
        each[side] =
            fabs(cost) < 100 && in->share % in->calls
                ? grid_printf(grid, "%.1f", cost)
                : grid_printf(grid, "%s", amount(c, c->d->event_name, in->share / in->calls).text);
        c->showed_estimate |= in->calls_estimated;
    }
    grid_put(grid, (struct column){.title = "calls", .spare = 1},
             pair_cell(grid, calls[OLD], calls[NEW]));
    grid_put(grid, (struct column){.title = "each", .spare = 3},
             pair_cell(grid, each[OLD], each[NEW]));
}

static void put_data(struct grid *grid, const struct diff_function *f) {
    static const char *const keys[SIDES][4] = {
        {"old_calls", "old_self", "old_inclusive", "old_share"},
        {"new_calls", "new_self", "new_inclusive", "new_share"}};
    for (enum side side = OLD; side < SIDES; side++) {
        const struct diff_figures *in = &f->in[side];
        const struct cell cells[] = {grid_count(grid, in->calls), grid_number(grid, in->self),
                                     grid_number(grid, in->inclusive),
                                     grid_number(grid, in->share)};
        for (size_t i = 0; i < COUNT_OF(cells); i++)
            grid_put(grid, (struct column){.key = keys[side][i]}, cells[i]);
    }
}

static void put_row(struct changes *c, struct grid *grid, uint32_t function, bool has_path) {
    const struct diff_function *f = &c->d->functions.items[function];
    const struct node *node = diff_node(f);
    struct cell change = changes_amount(c, grid, f->change);
    if ((f->in[OLD].share_estimated || f->in[NEW].share_estimated) && page_is_for_people(c->page)) {
        change.text = grid_printf(grid, "~%s", change.text);
        c->showed_estimate = true;
    }
    grid_put(grid, (struct column){.title = "change", .key = "change"}, change);
    grid_put(grid, (struct column){.title = "of total"},
             (struct cell){.text = changes_percent(f->change, c->d->totals[OLD]).text});
    grid_put(grid, (struct column){"function", "function", COLUMN_NAME, 0},
             (struct cell){.text = f->name, .tone = TONE_BOLD});
    grid_put(grid, (struct column){"cause", "cause", COLUMN_FIXED, 0},
             (struct cell){.text = diff_cause_text(f->cause)});
    put_calls(c, grid, f);
    view_put_place(c->views[f->in[NEW].node ? NEW : OLD], grid,
                   (struct column){.title = "where", .spare = 2}, node->file, node->line,
                   node->object);
    put_data(grid, f);
    const char *path = has_path ? describe_path(c, grid, function) : "";
    const char *details = describe_details(c, grid, function);
    if (c->page->format == FORMAT_MARKDOWN) {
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

static void write_rest(const struct changes *c, struct grid *grid) {
    const struct diff *d = c->d;
    int64_t outside = diff_change(d->outside[OLD], d->outside[NEW]);
    int64_t rest = diff_change(outside, diff_change(d->totals[OLD], d->totals[NEW]));
    size_t count = d->changed.count;
    for (size_t i = 0; i < c->rows.count; i++) {
        rest = diff_change(d->functions.items[c->rows.items[i]].change, rest);
        count -= d->functions.items[c->rows.items[i]].change != 0;
    }
    if (count)
        page_paragraph(c->page, TONE_DIM,
                       "%s more function%s changed, by %s in all; --all lists every one.",
                       text_grouped((int64_t)count).text, count > 1 ? "s" : "",
                       changes_amount(c, grid, rest).text);
    if (outside)
        page_paragraph(c->page, TONE_DIM,
                       "Start-up and other code that your functions did not call changed by %s.",
                       changes_amount(c, grid, outside).text);
}

/* The functions that only `side` has, the costliest first. */
static void write_alone(const struct changes *c, enum side side, const char *label) {
    struct heap alone = {0};
    for (uint32_t i = 0; i < c->d->functions.count; i++) {
        const struct diff_function *f = &c->d->functions.items[i];
        if (!f->in[!side].node && !f->is_library && f->inlined_into == NO_FUNCTION)
            heap_push(&alone, f->in[side].inclusive, i);
    }
    struct buffer list = {0};
    for (size_t i = 0; alone.count && (i < MOST_LISTED || c->lists_all); i++) {
        struct weighted next = heap_pop(&alone);
        buffer_puts(&list, i ? ", " : "");
        changes_append_name(c->page, &list, c->d->functions.items[next.item].name, STEP_WIDTH);
        buffer_printf(&list, " (%s)", amount(c, c->d->event_name, next.weight).text);
    }
    if (alone.count)
        buffer_printf(&list, " and %s more", text_grouped((int64_t)alone.count).text);
    if (list.count)
        page_paragraph(c->page, TONE_PLAIN, "%s: %s.", label, buffer_text(&list));
    buffer_free(&list);
    VEC_FREE(&alone);
}

void changes_functions(struct changes *c) {
    if (c->rows.count)
        page_blank_line(c->page);
    struct grid grid = {.page = c->page};
    if (!c->rows.count && c->page->format == FORMAT_CSV && c->d->functions.count) {
        grid.is_mute = true;
        put_row(c, &grid, 0, false);
    }
    for (size_t i = 0; i < c->rows.count; i++)
        put_row(c, &grid, c->rows.items[i], page_is_for_people(c->page) && i < MOST_PATHS);
    grid_finish(&grid);
    changes_remarks(c);
}

void changes_remarks(const struct changes *c) {
    struct grid texts = {.page = c->page};
    page_blank_line(c->page);
    if (!c->d->changed.count)
        page_paragraph(c->page, TONE_PLAIN, "No function's cost changed.");
    write_rest(c, &texts);
    arena_free(&texts.arena);
    write_alone(c, NEW, "Appeared");
    write_alone(c, OLD, "Went");
    if (c->rows.count && c->d->charges_libraries)
        page_paragraph(
            c->page, TONE_DIM,
            "A function's cost takes in the library code that it calls; --self keeps that apart.");
    if (c->showed_estimate)
        page_paragraph(c->page, TONE_DIM,
                       "~ marks an estimate: an inlined function's calls, or cost that recursion "
                       "or a callback runs through.");
}
