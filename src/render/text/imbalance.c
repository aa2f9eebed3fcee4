/* The load imbalance of a merged profile. */
#include "render/text/printer.h"
#include "views/run/run.h"

#include <math.h>

enum { USUAL_RANKS = 8 };

static struct number_text amount(const struct printer *p, double value) {
    return amount_text(p->views[0]->event->unit, fabs(value) < 0x1p63 ? llround(value) : INT64_MAX);
}

static const char *rank_name(const struct printer *p, struct grid *grid, uint32_t row) {
    const struct rank *rank = profile_rank(printer_profile(p), row);
    return rank->number_plus_one ? grid_printf(grid, "rank %u", rank->number_plus_one - 1)
                                 : printer_text(p, rank->origin);
}

static void write_verdict(struct printer *p, const struct balance *b, struct grid *grid) {
    const char *noun = p->views[0]->event->plain;
    const char *where = b->in_mpi.max ? " outside MPI" : "";
    const char *host = printer_text(p, profile_rank(printer_profile(p), b->work.max_rank)->host);
    if (b->work.min == b->work.max)
        page_paragraph(p->page, TONE_PLAIN, "None: each has %s %s%s.", amount(p, b->work.mean).text,
                       noun, where);
    else
        page_paragraph(p->page, TONE_BOLD,
                       "The slowest is %s%s%s, with %s %s%s: %.1f%% above the mean of %s.",
                       rank_name(p, grid, b->work.max_rank), *host ? " on " : "", host,
                       amount_text(p->views[0]->event->unit, b->work.max).text, noun, where,
                       range_excess(&b->work, b->work.max), amount(p, b->work.mean).text);
    if (b->in_mpi.max)
        page_paragraph(
            p->page, TONE_DIM,
            "Cost in MPI is not counted as work, since a rank that waits for another spins there.");
}

static void write_ranks(struct printer *p, const struct balance *b, bool lists_all) {
    struct grid grid = {.page = p->page};
    enum event_unit unit = p->views[0]->event->unit;
    size_t count = b->ranks.count;
    size_t left_out = lists_all || count <= USUAL_RANKS + 1 ? 0 : count - USUAL_RANKS;
    write_verdict(p, b, &grid);
    for (size_t i = 0; i < count; i++) {
        if (left_out && i == USUAL_RANKS - 2) {
            grid_note(&grid, TONE_DIM,
                      grid_printf(&grid, "%zu more; --all lists every one", left_out));
            i += left_out;
        }
        const struct rank_load *load = &b->ranks.items[i];
        const struct rank *rank = profile_rank(printer_profile(p), load->rank);
        double above = range_excess(&b->work, load->work);
        grid_put(&grid, (struct column){.title = "rank"},
                 grid_count(&grid, (int64_t)rank->number_plus_one - 1));
        grid_put(&grid, (struct column){.title = "work"},
                 (struct cell){.text = amount_text(unit, load->work).text});
        grid_put(&grid, (struct column){.title = "vs mean"},
                 (struct cell){.text = grid_printf(&grid, "%+.1f%%", above)});
        grid_put_bar(&grid, range_share(&b->work, load->work));
        grid_put(
            &grid, (struct column){.title = "in MPI", .spare = 2},
            (struct cell){.text = b->in_mpi.max ? amount_text(unit, load->in_mpi).text : NULL});
        grid_put(&grid, (struct column){.title = "host", .kind = COLUMN_TEXT, .spare = 3},
                 (struct cell){.text = printer_text(p, rank->host)});
        grid_put(&grid, (struct column){.title = "file", .kind = COLUMN_PATH},
                 (struct cell){.text = printer_text(p, rank->origin)});
        grid_end_row(&grid);
    }
    grid_finish(&grid);
}

static void put_amount(struct printer *p, struct grid *grid, struct column column, int64_t value) {
    grid_put(grid, column,
             (struct cell){.text = amount_text(p->views[0]->event->unit, value).text,
                           .raw = grid_number(grid, value).text});
}

static void put_range(struct printer *p, struct grid *grid, const struct range *range,
                      const char *key, bool is_shown) {
    const struct rank *rank = profile_rank(printer_profile(p), range->max_rank);
    put_amount(p, grid,
               (struct column){is_shown ? "self min" : NULL, grid_printf(grid, "%s.min", key),
                               COLUMN_NUMBER, 0},
               range->min);
    grid_put(grid,
             (struct column){is_shown ? "mean" : NULL, grid_printf(grid, "%s.mean", key),
                             COLUMN_NUMBER, 0},
             (struct cell){.text = amount(p, range->mean).text,
                           .raw = grid_printf(grid, "%.17g", range->mean)});
    put_amount(p, grid,
               (struct column){is_shown ? "max" : NULL, grid_printf(grid, "%s.max", key),
                               COLUMN_NUMBER, 0},
               range->max);
    grid_put(grid, (struct column){.key = grid_printf(grid, "%s.max_rank", key)},
             grid_count(grid, (int64_t)rank->number_plus_one - 1));
    grid_put(grid,
             (struct column){.key = grid_printf(grid, "%s.max_file", key), .kind = COLUMN_PATH},
             (struct cell){.text = printer_text(p, rank->origin)});
}

static void put_load(struct printer *p, struct grid *grid, const struct function_load *f) {
    struct function_info info = {.name = printer_text(p, f->key->name),
                                 .object = printer_text(p, f->key->object),
                                 .inlined = f->key->inlined};
    put_range(p, grid, &f->self, "self", true);
    put_range(p, grid, &f->inclusive, "inclusive", false);
    grid_put(
        grid, (struct column){.title = "max vs mean", .spare = 2},
        (struct cell){.text = grid_printf(grid, "%+.1f%%", range_excess(&f->self, f->self.max))});
    grid_put(grid, (struct column){.title = "max in", .kind = COLUMN_PATH},
             (struct cell){.text = rank_name(p, grid, f->self.max_rank)});
    put_function(grid, &info, NULL);
    grid_put(grid, (struct column){.key = "file", .kind = COLUMN_PATH},
             (struct cell){.text = printer_text(p, f->key->file)});
    grid_put_flag(grid, "in_mpi", f->in_mpi);
    grid_end_row(grid);
}

static void write_functions(struct printer *p, const struct balance *b, size_t top) {
    struct grid grid = {.page = p->page, .json_key = "functions"};
    bool is_selective = page_is_for_people(p->page) && p->threshold > 0;
    for (size_t i = 0, shown = 0; i < b->functions.count && shown < top; i++) {
        const struct function_load *f = &b->functions.items[i];
        if (is_selective && !view_is_uneven(p->views[0], b, f, p->threshold))
            continue;
        if (!shown++)
            page_blank_line(p->page);
        put_load(p, &grid, f);
    }
    grid_finish(&grid);
}

static void write_rank_json(const struct printer *p, const char *key,
                            const struct rank_load *load) {
    struct json *json = p->page->json;
    const struct rank *rank = profile_rank(printer_profile(p), load->rank);
    json_begin_object(json, key);
    json_count(json, "rank", (int64_t)rank->number_plus_one - 1);
    json_string(json, "file", printer_text(p, rank->origin));
    json_string(json, "host", rank->host.index ? printer_text(p, rank->host) : NULL);
    json_int(json, "total", load->total);
    json_int(json, "in_mpi", load->in_mpi);
    json_int(json, "work", load->work);
    json_end_object(json);
}

static void write_json(struct printer *p, const struct balance *b, size_t top) {
    struct json *json = p->page->json;
    json_begin_object(json, "imbalance");
    json_string(json, "event", p->views[0]->event->name);
    json_double(json, "percent", range_excess(&b->work, b->work.max));
    write_rank_json(p, "slowest", &b->ranks.items[0]);
    json_begin_array(json, "ranks");
    for (size_t i = 0; i < b->ranks.count; i++)
        write_rank_json(p, NULL, &b->ranks.items[i]);
    json_end_array(json);
    write_functions(p, b, top);
    json_end_object(json);
}

void print_imbalance(struct printer *p, size_t top, bool lists_all_ranks) {
    struct balance b = view_balance(p->views[0]);
    if (b.ranks.count > 1 && p->page->format == FORMAT_JSON) {
        write_json(p, &b, top);
    } else if (b.ranks.count > 1) {
        bool is_numbered = profile_rank(printer_profile(p), b.work.max_rank)->number_plus_one;
        page_heading(p->page, "Load imbalance over %s %s",
                     text_grouped((int64_t)b.ranks.count).text, is_numbered ? "ranks" : "profiles");
        if (page_is_for_people(p->page))
            write_ranks(p, &b, lists_all_ranks);
        write_functions(p, &b, top);
    }
    balance_free(&b);
}
