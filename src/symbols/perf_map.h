/* The names that a JIT compiler gives its code in /tmp/perf-PID.map: lines of "START SIZE NAME". */
#pragma once

#include "base/alloc.h"
#include "base/arena.h"

#include <sys/types.h>

struct perf_map_entry {
    uint64_t start, end;
    const char *name;
    uint64_t order; /* in the file */
};

struct perf_map {
    struct arena arena;
    VEC(struct perf_map_entry) entries; /* sorted and disjoint */
};

/* A missing file, or another user's, gives an empty map. Where entries overlap, the later wins. */
void perf_map_read(struct perf_map *map, pid_t pid);
void perf_map_free(struct perf_map *map);
/* NULL if no entry holds `address`. */
const struct perf_map_entry *perf_map_find(const struct perf_map *map, uint64_t address);
