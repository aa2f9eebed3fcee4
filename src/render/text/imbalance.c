/* The load imbalance of a merged profile. */
#include "analysis/balance.h"
#include "base/text.h"
#include "render/text/view.h"

#include <math.h>

enum { USUAL_RANKS = 8 };

static struct number_text amount(const struct view *v, double value) {
    return view_amount(v, v->events[0], fabs(value) < 0x1p63 ? llround(value) : INT64_MAX);
}

static double excess_percent(const struct range *range) {
    return range->mean ? 100 * ((double)range->max - range->mean) / fabs(range->mean) : 0;
}

static const char *rank_name(const struct view *v, struct grid *grid, uint32_t row) {
    const struct rank *rank = profile_rank(v->a->profile, row);
    return rank->number_plus_one ? grid_printf(grid, "rank %u", rank->number_plus_one - 1)
                                 : view_text(v, rank->origin);
}

static void write_verdict(struct view *v, const struct balance *b, struct grid *grid) {
    const char *noun = view_event_noun(v, v->events[0]);
    const char *where = b->in_mpi.max ? " outside MPI" : "";
    const char *host = view_text(v, profile_rank(v->a->profile, b->work.max_rank)->host);
    if (b->work.min == b->work.max)
        page_paragraph(v->page, TONE_PLAIN, "None: each has %s %s%s.", amount(v, b->work.mean).text,
                       noun, where);
    else
        page_paragraph(v->page, TONE_BOLD,
                       "The slowest is %s%s%s, with %s %s%s: %.1f%% above the mean of %s.",
                       rank_name(v, grid, b->work.max_rank), *host ? " on " : "", host,
                       view_amount(v, v->events[0], b->work.max).text, noun, where,
                       excess_percent(&b->work), amount(v, b->work.mean).text);
    if (b->in_mpi.max)
        page_paragraph(
            v->page, TONE_DIM,
            "Cost in MPI is not counted as work, since a rank that waits for another spins there.");
}

static void write_ranks(struct view *v, const struct balance *b, bool lists_all) {
    struct grid grid = {.page = v->page};
    size_t count = b->ranks.count, event = v->events[0];
    size_t left_out = lists_all || count <= USUAL_RANKS + 1 ? 0 : count - USUAL_RANKS;
    write_verdict(v, b, &grid);
    for (size_t i = 0; i < count; i++) {
        if (left_out && i == USUAL_RANKS - 2) {
            grid_note(&grid, TONE_DIM,
                      grid_printf(&grid, "%zu more; --all lists every one", left_out));
            i += left_out;
        }
        const struct rank_load *load = &b->ranks.items[i];
        const struct rank *rank = profile_rank(v->a->profile, load->rank);
        double above = b->work.mean ? 100 * ((double)load->work / b->work.mean - 1) : 0;
        grid_put(&grid, (struct column){.title = "rank"},
                 grid_count(&grid, (int64_t)rank->number_plus_one - 1));
        grid_put(&grid, (struct column){.title = "work"},
                 (struct cell){.text = view_amount(v, event, load->work).text});
        grid_put(&grid, (struct column){.title = "vs mean"},
                 (struct cell){.text = grid_printf(&grid, "%+.1f%%", above)});
        grid_put_bar(&grid, load->work, b->work.max);
        grid_put(
            &grid, (struct column){.title = "in MPI", .spare = 1},
            (struct cell){.text = b->in_mpi.max ? view_amount(v, event, load->in_mpi).text : NULL});
        grid_put(&grid, (struct column){.title = "host", .kind = COLUMN_TEXT, .spare = 2},
                 (struct cell){.text = view_text(v, rank->host)});
        grid_put(&grid, (struct column){.title = "file", .kind = COLUMN_PATH},
                 (struct cell){.text = view_text(v, rank->origin)});
        grid_end_row(&grid);
    }
    grid_finish(&grid);
}

static void put_amount(struct view *v, struct grid *grid, struct column column, int64_t value) {
    grid_put(grid, column,
             (struct cell){.text = view_amount(v, v->events[0], value).text,
                           .raw = grid_number(grid, value).text});
}

static void put_range(struct view *v, struct grid *grid, const struct range *range, const char *key,
                      bool is_shown) {
    const struct rank *rank = profile_rank(v->a->profile, range->max_rank);
    put_amount(v, grid,
               (struct column){is_shown ? "self min" : NULL, grid_printf(grid, "%s.min", key),
                               COLUMN_NUMBER, 0},
               range->min);
    grid_put(grid,
             (struct column){is_shown ? "mean" : NULL, grid_printf(grid, "%s.mean", key),
                             COLUMN_NUMBER, 0},
             (struct cell){.text = amount(v, range->mean).text,
                           .raw = grid_printf(grid, "%.17g", range->mean)});
    put_amount(v, grid,
               (struct column){is_shown ? "max" : NULL, grid_printf(grid, "%s.max", key),
                               COLUMN_NUMBER, 0},
               range->max);
    grid_put(grid, (struct column){.key = grid_printf(grid, "%s.max_rank", key)},
             grid_count(grid, (int64_t)rank->number_plus_one - 1));
    grid_put(grid,
             (struct column){.key = grid_printf(grid, "%s.max_file", key), .kind = COLUMN_PATH},
             (struct cell){.text = view_text(v, rank->origin)});
}

static void put_function(struct view *v, struct grid *grid, const struct function_load *f) {
    struct node node = {.name = view_text(v, f->key->name),
                        .object = view_text(v, f->key->object),
                        .inlined = f->key->inlined};
    put_range(v, grid, &f->self, "self", true);
    put_range(v, grid, &f->inclusive, "inclusive", false);
    grid_put(grid, (struct column){.title = "max vs mean", .spare = 1},
             (struct cell){.text = grid_printf(grid, "%+.1f%%", excess_percent(&f->self))});
    grid_put(grid, (struct column){.title = "max in", .kind = COLUMN_PATH},
             (struct cell){.text = rank_name(v, grid, f->self.max_rank)});
    view_put_function(grid, &node, NULL);
    grid_put(grid, (struct column){.key = "file", .kind = COLUMN_PATH},
             (struct cell){.text = view_text(v, f->key->file)});
    grid_put_flag(grid, "in_mpi", f->in_mpi);
    grid_end_row(grid);
}

static void write_functions(struct view *v, const struct balance *b, size_t top) {
    struct grid grid = {.page = v->page, .json_key = "functions"};
    double period = (double)v->a->profile->events[v->events[0]].period;
    bool is_selective = page_is_for_people(v->page) && v->threshold > 0;
    for (size_t i = 0, shown = 0; i < b->functions.count && shown < top; i++) {
        const struct function_load *f = &b->functions.items[i];
        double excess = (double)f->self.max - f->self.mean;
        double chance = 2 * sqrt(fabs(f->self.mean) * period) + period;
        if (is_selective &&
            (f->in_mpi || excess <= chance || excess <= v->threshold / 100 * fabs(b->work.mean)))
            continue;
        if (!shown++)
            page_blank_line(v->page);
        put_function(v, &grid, f);
    }
    grid_finish(&grid);
}

static void write_rank_json(const struct view *v, const char *key, const struct rank_load *load) {
    struct json *json = v->page->json;
    const struct rank *rank = profile_rank(v->a->profile, load->rank);
    json_begin_object(json, key);
    json_count(json, "rank", (int64_t)rank->number_plus_one - 1);
    json_string(json, "file", view_text(v, rank->origin));
    json_string(json, "host", rank->host.index ? view_text(v, rank->host) : NULL);
    json_int(json, "total", load->total);
    json_int(json, "in_mpi", load->in_mpi);
    json_int(json, "work", load->work);
    json_end_object(json);
}

static void write_json(struct view *v, const struct balance *b, size_t top) {
    struct json *json = v->page->json;
    json_begin_object(json, "imbalance");
    json_string(json, "event", view_event_name(v, v->events[0]));
    json_double(json, "percent", excess_percent(&b->work));
    write_rank_json(v, "slowest", &b->ranks.items[0]);
    json_begin_array(json, "ranks");
    for (size_t i = 0; i < b->ranks.count; i++)
        write_rank_json(v, NULL, &b->ranks.items[i]);
    json_end_array(json);
    write_functions(v, b, top);
    json_end_object(json);
}

void view_imbalance(struct view *v, size_t top, bool lists_all_ranks) {
    struct balance b;
    balance_build(&b, v->a->profile, v->events[0]);
    if (b.ranks.count > 1 && v->page->format == FORMAT_JSON) {
        write_json(v, &b, top);
    } else if (b.ranks.count > 1) {
        bool is_numbered = profile_rank(v->a->profile, b.work.max_rank)->number_plus_one;
        page_heading(v->page, "Load imbalance over %s %s",
                     text_grouped((int64_t)b.ranks.count).text, is_numbered ? "ranks" : "profiles");
        if (page_is_for_people(v->page))
            write_ranks(v, &b, lists_all_ranks);
        write_functions(v, &b, top);
    }
    balance_free(&b);
}
