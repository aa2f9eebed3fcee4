/* The table of `arcprof diff --per-call`. */
#include "views/compare/per_call.h"

#include "render/text/compare/changes.h"

#include <math.h>

enum { MOST_EXPLAINED = 10, MOST_PARTS = 10 };

static void put_pair(struct grid *grid, struct column column, const char *const *keys,
                     enum event_unit unit, const double *values) {
    struct number_text old = mean_text(unit, values[OLD]), current = mean_text(unit, values[NEW]);
    const char *text =
        isnan(values[OLD] + values[NEW]) ? ""
        : strcmp(old.text, current.text) == 0
            ? old.text
            : grid_printf(grid, "%s %s %s", old.text, changes_arrow(grid->page), current.text);
    grid_put(grid, column, (struct cell){.text = text});
    for (enum side side = OLD; side < SIDES; side++)
        grid_put(grid, (struct column){.key = keys[side]}, grid_real(grid, "", values[side]));
}

static void put_part(struct change_report *c, struct grid *grid, const struct check *check,
                     const struct call_part *part) {
    const struct subject *s = c->view->subject;
    const struct function_info *f = printer_function(c->printer, part->function);
    const struct function_info *checked = printer_function(c->printer, check->function);
    enum event_unit unit = s->events.items[subject_find_event(s, check->event)].unit;
    const char *change =
        grid_printf(grid, "%s%s%s", part->estimated ? "~" : "", part->change > 0 ? "+" : "",
                    mean_text(unit, part->change).text);
    grid_put(grid, (struct column){NULL, "in_call_of", COLUMN_NAME, 0},
             (struct cell){.text = checked->name});
    grid_put(grid, (struct column){NULL, "event", COLUMN_FIXED, 0},
             (struct cell){.text = check->event});
    grid_put(grid, (struct column){.title = "change", .key = "change"},
             grid_real(grid, change, part->change));
    grid_put(grid, (struct column){.title = "of it"},
             (struct cell){.text = change_text(part->percent).text});
    grid_put(grid, (struct column){"function", "function", COLUMN_NAME, 0},
             (struct cell){function_label(f), f->name, .tone = TONE_BOLD});
    grid_put(grid, (struct column){"cause", "cause", COLUMN_FIXED, 0},
             (struct cell){.text = diff_cause_text(part->cause)});
    put_pair(grid, (struct column){.title = "calls", .spare = 2},
             (const char *[]){"old_calls", "new_calls"}, UNIT_COUNT, part->calls);
    put_pair(grid, (struct column){.title = "cost", .spare = 4},
             (const char *[]){"old_share", "new_share"}, unit, part->costs);
    put_place(c->printer, grid, (struct column){.title = "where", .spare = 3}, f->file, f->line,
              f->object);
    grid_put_flag(grid, "estimated", part->estimated);
    grid_end_row(grid);
}

/* People get a table for each check, and scripts one for all. */
void changes_per_call(struct change_report *c) {
    const struct gate *gate = c->gate;
    bool for_people = page_is_for_people(c->page);
    struct grid grid = {.page = c->page, .json_key = "per_call"};
    for (size_t i = 0, explained = 0; i < gate->checks.count && explained < MOST_EXPLAINED; i++) {
        const struct check *check = &gate->checks.items[i];
        if (gate->failures ? !check->failed : check_percent(check) == 0)
            continue;
        call_part_list parts = view_call_parts(c->view, check, MOST_PARTS);
        struct buffer name = {0};
        changes_append_name(c->page, &name,
                            function_label(printer_function(c->printer, check->function)), 60);
        page_blank_line(c->page);
        page_paragraph(c->page, TONE_PLAIN, "%s in one %s of %s:", check->event,
                       check_repetition(check), buffer_text(&name));
        for (size_t n = 0; n < parts.count; n++)
            put_part(c, &grid, check, &parts.items[n]);
        if (for_people) {
            grid_finish(&grid);
            grid = (struct grid){.page = c->page};
        }
        explained++;
        buffer_free(&name);
        VEC_FREE(&parts);
    }
    if (!grid.row_count && c->page->format == FORMAT_CSV) {
        grid.is_mute = true;
        put_part(c, &grid, gate->checks.items, &(struct call_part){0});
    }
    grid_finish(&grid);
}
