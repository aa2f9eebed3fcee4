/* What the sections share: the views, and the common columns. */
#include "render/text/printer.h"

#include "render/shorten.h"

void printer_open(struct printer *p, struct page *page, struct subject *s,
                  const struct query *query, const size_t *events, size_t event_count) {
    *p = (struct printer){.page = page, .subject = s};
    for (struct query own = *query; p->view_count < event_count; p->view_count++) {
        own.event = events[p->view_count];
        p->views[p->view_count] = view_open(s, &own);
    }
}

void printer_close(struct printer *p) {
    while (p->view_count)
        view_close(p->views[--p->view_count]);
}

void print_left_out(struct printer *p, const struct view *v, struct remainder_row rest,
                    const char *noun) {
    if (rest.count && !p->is_brief)
        page_paragraph(p->page, TONE_DIM, "Other %s: %s, with %.2f%% in all; --all lists them.",
                       noun, text_grouped((int64_t)rest.count).text,
                       view_percent(v, NEW, rest.cost));
}

struct cell printer_mark(struct printer *p, struct grid *grid, const struct view *v,
                         struct cell cell, bool estimated) {
    if (estimated && cell.text && page_is_for_people(p->page)) {
        cell.text = grid_printf(grid, "~%s", cell.text);
        p->estimates = p->estimates || grid->is_mute ? p->estimates : v->totals[NEW].estimates;
    }
    return cell;
}

static const char *event_key(struct grid *grid, const char *key, const char *suffix,
                             const struct view *v) {
    if (!key || page_is_for_people(grid->page))
        return NULL;
    return grid_printf(grid, "%s%s.%s", key, suffix, v->event->name);
}

void put_event_flag(struct grid *grid, const char *key, const struct view *v, bool value) {
    grid_put_flag(grid, event_key(grid, key, "", v), value);
}

void put_cost(struct printer *p, struct grid *grid, struct cost_column column) {
    const struct view *v = column.view;
    struct cell amount = {0}, percent = {0};
    if (!column.is_blank) {
        amount = grid_number(grid, column.cost.value);
        if (page_is_for_people(p->page))
            amount.text =
                arena_strdup(&grid->arena, amount_text(v->event->unit, column.cost.value).text);
        if (v->totals[NEW].whole)
            percent = grid_percent(grid, view_percent(v, NEW, column.cost.value));
    }
    grid_put(grid,
             (struct column){.title = column.title,
                             .key = event_key(grid, column.key, "", v),
                             .spare = column.spare},
             printer_mark(p, grid, v, amount, column.cost.estimated));
    /* The percentage says what it is of, for when the amount has had to go. */
    const char *title = !column.title                          ? NULL
                        : column.spare <= column.percent_spare ? "%"
                        : strcmp(column.title, "inclusive")
                            ? grid_printf(grid, "%s%%", column.title)
                            : "incl%";
    grid_put(grid,
             (struct column){.title = title,
                             .key = event_key(grid, column.key, "_percent", v),
                             .spare = column.percent_spare},
             printer_mark(p, grid, v, percent, column.cost.estimated));
}

void put_margin(struct grid *grid, const struct view *v, int64_t cost, unsigned spare) {
    if (!v->totals[NEW].is_sampled)
        return;
    double margin = view_margin(v, NEW, cost);
    struct cell cell = {.tone = TONE_DIM};
    if (margin >= 0) {
        cell.text = v->totals[NEW].whole ? grid_printf(grid, "%.1f", margin) : NULL;
        cell.raw = grid_printf(grid, "%.4f", margin);
    }
    grid_put(grid,
             (struct column){
                 .title = "+/-", .spare = spare, .key = event_key(grid, "margin", "_percent", v)},
             cell);
}

void put_bar(struct grid *grid, const struct view *v, int64_t cost) {
    grid_put_bar(grid, view_percent(v, NEW, cost));
}

static void put_event(struct printer *p, struct grid *grid, struct costs costs, bool has_inclusive,
                      size_t i) {
    const struct view *v = p->views[i];
    bool leads = i == 0, by_inclusive = p->sort == SORT_INCLUSIVE && has_inclusive;
    const char *name = v->event->name;
    unsigned spare = i > 1 ? SPARE_LAST : 0;
    struct cost_column self = {leads && p->view_count == 1 && has_inclusive ? "self"
                               : !leads && by_inclusive                     ? NULL
                                                                            : name,
                               "self",
                               v,
                               costs.self,
                               .spare = spare,
                               .percent_spare = leads ? 0 : 7};
    put_cost(p, grid, self);
    if (self.title)
        put_margin(grid, v, costs.self.value, leads ? 0 : 6);
    if (leads)
        put_bar(grid, v, by_inclusive ? costs.inclusive.value : costs.self.value);
    if (!has_inclusive || !v->totals[NEW].has_inclusive)
        return;
    put_cost(p, grid,
             (struct cost_column){leads          ? "inclusive"
                                  : by_inclusive ? grid_printf(grid, "incl %s", name)
                                                 : NULL,
                                  "inclusive", v, costs.inclusive, .spare = leads ? 3 : spare,
                                  .percent_spare = leads ? 0 : 7});
    put_event_flag(grid, "inclusive_estimated", v, costs.inclusive.estimated);
}

void put_figures(struct printer *p, struct grid *grid, const struct costs *costs,
                 bool has_inclusive, double speed) {
    for (size_t i = 0; i < p->view_count; i++)
        put_event(p, grid, costs[i], has_inclusive, i);
    if (p->view_count > 1 && speed >= 0)
        grid_put(grid, (struct column){.title = "Ir/ns", .key = "instructions_per_ns"},
                 (struct cell){.text = speed ? grid_printf(grid, "%.2f", speed) : NULL});
}

void put_self_marks(struct printer *p, struct grid *grid, const struct costs *costs) {
    for (size_t i = 0; i < p->view_count; i++)
        put_event_flag(grid, "self_estimated", p->views[i], costs[i].self.estimated);
}

void put_calls(struct printer *p, struct grid *grid, const struct function_info *f,
               struct figure calls, unsigned spare) {
    struct cell cell =
        printer_mark(p, grid, p->views[0], grid_count(grid, calls.value), calls.estimated);
    if (f && f->inlined)
        cell = (struct cell){.text = "inlined", .raw = "", .tone = TONE_DIM};
    grid_put(grid, (struct column){.title = "calls", .key = "calls", .spare = spare}, cell);
}

void put_function(struct grid *grid, const struct function_info *f, const char *prefix) {
    grid_put(grid, (struct column){"function", "function", COLUMN_NAME, 0},
             (struct cell){function_label(f), f->name, .prefix = prefix});
    grid_put_flag(grid, "inlined", f->inlined);
    grid_put(grid, (struct column){.key = "object", .kind = COLUMN_PATH},
             (struct cell){.text = f->object});
}

const char *printer_short_name(const struct printer *p, struct arena *arena, const char *name,
                               size_t width) {
    if (p->page->full_names)
        return name;
    struct buffer shortened = {0};
    shorten_raw_name(&shortened, name, width);
    name = arena_strdup(arena, buffer_text(&shortened));
    buffer_free(&shortened);
    return name;
}

const char *printer_path(const struct printer *p, const char *path) {
    const struct profile *old = p->subject->options.sides[OLD].profile;
    const char *folders[] = {p->subject->sources[NEW].working_folder,
                             profile_fact(printer_profile(p), "directory"),
                             old ? profile_fact(old, "directory") : NULL};
    for (size_t i = 0; i < COUNT_OF(folders) && !p->page->full_names; i++) {
        size_t length = folders[i] ? strlen(folders[i]) : 0;
        if (length && strncmp(path, folders[i], length) == 0 && path[length] == '/')
            path += length + 1;
    }
    while (text_starts_with(path, "./"))
        path += 2;
    return path;
}

const char *printer_place_path(const struct printer *p, const char *file, const char *object) {
    bool has_file = file_is_known(file);
    const char *path = printer_path(p, has_file ? file : object);
    if (!p->page->full_names && page_is_for_people(p->page) &&
        (strchr("/.", *path) || strchr(path, '\\') || !has_file ||
         !ownership_covers(NULL, file, object)))
        path = strrchr(path, '\\') ? strrchr(path, '\\') + 1 : text_base_name(path);
    return path;
}

void put_place(const struct printer *p, struct grid *grid, struct column column, const char *file,
               uint32_t line, const char *object) {
    bool has_file = file_is_known(file);
    const char *path = printer_place_path(p, file, object);
    column.kind = COLUMN_PATH;
    column.key = "file";
    grid_put(grid, column,
             (struct cell){.text = has_file && line ? grid_printf(grid, "%s:%u", path, line) : path,
                           .raw = file,
                           .tone = TONE_CYAN});
    grid_put(grid, (struct column){.key = "line"}, grid_count(grid, line ? (int64_t)line : -1));
}

void put_source_note(struct printer *p, struct grid *grid, struct source_line at) {
    if (p->page->format != FORMAT_TEXT || !at.line)
        return;
    const struct source *source = sources_find(&p->subject->sources[NEW], at.file);
    struct buffer text = {0};
    source_append_line(&text, source, at.line);
    const char *code = buffer_text(&text);
    if (*code && !source->is_newer)
        grid_note(grid, TONE_GREEN, grid_printf(grid, "| %s", code + strspn(code, " ")));
    buffer_free(&text);
}
