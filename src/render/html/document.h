/* What the parts of the page's writer share. Private to src/render/html. */
#pragma once

#include "analysis/diff/diff.h"
#include "render/html/html.h"
#include "render/html/rows.h"
#include "render/html/scopes.h"

/* The first functions and paths stand for none; web/src/data.ts has the same numbers. */
enum { FUNC_PRUNED, FUNC_ROOT, FUNC_OUTSIDE, FIRST_REAL_FUNC };
enum { PATH_UNKNOWN, PATH_PRUNED_LINES, PATH_GONE_LINES, FIRST_REAL_PATH };

struct page_func {
    const struct node *node; /* of the new profile if it has one; NULL below FIRST_REAL_FUNC */
    const char *name;
    bool is_mine;
    bool is_used; /* some row names it, so the page needs its name */
};

struct page_side {
    const struct profile *profile;
    const struct analysis *whole;
    uint32_t *func_of_node; /* of `whole`: the page's number, which both sides share */
};

struct page_event {
    size_t index[MAX_SIDES];
};

/* A line that some row names. */
struct wanted_line {
    uint32_t path, line;
};

/* A row of the new profile's `self` that belongs to an instruction that the page lists. */
struct embedded_cost {
    uint32_t row, instruction;
};

struct document {
    FILE *out;
    const struct html_options *options;
    struct html_contents *contents;
    size_t side_count;
    struct page_side sides[MAX_SIDES];
    struct diff diff; /* of two sides: it matches their functions */
    struct table
        old_lines; /* the old profile's function, file and line: the page's path and line */
    VEC(struct page_event) events;
    scope_list scopes;
    VEC(struct page_func) funcs;
    bool has_libraries; /* and the user's code too */
    struct strings paths;
    uint32_t *path_of_file; /* by the new profile's str_id; 0 until it is first asked for */
    index_list embedded_paths;
    struct table wanted_lines; /* wanted_line: its largest share of a total, in billionths */
    VEC(struct embedded_cost) embedded_costs;
    struct arena arena;
};

/* The page's number for a file of the new profile. */
uint32_t document_path(struct document *doc, str_id file);

/* Pairs the lines of two profiles, as `arcprof annotate --diff` does, and fills `old_lines`. */
void document_pair_lines(struct document *doc);
/* The key of a side's line, in `func`. An old line takes the place of its partner. */
struct row_key document_place(struct document *doc, size_t side, uint32_t func, str_id file,
                              uint32_t line);

/* Writes the figures of every event in one scope. `share` scales the budgets of rows, by event. */
void slices_write(struct document *doc, size_t scope, double first_share, double other_share);

/* Chooses and writes the machine code. It comes before the slices, which give its costs. */
void code_write(struct document *doc, size_t budget);
/* Adds the costs of the embedded instructions to `rows`, keyed by their numbers. */
void code_add_costs(struct document *doc, const struct analysis *a, size_t event,
                    struct table *rows);

/* Writes the source of the wanted lines. It comes after the slices. */
void sources_write(struct document *doc);

/* Writes what is not a figure: facts, warnings, names. It comes last. */
void head_write(struct document *doc);
