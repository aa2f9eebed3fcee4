#include "compat/gprof/object_map.h"

#include "base/io/input.h"
#include "base/text.h"

#include <inttypes.h>

enum { MAPPED_OBJECT, MAPPED_IS_FIRST, MAPPED_WIDTH };

static bool add_line(struct object_map *map, const char *line) {
    if (!*line || text_starts_with(line, "No symbols in "))
        return true;
    const char *colon = strchr(line, ':'), *space = strrchr(line, ' ');
    if (!colon || !space || space < colon)
        return false;
    str_id object = strings_intern(&map->strings, line, (size_t)(colon - line));
    str_id function = strings_intern(&map->strings, space + 1, strlen(space + 1));
    bool is_first =
        !map->objects.count || map->objects.items[map->objects.count - 1].index != object.index;
    if (is_first)
        VEC_PUSH(&map->objects, object);
    int64_t *values = table_values(&map->functions, table_intern(&map->functions, &function));
    if (!values[MAPPED_OBJECT]) {
        values[MAPPED_OBJECT] = object.index;
        values[MAPPED_IS_FIRST] = is_first;
    }
    return true;
}

bool object_map_read(struct object_map *map, const char *path, struct error *err) {
    *map = (struct object_map){.functions = table_make(sizeof(str_id), MAPPED_WIDTH)};
    strings_init(&map->strings);
    struct input in;
    if (!input_open(&in, path, err))
        return false;
    size_t length;
    bool ok = true;
    for (const char *line; ok && (line = input_line(&in, &length));)
        ok = add_line(map, line);
    if (!ok) {
        error_set_cause(err, "%s, line %" PRIu64 ": this is not 'OBJECT:ADDRESS TYPE NAME'", path,
                        in.line_number);
        error_set_remedy(err, "make the map with 'nm --extern-only --defined-only -v "
                              "--print-file-name *.o'");
    }
    ok = ok && input_ok(&in, err);
    input_close(&in);
    return ok;
}

void object_map_free(struct object_map *map) {
    strings_free(&map->strings);
    VEC_FREE(&map->objects);
    table_free(&map->functions);
    free(map->is_object);
}

void object_map_apply(struct object_map *map, struct routine_table *r) {
    bool *keep = xcalloc(r->list.count + 1, sizeof *keep);
    map->is_object = xcalloc(r->list.count + 1, sizeof *map->is_object);
    for (size_t i = 0, kept = 0; i < r->list.count; kept += keep[i++]) {
        struct gprof_routine *routine = &r->list.items[i];
        str_id name = strings_intern(&map->strings, routine->name, strlen(routine->name));
        uint32_t row;
        bool is_mapped = table_find(&map->functions, &name, &row);
        const int64_t *values = is_mapped ? table_values(&map->functions, row) : NULL;
        keep[i] = !is_mapped || values[MAPPED_IS_FIRST];
        if (is_mapped && keep[i]) {
            routine->name = strings_text(&map->strings, (str_id){(uint32_t)values[MAPPED_OBJECT]});
            map->is_object[kept] = true;
        }
    }
    routines_filter(r, keep);
    free(keep);
}
