/* A profile in the forms that other viewers read. Errors stay on the stream. */
#pragma once

#include "analysis/tree/tree.h"

#include <stdio.h>

struct export_options {
    size_t event; /* the one that is shown, or shown first */
    /* dot leaves out what has less than this percentage of the total. */
    double node_threshold, edge_threshold;
};

/* How far the stacks that were written are the profile's own. */
enum stack_accuracy {
    STACKS_RECORDED,
    STACKS_INLINING_SHARED, /* within a function, its lines and inlined calls were shared out */
    STACKS_ESTIMATED,       /* they were made up from arcs, and the file says so */
};

#define INLINING_SHARED_NOTE                                                                       \
    "The stacks of real functions are exact. A function's lines and inlined calls are shared out " \
    "among its stacks in proportion; 'arcprof run --stacks' records them."

/* The analysis has its arcs. */
typedef enum stack_accuracy exporter(FILE *out, const struct analysis *a,
                                     const struct export_options *options);

exporter export_pprof; /* gzipped profile.proto, with every event */
exporter export_folded;
exporter export_dot;

/* Makes an event's tree by line. Each function and each line ends just its own cost's worth of
 * stacks, but for what lies in calls that got no context. `shows_lines` tells whether a guess of
 * lines alone counts. */
enum stack_accuracy export_stacks(struct call_tree *tree, const struct analysis *a, size_t event,
                                  bool shows_lines);
