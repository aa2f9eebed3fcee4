/* The sections of `arcprof report`, and the columns that they share. Each section writes in the
 * page's format: in JSON it becomes a member of the page's open object. */
#pragma once

#include "analysis/stacks/mine.h"
#include "analysis/stacks/tree.h"
#include "render/grid.h"
#include "views/sources.h"

/* In the order of SORT_CHOICES and GROUPING_CHOICES. */
enum view_sort { SORT_SELF, SORT_INCLUSIVE, SORT_CALLS, SORT_NAME };
#define SORT_CHOICES "self|inclusive|calls|name"
enum grouping { BY_FUNCTION, BY_LINE, BY_FILE, BY_OBJECT, BY_PROCESS, BY_THREAD, BY_PART };
#define GROUPING_CHOICES "function|line|file|object|process|thread|part"

struct view {
    struct page *page;
    const struct analysis *a;
    struct sources *sources;
    const struct ownership *ownership; /* may be NULL */
    size_t events[PROFILE_MAX_EVENTS]; /* those shown; the first one ranks the rows */
    size_t event_count;
    enum view_sort sort;
    double threshold;     /* rows below this percentage of the total are left out */
    bool is_brief;        /* a section of the summary: no remarks on what was left out */
    bool is_overview;     /* no section was asked for, so one that adds nothing is left out */
    bool showed_estimate; /* so view_remarks() has to explain the mark */
};

#define ALL_ROWS SIZE_MAX

struct graph_options {
    const bool *chosen;  /* by node: the functions to show; NULL takes the costliest */
    size_t top, arc_top; /* of the functions; of the callers, and of the callees, of each */
    bool prefers_mine;
};

/* What ran, its totals and times, and the profile's warnings. `source` names the files read. */
void view_header(struct view *v, const char *source);
void view_functions(struct view *v, size_t top);
/* Miss rates and estimated cycles by function; nothing if the profile has no such events. */
void view_rates(struct view *v, size_t top);
void view_groups(struct view *v, enum grouping grouping, size_t top);
/* The ranks of a merged profile, and the `top` functions that they share most unevenly; nothing if
 * there are fewer than two. */
void view_imbalance(struct view *v, size_t top, bool lists_all_ranks);
void view_graph(struct view *v, struct graph_options options);
void view_tree(struct view *v, const struct call_tree *tree, size_t top);
/* `is_whole` keeps every step, where otherwise long runs of library functions are cut short. */
void view_hot_path(struct view *v, const struct call_tree *tree, bool is_whole);
/* Returns whether any of the cost is the user's. The first `with_source` lines show their text. */
bool view_my_code(struct view *v, size_t top, size_t with_source);
/* What the marks mean, and what the profile could not tell. */
void view_remarks(struct view *v);
/* The members that every JSON report starts with: events, totals, warnings and facts. */
void view_json_header(struct view *v);
/* The members "functions" and "arcs". */
void view_json_graph(struct view *v, size_t top);

/* Chooses the events that say most; CSV and JSON get all. */
void view_choose_events(struct view *v);
/* How many different processes, threads or parts the chosen units have. */
size_t view_count_units(const struct analysis *a, enum grouping grouping);

static inline const struct node *view_node(const struct view *v, uint32_t node) {
    return &v->a->nodes.items[node];
}

static inline const char *view_text(const struct view *v, str_id id) {
    return profile_text(v->a->profile, id);
}

static inline const char *view_event_name(const struct view *v, size_t event) {
    return view_text(v, v->a->profile->events[event].name);
}

/* "instructions" for Ir; the name of an event that is not known. */
const char *view_event_noun(const struct view *v, size_t event);
/* An event in nanoseconds as "12.3 ms", any other as "1,234". */
struct number_text view_amount(const struct view *v, size_t event, int64_t value);
struct number_text view_duration(int64_t nanoseconds);
/* Whether a cost of the first event reaches the threshold. */
bool view_reaches(const struct view *v, int64_t cost);
/* The nodes in the view's order that reach its threshold. The caller frees the list. */
index_list view_rank_nodes(const struct view *v, enum view_sort sort);
/* Says how many rows were left out, and their part of the first event. */
void view_left_out(struct view *v, size_t count, const char *noun, int64_t cost);

/* A cost, as the columns of its amount and its percentage. */
struct cost_column {
    const char *title, *key;
    size_t event;
    int64_t value;
    bool estimated, is_blank;
    unsigned spare, percent_spare; /* as in struct column */
};

void view_put_cost(struct view *v, struct grid *grid, struct cost_column cost);
/* The sampling error of a cost; no column for an event that is not sampled. */
void view_put_margin(const struct view *v, struct grid *grid, size_t event, int64_t cost);
/* The self cost of the first event with its sampling error, a bar and, if `inclusive` is set, the
 * inclusive cost; then the other events. */
void view_put_figures(struct view *v, struct grid *grid, const struct figures *figures);
/* An inlined node says so in place of a count. */
void view_put_calls(struct grid *grid, const struct node *node, int64_t calls, unsigned spare);
/* A function's name; in CSV and JSON also its object, and whether it is inlined. */
void view_put_function(struct grid *grid, const struct node *node, const char *prefix);
/* "file:line" for people, or the object's name without a file; two columns in CSV and JSON. */
void view_put_place(const struct view *v, struct grid *grid, struct column column, const char *file,
                    uint32_t line, const char *object);
/* A function's name for a sentence, in at most `width` columns. */
const char *view_short_name(const struct view *v, struct arena *arena, const struct node *node,
                            size_t width);
/* A path as the user would type it: without the working directory. */
const char *view_path(const struct view *v, const char *path);
/* Puts a line's text below the row, if the source is at hand and has not changed. */
void view_note_source(struct view *v, struct grid *grid, str_id file, uint32_t line);
