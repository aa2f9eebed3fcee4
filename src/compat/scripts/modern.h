/* The layout of cg_annotate from Valgrind 3.21 on. */
#pragma once

#include "compat/scripts/layout.h"

struct modern {
    struct sheet *sheet;
    struct event_list shown, sorted;
    double threshold; /* in percent */
    bool show_percs;
    uint64_t context;
};

/* The widths of a table's columns. Every row is fitted before the first is printed. */
struct modern_columns {
    const struct modern *modern;
    struct cell_widths {
        int count, share, running;
    } widths[PROFILE_MAX_EVENTS]; /* by column */
};

/* `running` is the sum down to this row, or NULL if the row shows none. */
void columns_fit(struct modern_columns *columns, const int64_t *costs, const int64_t *running);
void columns_print_events(const struct modern_columns *columns, const char *rest);
/* Prints dots if `costs` is NULL. */
void columns_print_costs(const struct modern_columns *columns, const int64_t *costs,
                         const int64_t *running);

typedef VEC(str_id) name_list;

/* Prints the summary and the two tables of files and functions. Returns the listed files, which
 * the caller frees. */
name_list modern_print_tables(const struct modern *m);
/* Sorts `files` and prints each, and then how much of the cost was annotated. */
void modern_print_sources(const struct modern *m, name_list *files);
