/* What gprof's reports are about: routines with their costs, from gmon.out files or from any other
 * profile. Routine n is node n of the graph. */
#pragma once

#include "compat/gprof/reports/printout.h"
#include "compat/gprof/settings.h"
#include "graph/call_graph.h"
#include "model/profile.h"

/* Costs in the graph are in samples, and print as samples divided by `rate`. */
struct cost_unit {
    const char *name;     /* "seconds" */
    const char *singular; /* of a counted event, which has no SI prefixes: "instruction" */
    const char *symbol;   /* "s" */
    double rate;
    double bin_bytes;
    int extra_width; /* of the columns that hold costs */
};

struct block_count {
    uint32_t routine;
    uint64_t address, executions;
};

/* How the graph refers to a routine, with what an arc's line needs to know of it. */
struct citation {
    const char *text; /* the label, the cycle, the entry's number and a newline */
    uint32_t length, component;
    uint64_t sharing_calls; /* of the routine, or of its cycle */
};

struct gprof_subject {
    const struct gprof_settings *settings;
    struct binary *binary; /* may be NULL */
    struct routine_table routines;
    bool has_positions; /* the routines have their files and lines */
    bool by_line, from_gmon;
    struct call_graph graph;
    struct cost_unit unit;
    bool has_times, has_arcs, has_call_counts;
    double flat_total;
    bool *is_in_flat;
    VEC(struct block_count) blocks; /* by routine */
    arc_ids cuts;

    uint32_t *by_name; /* the routines in the byte order of their symbols */
    uint32_t *order;   /* the nodes as the graph lists them */
    uint32_t *numbers; /* by node: its place in that order, from 1 */
    const char **labels;
    struct citation *citations;
    struct printout scratch;
    struct arena arena;
};

void subject_init(struct gprof_subject *s, const struct gprof_settings *settings);
void subject_free(struct gprof_subject *s);

/* Either fills the routines, their times and the arcs. `g` and `p` must outlive the subject. */
struct object_map;
bool subject_from_gmon(struct gprof_subject *s, struct gmon *g, struct object_map *map,
                       struct error *err);
bool subject_from_profile(struct gprof_subject *s, const struct profile *p, bool by_line,
                          struct error *err);
bool subject_write_sum(const struct gprof_subject *s, const struct gmon *g, struct error *err);

/* Applies the user's choices, propagates time, and numbers the entries. */
void subject_analyze(struct gprof_subject *s);

/* Reads the line tables, if that has not been done. */
void subject_need_positions(struct gprof_subject *s);
/* The routine's file as the user wants it shown: a path or a base name. */
const char *subject_file(const struct gprof_subject *s, uint32_t routine);

/* These are safe to print. A name is the bare symbol; a label is demangled, with its position if
 * that was asked for. */
const char *subject_name(struct gprof_subject *s, uint32_t routine);
const char *subject_label(struct gprof_subject *s, uint32_t routine);
const char *subject_printable(struct gprof_subject *s, const char *text);

const struct citation *subject_citation(struct gprof_subject *s, uint32_t routine);

/* Sorts nodes by a key, from the highest down. Tied ones keep their order. */
typedef uint64_t node_key(const struct gprof_subject *s, uint32_t node);
void subject_sort(const struct gprof_subject *s, uint32_t *nodes, size_t count, node_key *key);
/* A key that sorts as the cost does. */
uint64_t cost_key(double cost);

struct block_span {
    const struct block_count *items;
    size_t count;
};

struct block_span subject_blocks(const struct gprof_subject *s, uint32_t routine);
