/* The map of --file-ordering, from `nm --extern-only --defined-only -v --print-file-name`. */
#pragma once

#include "base/table.h"
#include "symbols/gprof/routines.h"

struct object_map {
    struct strings strings;
    VEC(str_id) objects;    /* in the order of the map, once for each run of lines */
    struct table functions; /* str_id: the object's str_id, and whether it is the object's first */
    bool *is_object;        /* by routine, once the map is applied */
};

/* Call object_map_free() after a failure too. */
bool object_map_read(struct object_map *map, const char *path, struct error *err);
void object_map_free(struct object_map *map);

/* Makes one routine of each object file: its first function takes the file's name, and the code of
 * the others. */
void object_map_apply(struct object_map *map, struct routine_table *r);
