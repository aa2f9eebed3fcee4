/* The user's costliest lines, with the library code that runs for each. */
#include "render/text/printer.h"
#include "views/run/blind_spots.h"
#include "views/run/outside.h"
#include "views/source/lines.h"

#include <math.h>

static void put_line(struct printer *p, struct grid *grid, const struct view *v,
                     const struct hot_line *line) {
    const struct function_info *f = printer_function(p, line->function);
    put_cost(p, grid, (struct cost_column){"cost", "cost", v, line->cost, .spare = 2});
    put_margin(grid, v, line->cost.value, 0);
    put_bar(grid, v, line->cost.value);
    put_cost(p, grid, (struct cost_column){.key = "own", .view = v, .cost.value = line->own});
    grid_put_flag(grid, "estimated", line->cost.estimated);
    put_place(p, grid, (struct column){.title = "line"}, printer_text(p, line->at.file),
              line->at.line, f->object);
    put_function(grid, f, NULL);
    struct cell library = {0};
    if (line->library != NO_FUNCTION) {
        library.raw = printer_function(p, line->library)->name;
        library.text =
            line->is_mostly_library ? function_label(printer_function(p, line->library)) : NULL;
    }
    grid_put(grid, (struct column){"costliest call", "library", COLUMN_NAME, 2}, library);
    grid_end_row(grid);
}

static bool has_source(const struct printer *p, const struct hot_line *line) {
    return file_is_known(printer_text(p, line->at.file));
}

/* Without lines or library cost, the list would only repeat the flat profile. */
static bool adds_to_functions(const struct hot_lines *hot) {
    for (size_t i = 0; i < hot->lines.count; i++)
        if (hot->lines.items[i].at.line || hot->lines.items[i].library != NO_FUNCTION)
            return true;
    return false;
}

static void add_outside_parts(struct printer *p, struct view *v, double all, const char *mark,
                              struct buffer *text) {
    enum { NAME_WIDTH = 40 };
    struct outside_part parts[3];
    struct arena arena = {0};
    for (size_t i = 0, count = view_outside_parts(v, parts, COUNT_OF(parts)); i < count; i++) {
        double percent = view_percent(v, NEW, parts[i].cost);
        if (percent < MAX(all / 10, 0.005))
            break;
        const char *name = printer_function(p, parts[i].function)->name;
        buffer_printf(text, "%s %s%.2f%% is %s%s", i ? "," : ":", mark, percent,
                      parts[i].chore ? "" : "below ",
                      parts[i].chore ? parts[i].chore
                                     : printer_short_name(p, &arena, name, NAME_WIDTH));
    }
    arena_free(&arena);
}

static void write_remarks(struct printer *p, struct view *v, const struct hot_lines *hot,
                          size_t listed) {
    const struct profile *profile = printer_profile(p);
    bool lacks_line = false, is_ours = profile_fact(profile, "directory");
    for (const struct hot_line *line = hot->lines.items; line < hot->lines.items + listed; line++)
        lacks_line |= !line->at.line && line->library != NO_FUNCTION && has_source(p, line);
    print_left_out(p, v, view_other_hot_lines(v, hot, listed), "lines");
    if (lacks_line && profile->inlines.count <= 1 && !is_ours &&
        subject_find_event(p->subject, "Ir") >= 0)
        page_paragraph(p->page, TONE_DIM,
                       "Rows without a line hold code inlined from headers; 'arcprof run' traces "
                       "it to lines.");
    const char *advice = view_how_to_get_lines(v, hot->lines.items->function);
    if (!has_source(p, hot->lines.items) && is_ours && advice)
        page_paragraph(p->page, TONE_DIM, "%s to see lines and inlined functions.", advice);
    struct figure outside = view_outside(v, NEW);
    double percent = view_percent(v, NEW, outside.value);
    if (fabs(percent) < (p->is_brief ? 10 : 0.005))
        return;
    p->estimates = outside.estimated && !p->estimates ? v->totals[NEW].estimates : p->estimates;
    const char *mark = outside.estimated ? "~" : "";
    struct buffer text = {0};
    buffer_puts(&text, v->totals[NEW].has_inclusive
                           ? "has none of your code on the stack"
                           : "is in library code, whose callers this profile does not record");
    if (v->totals[NEW].has_inclusive)
        add_outside_parts(p, v, percent, mark, &text);
    page_paragraph(p->page, TONE_DIM, "%s%.2f%% %s.", mark, percent, buffer_text(&text));
    buffer_free(&text);
}

/* The line may be in a wrapper, such as xmalloc, which says little by itself. */
static void write_callers(struct printer *p, struct view *v, uint32_t function) {
    enum { NAME_WIDTH = 40, NAMED = 3 };
    arc_list arcs = view_callers(v, function);
    struct arena arena = {0};
    struct buffer list = {0};
    size_t count = 0;
    for (const struct arc_row *arc = arcs.items; arc < arcs.items + arcs.count; arc++) {
        struct figure cost = arc->in[NEW].inclusive;
        if (arc->caller == function || cost.value <= 0 || count++ >= NAMED)
            continue;
        buffer_printf(
            &list, "%s%s (%s%.2f%%)", list.count ? ", " : "",
            printer_short_name(p, &arena, printer_function(p, arc->caller)->name, NAME_WIDTH),
            cost.estimated ? "~" : "", view_percent(v, NEW, cost.value));
    }
    if (count > 1)
        page_paragraph(
            p->page, TONE_PLAIN, "%s is called from %s%s.",
            printer_short_name(p, &arena, printer_function(p, function)->name, NAME_WIDTH),
            buffer_text(&list), count > NAMED ? " and others" : "");
    buffer_free(&list);
    arena_free(&arena);
    VEC_FREE(&arcs);
}

bool print_my_code_under(struct printer *p, const char *question, size_t event, size_t top,
                         size_t with_source) {
    struct query query = p->views[0]->query;
    query.event = event;
    query.my_code = true;
    struct view *v = view_open(p->subject, &query);
    struct hot_lines hot = view_hot_lines(v, p->threshold);
    size_t count = !question && (p->is_brief || p->is_overview) && !adds_to_functions(&hot)
                       ? 0
                       : MIN(hot.lines.count, top);
    struct grid grid = {.page = p->page, .json_key = "my_code"};
    for (size_t i = 0; i < count; i++) {
        put_line(p, &grid, v, &hot.lines.items[i]);
        if (i < with_source)
            put_source_note(p, &grid, hot.lines.items[i].at);
    }
    if (count && question)
        page_heading(p->page, "%s, with libraries charged to the calling line", question);
    else if (count)
        page_heading(p->page, "Your code (%s), with library cost charged to the calling line",
                     v->event->plain);
    grid_finish(&grid);
    if (count && question)
        write_callers(p, v, hot.lines.items->function);
    if (count)
        write_remarks(p, v, &hot, count);
    VEC_FREE(&hot.lines);
    view_close(v);
    return count > 0;
}

bool print_my_code(struct printer *p, size_t event, size_t top, size_t with_source) {
    return print_my_code_under(p, NULL, event, top, with_source);
}
