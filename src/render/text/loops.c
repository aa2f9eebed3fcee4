/* The table of loops. */
#include "views/source/loops.h"

#include "render/text/printer.h"

#include <inttypes.h>

static void put_count(struct printer *p, struct grid *grid, const char *name, struct figure count,
                      unsigned spare) {
    struct cell cell = grid_number(grid, count.value);
    if (count.estimated && page_is_for_people(p->page))
        cell.text = grid_printf(grid, "~%s", cell.text);
    grid_put(grid, (struct column){.title = name, .key = name, .spare = spare}, cell);
    grid_put_flag(grid, grid_printf(grid, "%s_estimated", name), count.estimated);
}

static void put_turns(struct printer *p, struct grid *grid, struct loop_turns turns) {
    put_count(p, grid, "entries", turns.entries, 2);
    put_count(p, grid, "iterations", turns.iterations, 4);
    struct cell trips = {0};
    if (turns.trips.is_known)
        trips = (struct cell){.text = arena_strdup(&grid->arena, trips_text(turns.trips).text),
                              .raw = grid_printf(grid, "%.4f", turns.trips.value)};
    grid_put(grid, (struct column){.title = "trips", .key = "trips"}, trips);
}

/* Inner loops are indented. A loop without a line has its address. */
static void put_loop_place(struct printer *p, struct grid *grid, const struct loop_row *loop) {
    enum { MOST_INDENTED = 8 };
    const struct function_info *f = printer_function(p, loop->function);
    const char *file = printer_text(p, loop->at.file);
    const char *path = printer_place_path(p, file, f->object);
    grid_put(
        grid, (struct column){"loop", "file", COLUMN_PATH, 0},
        (struct cell){loop->at.line ? grid_printf(grid, "%s:%u", path, loop->at.line)
                                    : grid_printf(grid, "%s+0x%" PRIx64, text_base_name(f->object),
                                                  loop->copies->address),
                      file, grid_printf(grid, "%*s", 2 * (int)MIN(loop->depth, MOST_INDENTED), ""),
                      .tone = TONE_CYAN});
    grid_put(grid, (struct column){.key = "line"},
             grid_count(grid, loop->at.line ? (int64_t)loop->at.line : -1));
    put_function(grid, f, NULL);
    const struct function_info *holder = printer_function(p, loop->holder);
    grid_put(grid, (struct column){"inlined in", "holder", COLUMN_NAME, 5},
             (struct cell){
                 .text = f->inlined || !page_is_for_people(p->page) ? function_label(holder) : NULL,
                 .raw = holder->name});
    grid_put(grid, (struct column){.key = "address", .kind = COLUMN_FIXED},
             (struct cell){.text = grid_printf(grid, "%" PRIx64, loop->copies->address)});
}

static void put_loop(struct printer *p, struct grid *grid, const struct loop_row *loop) {
    struct costs costs[PROFILE_MAX_EVENTS];
    for (size_t i = 0; i < p->view_count; i++)
        costs[i] = view_loop_costs(p->views[i], loop->id);
    put_figures(p, grid, costs, true, view_loop_speed(p->views[0], loop->id));
    for (size_t i = 0; i < p->view_count; i++)
        put_cost(p, grid,
                 (struct cost_column){.key = "self_with_inner",
                                      .view = p->views[i],
                                      .cost = view_loop_self_with_inner(p->views[i], loop->id)});
    put_turns(p, grid, loop->turns);
    struct cell copies = grid_number(grid, (int64_t)loop->copy_count);
    grid_put(grid, (struct column){.title = "copies", .key = "copies", .spare = 6},
             loop->copy_count > 1 || !page_is_for_people(p->page) ? copies : (struct cell){0});
    put_loop_place(p, grid, loop);
    put_self_marks(p, grid, costs);
    grid_put(grid, (struct column){.key = "id"}, grid_number(grid, loop->id));
    grid_put(grid, (struct column){.key = "parent"},
             grid_count(grid, loop->parent == NO_LOOP ? -1 : (int64_t)loop->parent));
    grid_put(grid, (struct column){.key = "depth"}, grid_number(grid, loop->depth));
    grid_put(grid, (struct column){.key = "function_id"}, grid_number(grid, loop->function));
}

/* People get it as a table of its own, since one would be too wide. */
static void print_arithmetic(struct printer *p, const struct mix_view *m, size_t top,
                             const struct machine_code *machine) {
    index_list loops = mix_loops(m, p->threshold, top);
    struct grid grid = {.page = p->page};
    if (loops.count)
        page_heading(p->page, "Arithmetic in each loop's own code");
    for (size_t i = 0; i < loops.count; i++) {
        struct loop_row loop = view_loop(m->events[MIX_FLOPS], loops.items[i]);
        loop.depth = 0;
        put_loop_mix(p, &grid, m, &loop, machine);
        put_loop_place(p, &grid, &loop);
        grid_end_row(&grid);
    }
    grid_finish(&grid);
    if (loops.count)
        print_mix_legend(p, m);
    VEC_FREE(&loops);
}

void print_loops(struct printer *p, size_t top, const struct machine_code *machine) {
    bool has_mix = subject_has_mix(p->subject);
    struct mix_view mix = has_mix ? mix_view_open(p->views[0]) : (struct mix_view){0};
    struct view *v = p->views[0];
    struct loop_table table = view_loops(v, p->sort, p->threshold, top);
    struct grid grid = {.page = p->page, .json_key = "loops"};
    bool has_copies = false, has_estimates = false;
    page_heading(p->page, "Loops (%s)", v->event->plain);
    for (size_t i = 0; i < table.loops.count; i++) {
        struct loop_row loop = view_loop(v, table.loops.items[i]);
        put_loop(p, &grid, &loop);
        if (has_mix && !page_is_for_people(p->page))
            put_loop_mix(p, &grid, &mix, &loop, machine);
        grid_end_row(&grid);
        has_copies |= loop.copy_count > 1;
        has_estimates |= loop.turns.entries.estimated;
    }
    grid_finish(&grid);
    print_left_out(p, v, table.rest, "loops");
    if (table.loops.count)
        page_paragraph(
            p->page, TONE_DIM,
            "Self cost is without inner loops and calls. Trips are the iterations of "
            "an entry, in the machine code: an unrolled or vectorised loop does several of the "
            "source's in one.%s",
            has_copies ? " 'annotate --asm' shows each of the compiler's copies." : "");
    else if (!table.rest.count)
        page_paragraph(p->page, TONE_PLAIN, "No loop went round.");
    if (has_estimates)
        page_paragraph(p->page, TONE_DIM,
                       "A count with ~ is an estimate: a filter, an exception, a partial record or "
                       "the compiler's copies leave it open.");
    VEC_FREE(&table.loops);
    if (has_mix && page_is_for_people(p->page))
        print_arithmetic(p, &mix, top, machine);
    if (has_mix)
        mix_view_close(&mix);
}
