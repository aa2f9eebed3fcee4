/* What a command line of either gprof asks for. */
#pragma once

#include "cli/options.h"
#include "formats/gmon/gmon.h"
#include "symbols/gprof/routines.h"

/* Symspecs, or exact names for BSD's gprof. */
struct gprof_selection {
    string_list included, excluded;
};

struct report_request {
    bool is_asked, is_refused;
    struct gprof_selection selection;
};

/* Calls from any of `callers` to any of `callees`. */
struct arc_names {
    string_list callers, callees;
};

struct gprof_settings {
    bool is_bsd;      /* BSD's gprof, not GNU's */
    bool traditional; /* the graph comes first, in BSD's layout */

    struct report_request flat, graph, counts, source;
    struct gprof_selection time, arcs; /* an arc is FROM/TO */
    struct arc_names dropped_arcs;
    bool prints_file_info, writes_sum, orders_functions;
    const char *object_map; /* of --file-ordering */

    struct routine_rules rules;
    const char *symbol_listing, *event;
    enum gmon_layout layout;
    bool by_line, finds_static_calls;
    uint64_t largest_cycle; /* 0 for no limit */

    bool brief, shows_unused, shows_paths, shows_file_names;
    int demangling; /* a style from binutils_find_style() */
    uint64_t index_width;

    string_list source_paths; /* each a list of directories, parted by colons */
    bool annotates_all_lines, annotates_into_files;
    uint64_t table_length, least_count;
};

#define GPROF_NO_TRACE "-d does nothing: arcprof has no trace of gprof's inner steps."

/* For -E and -F, whose field is all of the settings. */
option_parser gprof_parse_timed_choice;

void gprof_settings_free(struct gprof_settings *settings);

/* Reads the operands, prints the reports, and returns the exit status. */
int gprof_run(const struct gprof_settings *settings, const string_list *operands);
