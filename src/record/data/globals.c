#include "record/data/globals.h"

#include "protocol/data.h"
#include "record/naming/modules.h"
#include "symbols/variables.h"

#include <sys/mman.h>

struct global_table globals_add(struct globals *g, const struct module *module,
                                const struct session_file *session) {
    variable_list variables = binary_variables(module->file->binary);
    size_t first = FIRST_GLOBAL_ID + g->all.count;
    size_t count = MIN(variables.count, FIRST_HEAP_ID - first);
    struct global_table table = {session_take_block(session), 0, (uint32_t)first};
    struct global_range *ranges = session_map(session, table.block, count * sizeof *ranges);
    for (; ranges && table.count < count; table.count++) {
        const struct variable *v = &variables.items[table.count];
        ranges[table.count] = (struct global_range){v->address, v->size};
        /* The file may be written over before the run ends. */
        VEC_PUSH(&g->all, (struct global){module, v->address, v->size,
                                          arena_strdup(&g->names, v->name), v->is_section});
    }
    if (ranges)
        munmap(ranges, count * sizeof *ranges);
    VEC_FREE(&variables);
    return table;
}

struct global_table globals_of_mapping(const struct module *module,
                                       const struct memory_mapping *mapping) {
    const struct binary_info *info =
        module->globals.count ? binary_info(module->file->binary) : NULL;
    for (size_t i = 0; info && i < info->segment_count; i++) {
        const struct segment *s = &info->segments[i];
        if (s->is_executable && s->offset >= mapping->offset &&
            s->offset + s->file_size <= mapping->offset + (mapping->end - mapping->start))
            return module->globals;
    }
    return (struct global_table){0};
}

void globals_free(struct globals *g) {
    VEC_FREE(&g->all);
    arena_free(&g->names);
}
