/* The source files of a profile on its own, with the regions of each that are worth listing. A line
 * has one row here: templates and lambdas on it are joined. Library code is never charged to it. */
#pragma once

#include "analysis/graph/lines.h"
#include "views/source/loops.h"
#include "views/waste.h"

struct annotation_options {
    const index_list *functions; /* those to list; NULL takes the costliest code */
    double percent;              /* that a line must reach to be listed for its own sake */
    size_t context;              /* lines around each such one */
    bool whole_files;
};

struct annotated_line {
    struct source_line at;
    uint32_t function; /* that most of its cost is in */
    /* Heat ranks regions: a line's own cost and, if it is the user's, that of the library code that
     * ran for it. Inclusive cost would put `main` first. */
    int64_t heat;
    bool is_seed; /* it is reason enough for a region */
    bool is_hot;
    uint32_t first_call, call_count; /* in `calls`, the costliest first */
    /* On a function's first line: its own cost of no known line is worth a row, and has this place.
     */
    bool has_unnumbered;
    struct source_line unnumbered;
};

struct annotated_call {
    struct source_line at;
    uint32_t callee;
    uint32_t id; /* for annotation_call_costs() */
};

struct annotated_file {
    str_id name;
    size_t first, end; /* its lines */
    int64_t heat;
    bool is_mine, has_seed;
};

struct annotation {
    struct view *view;
    struct annotation_options options;
    VEC(struct annotated_file) files; /* the user's first, and then by heat */
    VEC(struct annotated_line) lines; /* by file and line */
    VEC(struct annotated_call) calls;
    struct line_costs costs; /* private */
};

struct annotation view_annotation(struct view *v, struct annotation_options options);
void annotation_free(struct annotation *an);

/* `v` is the annotation's view, or that of another event. */
struct costs annotation_line_costs(const struct annotation *an, const struct view *v, size_t line);
struct costs annotation_call_costs(const struct annotation *an, const struct view *v,
                                   const struct annotated_call *call);
struct loop_mark annotation_line_loop(const struct annotation *an,
                                      const struct annotated_line *line);
struct waste annotation_line_waste(const struct annotation *an, size_t line);
/* The first of a file's rows that is not before that line. */
size_t annotation_find_line(const struct annotation *an, const struct annotated_file *file,
                            uint32_t line);
/* The self cost that a listing of just the files marked in `is_listed` leaves out. */
int64_t annotation_unlisted(const struct annotation *an, const bool *is_listed);

struct source_region {
    uint32_t first, last; /* lines, context included */
    int64_t heat;
};

typedef VEC(struct source_region) source_region_list;

/* A file's regions, the costliest first, or for chosen functions in the file's order. The caller
 * frees the list with VEC_FREE(). */
source_region_list annotation_regions(const struct annotation *an,
                                      const struct annotated_file *file,
                                      const struct source *source);
