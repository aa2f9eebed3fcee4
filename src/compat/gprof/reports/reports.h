/* gprof's reports. Each takes an analyzed subject. */
#pragma once

#include "compat/gprof/object_map.h"
#include "compat/gprof/reports/printout.h"
#include "compat/gprof/subject.h"

void print_flat_profile(struct gprof_subject *s, struct printout *printout);
void print_call_graph(struct gprof_subject *s, struct printout *printout);
void print_cuts(struct gprof_subject *s, struct printout *printout);
void print_index(struct gprof_subject *s, struct printout *printout);
void print_execution_counts(struct gprof_subject *s, struct printout *printout);
/* Fails only if a file of --separate-files cannot be written. */
bool print_annotated_source(struct gprof_subject *s, struct printout *printout, struct error *err);
void print_function_order(struct gprof_subject *s, struct printout *printout);
void print_file_order(struct gprof_subject *s, struct object_map *map, struct printout *printout);

/* What the columns mean; left out by -b. */
void print_flat_legend(const struct gprof_subject *s, struct printout *printout);
void print_graph_legend(const struct gprof_subject *s, struct printout *printout);

/* "granularity: ...", up to the end of the line if `total` is positive. */
void print_granularity(const struct gprof_subject *s, double total, struct printout *printout);
