/* How threads shared their work, and the lines that call MPI. */
#include "render/text/printer.h"
#include "views/parallel/mpi.h"
#include "views/parallel/teams.h"

static void put_work(struct printer *p, struct grid *grid, struct column column, int64_t value) {
    struct number_text text = amount_text(p->views[0]->event->unit, value);
    grid_put(
        grid, column,
        (struct cell){.text = value < 0 ? NULL : text.text, .raw = grid_count(grid, value).text});
}

static void put_share(struct grid *grid, struct column column, double percent) {
    grid_put(grid, column, percent < 0 ? (struct cell){0} : grid_percent(grid, percent));
}

static void put_process(struct grid *grid, uint32_t rank_plus_one, uint32_t pid, bool is_shown) {
    grid_put(grid, (struct column){.title = is_shown ? "rank" : NULL, .key = "rank"},
             grid_count(grid, (int64_t)rank_plus_one - 1));
    grid_put(
        grid, (struct column){.title = is_shown ? "pid" : NULL, .key = "pid"},
        (struct cell){.text = pid && !(is_shown && rank_plus_one && page_is_for_people(grid->page))
                                  ? grid_printf(grid, "%u", pid)
                                  : NULL});
}

static void write_verdict(struct printer *p, const struct process_load *load, bool has_others) {
    page_paragraph(p->page, TONE_BOLD,
                   "%s %.1f%% of the run is serial (%.1f%% of the work), and even shares would "
                   "shorten it by %.1f%%.",
                   has_others ? "In the longest process," : "With a core for each thread,",
                   percent_of(load->serial, load->length), percent_of(load->serial, load->work),
                   percent_of(load->gain, load->length));
}

static void write_processes(struct printer *p, const struct team_table *table, size_t top) {
    struct grid grid = {.page = p->page, .json_key = "processes"};
    for (size_t i = 0; i < MIN(table->processes.count, top); i++) {
        const struct process_load *load = &table->processes.items[i];
        put_process(&grid, load->rank_plus_one, load->pid, true);
        grid_put(&grid, (struct column){.title = "threads", .key = "threads"},
                 grid_number(&grid, load->threads));
        put_work(p, &grid, (struct column){.title = "work", .key = "work"}, load->work);
        put_work(p, &grid, (struct column){.title = "length", .key = "length"}, load->length);
        put_work(p, &grid, (struct column){.key = "serial"}, load->serial);
        put_share(&grid, (struct column){.title = "serial", .key = "serial_percent"},
                  percent_of(load->serial, load->length));
        put_work(p, &grid, (struct column){.key = "gain"}, load->gain);
        put_share(&grid, (struct column){.title = "gain", .key = "gain_percent"},
                  percent_of(load->gain, load->length));
        grid_end_row(&grid);
    }
    if (table->processes.count > top)
        grid_note(
            &grid, TONE_DIM,
            grid_printf(&grid, "%zu more; --all lists every one", table->processes.count - top));
    grid_finish(&grid);
}

static void put_team(struct printer *p, struct grid *grid, const struct team_row *row,
                     bool has_processes) {
    static const char *const kinds[TEAM_KINDS] = {[TEAM_REGION] = "region",
                                                  [TEAM_NESTING] = "nesting",
                                                  [TEAM_NESTED] = "nested",
                                                  [TEAM_GROUP] = "threads"};
    bool are_apart = row->threads;
    grid_put(grid, (struct column){.title = "calls", .key = "calls"}, grid_count(grid, row->calls));
    grid_put(grid, (struct column){.title = "threads", .key = "threads"},
             grid_count(grid, are_apart ? row->threads : -1));
    put_work(p, grid, (struct column){.key = "work"}, row->sum);
    put_work(p, grid, (struct column){.title = "least", .key = "least"},
             are_apart ? row->least : -1);
    put_work(p, grid, (struct column){.title = "mean", .key = "mean"}, are_apart ? row->mean : -1);
    put_work(p, grid, (struct column){.title = "most", .key = "most"}, are_apart ? row->most : -1);
    put_work(p, grid,
             (struct column){
                 .title = "gain", .key = "gain", .spare = row->key->kind == TEAM_GROUP ? 0 : 2},
             row->gain);
    put_share(grid, (struct column){.title = "of run", .key = "gain_percent"}, row->gain_percent);
    put_process(grid, row->key->rank_plus_one, row->key->pid, has_processes);
    grid_put(grid, (struct column){"region", "name", COLUMN_NAME, 0},
             (struct cell){.text = printer_text(p, row->key->name)});
    grid_put(grid, (struct column){.key = "kind", .kind = COLUMN_TEXT},
             (struct cell){.text = kinds[row->key->kind]});
    put_place(p, grid, (struct column){0}, printer_text(p, row->key->file), row->key->line, "");
    grid_end_row(grid);
}

static void write_teams(struct printer *p, const struct team_table *table, size_t top) {
    struct grid grid = {.page = p->page, .json_key = "regions"};
    struct remainder_row rest = {0};
    bool lacks_gain = false;
    for (const struct team_row *row = table->teams.items;
         row < table->teams.items + table->teams.count; row++) {
        if (grid.row_count < top && printer_reaches(p, row->sum)) {
            put_team(p, &grid, row, table->processes.count > 1);
            lacks_gain |= row->gain < 0;
        } else {
            rest.count++;
            rest.cost += row->key->kind == TEAM_NESTED ? 0 : row->sum;
        }
    }
    grid_finish(&grid);
    print_left_out(p, p->views[0], rest, "regions");
    page_paragraph(
        p->page, TONE_DIM,
        "Each figure is one thread's work in all the calls; waiting is not work. The gain "
        "is the most less the mean%s.%s",
        table->processes.count > 1 ? ", in the process where that is greatest" : "",
        lacks_gain ? " It is not known where teams nest, or threads were summed." : "");
}

bool has_teams(struct printer *p) {
    struct team_table table = view_teams(p->views[0]);
    bool has_any = table.teams.count;
    team_table_free(&table);
    return has_any;
}

void print_teams(struct printer *p, size_t top, bool lists_all_processes) {
    enum { USUAL_PROCESSES = 8 };
    struct team_table table = view_teams(p->views[0]);
    size_t processes = table.processes.count;
    if (table.teams.count && p->page->format == FORMAT_JSON) {
        json_begin_object(p->page->json, "thread_imbalance");
        json_string(p->page->json, "event", p->views[0]->event->name);
        write_processes(p, &table, ALL_ROWS);
        write_teams(p, &table, top);
        json_end_object(p->page->json);
    } else if (table.teams.count && (processes || !p->is_overview)) {
        page_heading(p->page, "Load imbalance over threads (%s)", p->views[0]->event->plain);
        if (processes)
            write_verdict(p, table.processes.items, processes > 1);
        if (processes > 1 && page_is_for_people(p->page)) {
            write_processes(p, &table, lists_all_processes ? ALL_ROWS : USUAL_PROCESSES);
            page_blank_line(p->page);
        }
        write_teams(p, &table, top);
    }
    team_table_free(&table);
}

bool print_mpi_calls(struct printer *p, size_t top) {
    struct view *v = p->views[0];
    struct mpi_table table = view_mpi_calls(v);
    if (!table.calls.count)
        return false;
    struct grid grid = {.page = p->page, .json_key = "mpi_calls"};
    struct remainder_row rest = {table.calls.count, table.cost};
    for (const struct mpi_call *call = table.calls.items;
         rest.count && grid.row_count < top &&
         (!grid.row_count || printer_reaches(p, call->cost.value));
         call++) {
        const struct function_info *f = printer_function(p, call->function);
        put_cost(p, &grid, (struct cost_column){"cost", "cost", v, call->cost, .spare = 2});
        put_margin(&grid, v, call->cost.value, 0);
        put_calls(p, &grid, NULL, call->calls, 0);
        put_place(p, &grid, (struct column){.title = "line"}, printer_text(p, call->at.file),
                  call->at.line, f->object);
        put_function(&grid, f, NULL);
        grid_put(&grid, (struct column){"call", "callee", COLUMN_NAME, 0},
                 (struct cell){.text = printer_function(p, call->callee)->name});
        grid_end_row(&grid);
        rest = (struct remainder_row){rest.count - 1, rest.cost - call->cost.value};
    }
    page_heading(p->page, "Calls to MPI (%s): %.2f%%, with the waiting for other ranks",
                 v->event->plain, view_percent(v, NEW, table.cost));
    grid_finish(&grid);
    print_left_out(p, v, rest, "lines");
    VEC_FREE(&table.calls);
    return true;
}
