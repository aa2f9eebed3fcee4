/* The benchmarks in two folders. A profile's name is its path within its folder, without ".arc".
 * Those that are numbered from 0 or 1 up, as NAME.1 and NAME.2, are the runs of NAME. */
#pragma once

#include "analysis/diff/diff.h"
#include "cli/options.h"

struct benchmark_files {
    const char *name;
    string_list in[SIDES]; /* empty on a side that lacks it */
};

struct benchmark_list {
    VEC(struct benchmark_files) list; /* by name */
    string_list skipped;              /* the files that are no profiles */
    struct arena arena;
};

/* Fails unless some benchmark is in both. Call benchmarks_free() whatever the result. */
bool benchmarks_find(struct benchmark_list *found, const char *const folders[SIDES],
                     struct error *err);
void benchmarks_free(struct benchmark_list *found);
