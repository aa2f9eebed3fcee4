/* Arithmetic against memory traffic and time. */
#include "render/arithmetic.h"
#include "render/text/printer.h"

#include <math.h>

static void put_ratio(struct grid *grid, struct column column, const char *unit, double value,
                      bool estimated) {
    int decimals = *unit ? 1 : value < 1 ? 3 : 2;
    grid_put(grid, column,
             grid_real(grid,
                       isnan(value) ? ""
                                    : grid_printf(grid, "%s%.*f%s", estimated ? "~" : "", decimals,
                                                  value, unit),
                       value));
}

static void put_mix(struct printer *p, struct grid *grid, const struct mix_view *m,
                    const struct mix_row *row) {
    struct cell flops = grid_number(grid, row->counts[MIX_FLOPS].value);
    grid_put(grid, (struct column){.title = "flops", .key = "flops"},
             printer_mark(p, grid, m->events[MIX_FLOPS], flops, row->counts[MIX_FLOPS].estimated));
    for (int event = MIX_FLOPS + 1; event < MIX_EVENTS; event++)
        grid_put(grid, (struct column){.key = mix_event_name(event)},
                 grid_number(grid, row->counts[event].value));
    grid_put_flag(grid, "mix_estimated", row->estimated);
    put_ratio(grid, (struct column){.title = "in vectors", .key = "vector_percent"}, "%",
              row->vector_percent, row->estimated);
    put_ratio(grid, (struct column){.title = "per byte", .key = "flops_per_byte"}, "",
              row->flops_per_byte, row->estimated);
    if (!m->time)
        return;
    put_ratio(grid, (struct column){.title = "GFLOP/s", .key = "gflops_per_s"}, "", row->gflops,
              row->estimated);
    put_ratio(grid, (struct column){.title = "GB/s", .key = "gb_per_s"}, "", row->gigabytes,
              row->estimated);
}

static void put_kind(struct grid *grid, const char *title, const char *key, bool is_known,
                     int64_t count) {
    struct cell cell = grid_count(grid, is_known ? count : -1);
    grid_put(grid, (struct column){.title = title, .key = key, .spare = SPARE_LAST},
             count || !page_is_for_people(grid->page) ? cell : (struct cell){0});
}

void put_loop_mix(struct printer *p, struct grid *grid, const struct mix_view *m,
                  const struct loop_row *loop, const struct machine_code *machine) {
    struct mix_row row = mix_of_loop(m, loop->id);
    struct loop_arithmetic work = loop_arithmetic(m->events[MIX_FLOPS], loop, machine);
    put_mix(p, grid, m, &row);
    for (size_t width = 0; width < mix_width_count(m); width++)
        put_kind(grid, NULL,
                 width ? grid_printf(grid, "flops_by_width.%u", vector_width_bits(width))
                       : "flops_by_width.scalar",
                 work.is_known, work.by_width[width]);
    for (int precision = PRECISION_HALF; precision < PRECISIONS; precision++)
        put_kind(grid, NULL, grid_printf(grid, "flops_by_precision.%s", precision_name(precision)),
                 work.is_known, work.by_precision[precision]);
    put_kind(grid, "div", "divisions", work.is_known, work.divisions);
    put_kind(grid, "sqrt", "square_roots", work.is_known, work.square_roots);
    put_kind(grid, "gathers", "gathers", work.is_known, work.gathers);
    put_kind(grid, "scatters", "scatters", work.is_known, work.scatters);
    put_kind(grid, "masked", "masked_flops", work.is_known, work.masked);
    grid_put(grid, (struct column){.title = "width, precision", .kind = COLUMN_FIXED},
             (struct cell){.text = loop_arithmetic_text(&grid->arena, &work)});
}

void print_mix_legend(struct printer *p, const struct mix_view *m) {
    page_paragraph(
        p->page, TONE_DIM,
        "A fused multiply-add is two operations, and every lane counts, masked or not. Bytes are "
        "those of all loads and stores, whether a cache serves them or not. %s",
        m->time ? "Speeds are per second of CPU time, and need ten samples."
                : "For speeds, add --time to the run, or a profile from 'arcprof sample' here.");
}

void print_mix_totals(struct printer *p) {
    if (!subject_has_mix(p->subject))
        return;
    struct mix_view m = mix_view_open(p->views[0]);
    struct mix_row all = mix_of_all(&m);
    struct buffer speeds = {0};
    const char *mark = all.estimated ? "~" : "";
    if (!isnan(all.gflops))
        buffer_printf(&speeds, "; %s%.2f GFLOP/s and %s%.2f GB/s of CPU time", mark, all.gflops,
                      mark, all.gigabytes);
    if (!isnan(all.vector_percent) && !isnan(all.flops_per_byte))
        page_paragraph(p->page, TONE_PLAIN, "Operations: %s%.1f%% in vectors, %s%.3f per byte%s",
                       mark, all.vector_percent, mark, all.flops_per_byte, buffer_text(&speeds));
    buffer_free(&speeds);
    mix_view_close(&m);
}

void print_mix(struct printer *p, size_t top) {
    if (!subject_has_mix(p->subject))
        return;
    struct mix_view m = mix_view_open(p->views[0]);
    index_list functions = mix_functions(&m, p->threshold, top);
    struct grid grid = {.page = p->page, .json_key = "mix"};
    page_heading(p->page, "Arithmetic in each function's own and inlined code");
    for (size_t i = 0; i < functions.count; i++) {
        const struct function_info *f = printer_function(p, functions.items[i]);
        struct mix_row row = mix_of_function(&m, functions.items[i]);
        put_mix(p, &grid, &m, &row);
        put_function(&grid, f, NULL);
        put_place(p, &grid, (struct column){.title = "where", .spare = 4}, f->file, f->line,
                  f->object);
        grid_end_row(&grid);
    }
    grid_finish(&grid);
    if (functions.count) {
        print_mix_legend(p, &m);
        page_paragraph(p->page, TONE_DIM, "'--by loop' adds vector widths and precisions.");
    } else {
        page_paragraph(p->page, TONE_PLAIN, "No function does enough to be shown.");
    }
    VEC_FREE(&functions);
    mix_view_close(&m);
}
