/* Findings, one sentence each. */
#include "render/text/printer.h"

#include <math.h>

enum { NAME_WIDTH = 40 };

static const char *name_of(const struct printer *p, struct arena *arena, uint32_t function) {
    return printer_short_name(p, arena, function_label(printer_function(p, function)), NAME_WIDTH);
}

static const char *place_of(const struct printer *p, struct arena *arena, const struct finding *f) {
    return arena_printf(arena, "%s:%u",
                        printer_place_path(p, printer_text(p, f->at.file),
                                           printer_function(p, f->function)->object),
                        f->at.line);
}

static const char *loop_of(const struct printer *p, struct arena *arena, const struct finding *f) {
    return f->at.line ? arena_printf(arena, "The loop at %s", place_of(p, arena, f))
                      : arena_printf(arena, "A loop in %s", name_of(p, arena, f->function));
}

/* Shares are rounded down, so that none claims too much. */
static const char *sentence_of(const struct printer *p, struct arena *arena,
                               const struct finding *f) {
    double percent = floor(f->percent);
    switch (f->kind) {
    case FINDING_UNOPTIMISED:
        return arena_printf(
            arena,
            "At least %.0f%% of the instructions are in code that was built without "
            "optimisation, such as %s; build it with -O2 or for release.",
            percent, name_of(p, arena, f->function));
    case FINDING_ALL_ON_STACK:
        return arena_printf(
            arena,
            "At least %.0f%% of the instructions are in code that keeps its "
            "variables on the stack, as a build without optimisation does, such as %s.",
            percent, name_of(p, arena, f->function));
    case FINDING_SCALAR_LOOP:
        return arena_printf(arena,
                            "%s has %.0f%% of the instructions, and all %s of its floating-point "
                            "operations are scalar.",
                            loop_of(p, arena, f), percent, text_grouped(f->count).text);
    case FINDING_SHORT_LOOP:
        return arena_printf(
            arena,
            "%s has %.0f%% of the instructions, and is entered %s times for only %s "
            "turns each on average, in the machine code.",
            loop_of(p, arena, f), percent, text_grouped(f->turns.entries.value).text,
            trips_text(f->turns.trips).text);
    case FINDING_REPEATED_CALL:
        break;
    }
    return arena_printf(arena, "The %s %s calls %s %s times, for %.0f%% of the instructions.",
                        f->at.line ? "line" : "function",
                        f->at.line ? place_of(p, arena, f) : name_of(p, arena, f->function),
                        name_of(p, arena, f->callee), text_grouped(f->count).text, percent);
}

static void put_finding(const struct printer *p, struct grid *grid, const struct finding *f) {
    static const char *const kinds[] = {[FINDING_UNOPTIMISED] = "unoptimised",
                                        [FINDING_ALL_ON_STACK] = "all_on_stack",
                                        [FINDING_SCALAR_LOOP] = "scalar_loop",
                                        [FINDING_SHORT_LOOP] = "short_loop",
                                        [FINDING_REPEATED_CALL] = "repeated_call"};
    grid_put(grid, (struct column){.key = "kind", .kind = COLUMN_TEXT},
             (struct cell){.text = kinds[f->kind]});
    grid_put(grid, (struct column){.key = "text", .kind = COLUMN_TEXT},
             (struct cell){.text = sentence_of(p, &grid->arena, f)});
    grid_put(grid, (struct column){.key = "instructions"}, grid_number(grid, f->cost));
    put_function(grid, printer_function(p, f->function), NULL);
    put_place(p, grid, (struct column){0}, printer_text(p, f->at.file), f->at.line, "");
    grid_end_row(grid);
}

void print_findings(struct printer *p, const struct finding *findings, size_t count) {
    struct grid grid = {.page = p->page, .json_key = "findings"};
    if (!p->is_brief)
        page_heading(p->page, "Findings");
    else if (count)
        page_blank_line(p->page);
    if (!count && !p->is_brief)
        page_paragraph(p->page, TONE_PLAIN, "There are none.");
    for (const struct finding *f = findings; f < findings + count; f++) {
        if (page_is_for_people(p->page))
            page_paragraph(p->page, p->is_brief ? TONE_BOLD : TONE_PLAIN, "%s",
                           sentence_of(p, &grid.arena, f));
        else
            put_finding(p, &grid, f);
    }
    grid_finish(&grid);
}
