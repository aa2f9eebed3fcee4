/* Costs by line, file, object, process, thread or part. */
#include "render/text/printer.h"
#include "views/source/lines.h"

static void put_number(struct grid *grid, const char *title, uint32_t number) {
    grid_put(grid, (struct column){.title = title, .key = title},
             (struct cell){.text = number ? grid_printf(grid, "%u", number) : NULL});
}

static void put_text(struct grid *grid, const char *title, const char *text) {
    grid_put(grid, (struct column){title, title, COLUMN_TEXT, 0}, (struct cell){.text = text});
}

static void put_start(const struct printer *p, struct grid *grid, const struct group_row *group) {
    grid_put(grid, (struct column){"runs", "start", COLUMN_NAME, 0},
             (struct cell){.text = group->start});
    const char *file = printer_text(p, group->started_at.file);
    grid_put(grid, (struct column){"started at", "started_at", COLUMN_PATH, 0},
             (struct cell){.text = *file ? grid_printf(grid, "%s:%u", printer_path(p, file),
                                                       group->started_at.line)
                                         : NULL});
}

static void put_unit(const struct printer *p, struct grid *grid, enum grouping grouping,
                     const struct group_row *group) {
    const struct unit *unit = profile_unit(printer_profile(p), group->unit);
    put_number(grid, "process", unit->process);
    put_number(grid, "pid", unit->pid);
    grid_put(grid, (struct column){.title = "rank", .key = "rank"},
             grid_count(grid, (int64_t)unit->rank_plus_one - 1));
    if (grouping == BY_THREAD) {
        put_number(grid, "thread", unit->thread);
        put_text(grid, "name", printer_text(p, unit->thread_name));
        if (page_is_for_people(p->page))
            put_start(p, grid, group);
    } else if (grouping == BY_PART) {
        put_number(grid, "part", unit->part);
        put_text(grid, "trigger", printer_text(p, unit->trigger));
    } else {
        put_number(grid, "parent", unit->parent_pid);
    }
    put_text(grid, "command", group->unit.index ? group->name : "(not told apart in this profile)");
}

static void put_path(const struct printer *p, struct grid *grid, enum grouping grouping,
                     const struct group_row *group) {
    const char *title = grouping == BY_FILE ? "file" : "object";
    struct cell cell = {.text = *group->name ? printer_path(p, group->name) : "???",
                        .raw = group->name};
    if (grouping == BY_FILE && group->is_object) {
        cell.prefix = *group->name ? "no source: " : NULL;
        cell.raw = "";
    }
    grid_put(grid, (struct column){title, title, COLUMN_PATH, 0}, cell);
    if (grouping == BY_FILE)
        grid_put(grid, (struct column){.key = "object", .kind = COLUMN_PATH},
                 (struct cell){.text = group->is_object ? group->name : NULL});
}

/* The waiting that was set apart from the first event; NULL if it has none, or a column already. */
static struct view *open_spinning(const struct printer *p) {
    int event = subject_find_spinning(p->subject, p->views[0]->query.event);
    for (size_t i = 0; i < p->view_count; i++)
        event = (int)p->views[i]->query.event == event ? -1 : event;
    return event < 0 ? NULL : view_open_event(p->views[0], (size_t)event);
}

static void put_waiting(struct grid *grid, const struct view *v, int64_t cost) {
    grid_put(grid, (struct column){.title = "waiting"},
             (struct cell){.text = amount_text(v->event->unit, cost).text});
}

static struct remainder_row put_groups(struct printer *p, struct grid *grid, enum grouping grouping,
                                       size_t top) {
    struct group_table table = view_groups(p->views[0], grouping, p->sort, p->threshold, top);
    struct view *spinning = grouping == BY_THREAD ? open_spinning(p) : NULL;
    for (const struct group_row *group = table.rows.items;
         group < table.rows.items + table.rows.count; group++) {
        struct costs costs[PROFILE_MAX_EVENTS];
        for (size_t i = 0; i < p->view_count; i++)
            costs[i] = (struct costs){.self = view_group_cost(p->views[i], grouping, group->id)};
        put_figures(p, grid, costs, false, view_group_speed(p->views[0], grouping, group->id));
        if (spinning)
            put_waiting(grid, spinning, view_group_cost(spinning, grouping, group->id).value);
        if (grouping < BY_PROCESS)
            put_path(p, grid, grouping, group);
        else
            put_unit(p, grid, grouping, group);
        /* Scripts may know the earlier columns by their positions. */
        if (grouping == BY_THREAD && !page_is_for_people(p->page))
            put_start(p, grid, group);
        put_self_marks(p, grid, costs);
        grid_end_row(grid);
    }
    if (spinning)
        view_close(spinning);
    VEC_FREE(&table.rows);
    return table.rest;
}

static struct remainder_row put_lines(struct printer *p, struct grid *grid, size_t top) {
    struct line_table table = view_lines(p->views[0], p->sort, p->threshold, top);
    for (const struct listed_line *line = table.lines.items;
         line < table.lines.items + table.lines.count; line++) {
        const struct function_info *f = printer_function(p, line->function);
        struct costs costs[PROFILE_MAX_EVENTS];
        for (size_t i = 0; i < p->view_count; i++)
            costs[i] = i ? view_line(p->views[i], line->function, line->at) : line->costs;
        put_figures(p, grid, costs, true, view_line_speed(p->views[0], line->function, line->at));
        put_place(p, grid, (struct column){.title = "line"}, printer_text(p, line->at.file),
                  line->at.line, f->object);
        put_function(grid, f, NULL);
        put_self_marks(p, grid, costs);
        grid_put(grid, (struct column){.key = "function_id"}, grid_number(grid, line->function));
        grid_end_row(grid);
    }
    VEC_FREE(&table.lines);
    return table.rest;
}

void print_groups(struct printer *p, enum grouping grouping, size_t top) {
    static const char *const plurals[] = {
        [BY_LINE] = "lines",        [BY_FILE] = "files",     [BY_OBJECT] = "objects",
        [BY_PROCESS] = "processes", [BY_THREAD] = "threads", [BY_PART] = "parts"};
    const char *plural = plurals[grouping];
    page_heading(p->page, "%c%s (%s)", plural[0] - 'a' + 'A', plural + 1,
                 p->views[0]->event->plain);
    struct grid grid = {.page = p->page, .json_key = plural};
    struct remainder_row rest =
        grouping == BY_LINE ? put_lines(p, &grid, top) : put_groups(p, &grid, grouping, top);
    grid_finish(&grid);
    print_left_out(p, p->views[0], rest, plural);
}
