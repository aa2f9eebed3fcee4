/* The layout of callgrind_annotate, which was also cg_annotate's up to Valgrind 3.20. */
#pragma once

#include "compat/scripts/calls.h"
#include "compat/scripts/layout.h"

struct classic_options {
    const char *show, *sort, *threshold;
    bool show_percs, annotate;
    uint64_t context;
    string_list includes;
};

/* The two differ only in the meaning of --threshold. */
#define CLASSIC_OPTIONS(config, default_threshold, threshold_help)                                 \
    {.name = "show",                                                                               \
     .arg = "A,B,C",                                                                               \
     .help = "Show only these events",                                                             \
     .parse = parse_text,                                                                          \
     .offset = offsetof(config, show)},                                                            \
        {.name = "sort",                                                                           \
         .arg = "A[:N],B,C",                                                                       \
         .help = "Sort by these events, each with a threshold",                                    \
         .parse = parse_text,                                                                      \
         .offset = offsetof(config, sort)},                                                        \
        {.name = "threshold",                                                                      \
         .arg = "PERCENT",                                                                         \
         .default_text = (default_threshold),                                                      \
         .help = (threshold_help),                                                                 \
         .parse = parse_text,                                                                      \
         .offset = offsetof(config, threshold)},                                                   \
        {.name = "show-percs",                                                                     \
         .arg = "yes|no",                                                                          \
         .default_text = "yes",                                                                    \
         .help = "Show a percentage beside each count",                                            \
         .parse = parse_yes_no,                                                                    \
         .offset = offsetof(config, show_percs)},                                                  \
        {.name = "auto",                                                                           \
         .arg = "yes|no",                                                                          \
         .default_text = "yes",                                                                    \
         .help = "Annotate the source files of the listed functions",                              \
         .parse = parse_yes_no,                                                                    \
         .offset = offsetof(config, annotate)},                                                    \
        {.name = "context",                                                                        \
         .arg = "N",                                                                               \
         .default_text = "8",                                                                      \
         .help = "Show N lines around each annotated line",                                        \
         .parse = parse_count,                                                                     \
         .offset = offsetof(config, context)},                                                     \
    {                                                                                              \
        .name = "include", .letter = 'I', .arg = "DIR",                                            \
        .help = "Look for source files in DIR too", .parse = parse_list,                           \
        .offset = offsetof(config, includes)                                                       \
    }

struct widths {
    int of_event[PROFILE_MAX_EVENTS];
};

struct classic {
    /* The caller sets these. */
    const struct classic_options *options;
    struct sheet *sheet;
    struct calls *calls; /* NULL for cg_annotate */
    const char *const *user_files;
    size_t user_file_count;
    const int64_t *totals; /* what percentages refer to; NULL if there are no costs */
    bool dots_end_rows;    /* the zeros that end a row were never written, and show as dots */

    struct event_list shown, sorted;
    double thresholds[PROFILE_MAX_EVENTS]; /* for each of `sorted` */
    VEC(const char *) folders;             /* where sources are looked for; the first is "" */
    VEC(str_id) files; /* the user's, then those of the printed rows; they may repeat */
    bool left_calls_out;
};

/* Checks the options against the sheet. `other_threshold` is for the sort events after the first.
 * The caller frees `c` on failure too. */
bool classic_prepare(struct classic *c, double threshold_limit, const char *other_threshold,
                     struct error *err);
void classic_free(struct classic *c);

/* From "Events recorded:" to the program's totals. */
void classic_print_settings_and_totals(const struct classic *c, const char *totals_note);

/* The costs of a row, or NULL if it has none. */
const int64_t *classic_row_costs(const struct classic *c, uint32_t row);
/* How many of the costs show as numbers rather than dots. */
size_t classic_written_count(const struct classic *c, const int64_t *costs);
/* Orders costs, the greatest first; either may be NULL. */
int classic_compare(const struct classic *c, const int64_t *left, const int64_t *right);

typedef VEC(uint32_t) row_list;
/* Prints the heading of the table of functions, and returns its rows, sorted, and its widths. */
row_list classic_begin_table(const struct classic *c, struct widths *widths);
void classic_print_row_name(const struct classic *c, uint32_t row);

struct widths classic_widths(const struct classic *c);
void classic_widen(const struct classic *c, struct widths *widths, const int64_t *costs);
void classic_print_events(const struct classic *c, const struct widths *widths, const char *rest);
void classic_print_costs(const struct classic *c, const struct widths *widths,
                         const int64_t *costs);
/* A table of one row. */
void classic_print_sum(const struct classic *c, const int64_t *costs, const char *label,
                       const char *note);
/* "file:function (2,000x)" for the callee of an edge with these values. */
void classic_print_callee(const struct classic *c, uint32_t edge, const int64_t *values);

/* Prints the user's files and, if asked, the rest of `files`. */
void classic_print_sources(struct classic *c);
bool classic_has_source(const struct classic *c, const char *name);
/* Opens the file in the first of `folders` that has it, and tells which. */
FILE *classic_find_source(const struct classic *c, const char *name, const char **folder,
                          struct timespec *modified);
