/* The sections of `arcprof report`, and the columns that they share. Each section writes the rows
 * of a view in the page's format: in JSON it becomes a member of the page's open object. */
#pragma once

#include "render/amount.h"
#include "render/grid.h"
#include "views/groups.h"
#include "views/mix.h"
#include "views/run/findings.h"

struct printer {
    struct page *page;
    struct subject *subject;
    struct view *views[PROFILE_MAX_EVENTS]; /* one for each event shown; the first ranks the rows */
    size_t view_count;
    enum row_order sort;
    double threshold;      /* rows below this percentage of the total are left out */
    bool is_brief;         /* a section of the summary: no remarks on what was left out */
    bool is_overview;      /* no section was asked for, so one that adds nothing is left out */
    const char *estimates; /* once a figure was marked: why, for print_remarks() */
};

/* Opens a view of each event. */
void printer_open(struct printer *p, struct page *page, struct subject *s,
                  const struct query *query, const size_t *events, size_t event_count);
void printer_close(struct printer *p);

#define ALL_ROWS SIZE_MAX

struct graph_options {
    const index_list *chosen; /* the functions to show; NULL takes the costliest */
    size_t top, arc_top;      /* of the functions; of the callers, and of the callees, of each */
    bool prefers_mine;
    bool keeps_namesakes; /* also those of the chosen that cost next to nothing */
};

struct tree_section {
    size_t top, depth; /* a depth of 0 sets no limit */
    bool is_bottom_up;
};

/* What ran, its totals and times, and the profile's warnings. `source` names the files read. */
void print_header(struct printer *p, const char *source);
/* Totals, times, warnings, the user's costliest lines, the costliest functions, findings and the
 * next commands to try. `path` is where the profile was saved. */
void print_run_summary(struct printer *p, const struct machine_code *machine, const char *path);
void print_findings(struct printer *p, const struct finding *findings, size_t count);
void print_functions(struct printer *p, size_t top);
/* Miss rates and estimated cycles by function; nothing if the profile has no such events. */
void print_rates(struct printer *p, size_t top);
void print_groups(struct printer *p, enum grouping grouping, size_t top);
void print_loops(struct printer *p, size_t top, const struct machine_code *machine);
/* Arithmetic by function, and in all; nothing if the profile has no such events. */
void print_mix(struct printer *p, size_t top);
void print_mix_totals(struct printer *p);
void print_mix_legend(struct printer *p, const struct mix_view *m);
void put_loop_mix(struct printer *p, struct grid *grid, const struct mix_view *m,
                  const struct loop_row *loop, const struct machine_code *machine);
/* These write nothing for a profile that was recorded without them. */
void print_data(struct printer *p, size_t top);
void print_lines_data(struct printer *p);
void print_sharing(struct printer *p, size_t top);
/* The ranks of a merged profile, and the `top` functions that they share most unevenly; nothing if
 * there are fewer than two. */
void print_imbalance(struct printer *p, size_t top, bool lists_all_ranks);
/* The `top` parallel regions or groups of threads that share their work most unevenly. */
void print_teams(struct printer *p, size_t top, bool lists_all_processes);
bool has_teams(struct printer *p);
/* Returns whether there are any. */
bool print_mpi_calls(struct printer *p, size_t top);
void print_graph(struct printer *p, struct graph_options options);
void print_tree(struct printer *p, struct tree_section section);
/* `is_whole` keeps every step, where otherwise long runs of library functions are cut short. */
void print_hot_path(struct printer *p, bool is_whole);
/* Returns whether any of the event's cost is the user's. The first `with_source` lines show their
 * text. */
bool print_my_code(struct printer *p, size_t event, size_t top, size_t with_source);
/* The same as the answer to a question, which is listed even where it repeats the functions. */
bool print_my_code_under(struct printer *p, const char *question, size_t event, size_t top,
                         size_t with_source);
/* Who holds the peak, who allocates most often, and so on: the `top` lines of each. */
void print_heap(struct printer *p, size_t top);
bool printer_leads_with_heap(const struct printer *p);
/* What the marks mean, and what the profile could not tell. */
void print_remarks(struct printer *p);
/* The members that every JSON report starts with: events, totals, warnings and facts. */
void print_json_header(struct printer *p);
/* The members "functions" and "arcs". */
void print_json_graph(struct printer *p, size_t top);

static inline const struct function_info *printer_function(const struct printer *p,
                                                           uint32_t function) {
    return &p->subject->functions.items[function];
}

static inline const char *printer_text(const struct printer *p, str_id id) {
    return subject_text(p->subject, NEW, id);
}

static inline const struct profile *printer_profile(const struct printer *p) {
    return p->subject->options.sides[NEW].profile;
}

/* Whether a cost of the first event reaches the threshold. */
static inline bool printer_reaches(const struct printer *p, int64_t cost) {
    return view_reaches(p->views[0], NEW, cost, p->threshold);
}

/* Says how many rows were left out, and their part of the view's event. */
void print_left_out(struct printer *p, const struct view *v, struct remainder_row rest,
                    const char *noun);

/* A cost, as the columns of its amount and its percentage. */
struct cost_column {
    const char *title, *key;
    const struct view *view;
    struct figure cost;
    bool is_blank;
    unsigned spare, percent_spare; /* as in struct column */
};

/* Marks a cell for people if it is an estimate of the view's. */
struct cell printer_mark(struct printer *p, struct grid *grid, const struct view *v,
                         struct cell cell, bool estimated);
void put_cost(struct printer *p, struct grid *grid, struct cost_column column);
/* A column of true or false under "key.EVENT", which only CSV and JSON show. */
void put_event_flag(struct grid *grid, const char *key, const struct view *v, bool value);
/* The sampling error of a cost; no column for an event that is not sampled. */
void put_margin(struct grid *grid, const struct view *v, int64_t cost, unsigned spare);
void put_bar(struct grid *grid, const struct view *v, int64_t cost);
/* A row's costs for each of the views: the first one's self cost with its sampling error, a bar
 * and, if `has_inclusive`, the inclusive cost; then the others, and `speed` as view_speed() has it.
 */
void put_figures(struct printer *p, struct grid *grid, const struct costs *costs,
                 bool has_inclusive, double speed);
/* For CSV and JSON, last in a row: which of those self costs are estimates. */
void put_self_marks(struct printer *p, struct grid *grid, const struct costs *costs);
/* An inlined function says so in place of a count. `f` may be NULL. */
void put_calls(struct printer *p, struct grid *grid, const struct function_info *f,
               struct figure calls, unsigned spare);
/* A function's name; in CSV and JSON also its object, and whether it is inlined. */
void put_function(struct grid *grid, const struct function_info *f, const char *prefix);
/* "file:line" for people, or the object's name without a file; two columns in CSV and JSON. */
void put_place(const struct printer *p, struct grid *grid, struct column column, const char *file,
               uint32_t line, const char *object);
/* Puts a line's text below the row, if the source is at hand and has not changed. */
void put_source_note(struct printer *p, struct grid *grid, struct source_line at);

/* A function's name for a sentence, in at most `width` columns. */
const char *printer_short_name(const struct printer *p, struct arena *arena, const char *name,
                               size_t width);
/* The same as put_place() shows, without the line. */
const char *printer_place_path(const struct printer *p, const char *file, const char *object);
/* A path as the user would type it: without the working directory. */
const char *printer_path(const struct printer *p, const char *path);
