/* A profile in the forms that other viewers read. Errors stay on the stream. */
#pragma once

#include "analysis/analysis.h"

#include <stdio.h>

struct export_options {
    size_t event; /* the one that is shown, or shown first */
    /* dot leaves out what has less than this percentage of the total. */
    double node_threshold, edge_threshold;
};

/* Each returns whether it had to make up stacks from arcs; the file then says so too. */
typedef bool exporter(FILE *out, const struct analysis *a, const struct export_options *options);

exporter export_pprof; /* gzipped profile.proto, with every event */
exporter export_folded;
exporter export_dot;
