#include "record/naming/modules.h"

#include "model/runtimes.h"
#include "symbols/functions.h"
#include "symbols/lines.h"

#include <sys/mman.h>

void modules_init(struct modules *m, const struct session_file *session, struct rules *rules) {
    *m = (struct modules){.session = session, .rules = rules};
    /* The heap's stacks name the calling instructions, and so do skipped functions. Events without
     * clocks reach an arc by way of its context. */
    const struct engine_config *config = &session->shared->config;
    m->knows_calls_by_line = !config->tracks_heap && !rules_need_contexts(rules) &&
                             !(config->events & (EVENTS_DERIVED | EVENTS_OF_LINES));
    code_files_init(&m->files);
}

void modules_free(struct modules *m) {
    for (size_t i = 0; i < m->all.count; i++) {
        if (m->all.items[i])
            free(m->all.items[i]->treatments);
        free(m->all.items[i]);
    }
    VEC_FREE(&m->all);
    globals_free(&m->globals);
    code_files_free(&m->files);
}

static void apply_rules(struct modules *m, struct module *module) {
    size_t count;
    const struct code_range *ranges = binary_ranges(module->file->binary, &count);
    module->treatments = xcalloc(count, sizeof *module->treatments);
    for (size_t i = 0; i < count; i++) {
        module->treatments[i] = m->rules->usual;
        if (ranges[i].kind == RANGE_UNKNOWN || ranges[i].kind == RANGE_PLT)
            continue;
        const char *name = binary_range_name(module->file->binary, &ranges[i]);
        size_t alias_count;
        const struct code_alias *aliases =
            binary_range_aliases(module->file->binary, &ranges[i], &alias_count);
        module->treatments[i] = rules_apply(
            m->rules, name, ranges[i].symbol ? ranges[i].symbol : name, aliases, alias_count);
        /* A cold part runs within its function, so a hook there would act twice. */
        if (ranges[i].kind == RANGE_COLD)
            module->treatments[i].hooks = 0;
    }
}

static struct function_range engine_range(const struct modules *m, const struct code_range *range,
                                          struct treatment treatment) {
    uint32_t flags = treatment.hooks;
    if (range->kind == RANGE_PLT)
        flags = m->rules->shows_stubs ? RANGE_FILLER : RANGE_STUB;
    else if (range->kind == RANGE_UNKNOWN)
        flags = RANGE_FILLER;
    return (struct function_range){
        .address = range->start, .flags = flags, .depths = MAX(treatment.depths, 2)};
}

static uint32_t go_flags(const struct code_range *range) {
    const role_set wanted = ROLE_GO_RESUMES | ROLE_GO_SAVES | ROLE_GO_PARKS;
    role_set roles = range->symbol ? runtime_roles_among(wanted, range->symbol, "") : 0;
    return RANGE_GO | (roles & ROLE_GO_RESUMES ? RANGE_GO_RESUMES : 0) |
           (roles & ROLE_GO_SAVES ? RANGE_GO_SAVES : 0) |
           (roles & ROLE_GO_PARKS ? RANGE_GO_PARKS : 0);
}

static bool has_go_runtime(const struct binary *b, const struct code_range *ranges, size_t count) {
    for (size_t i = binary_section(b, ".go.buildinfo") ? count : 0; i--;)
        if (go_flags(&ranges[i]) & RANGE_GO_RESUMES)
            return true;
    return false;
}

static uint8_t position_of(const char *letters, char letter) {
    const char *at = strchr(letters, letter);
    return at ? (uint8_t)(at - letters + 1) : 0;
}

static struct allocator_arguments allocator_of(struct binary *b, const struct code_range *range) {
    const char *letters = range->symbol ? runtime_allocator_arguments(range->symbol) : NULL;
    size_t count;
    const struct code_alias *aliases = binary_range_aliases(b, range, &count);
    while (count && !letters)
        letters = runtime_allocator_arguments(aliases[--count].symbol);
    letters = letters ? letters : "";
    return (struct allocator_arguments){position_of(letters, 's'), position_of(letters, 'n'),
                                        position_of(letters, 'b'), position_of(letters, 'r')};
}

/* Without a table, the engine takes the file's code for generated. */
static void publish_ranges(struct modules *m, struct module *module) {
    size_t count = 0;
    struct binary *binary = module->file->binary;
    const struct code_range *ranges = binary ? binary_ranges(binary, &count) : NULL;
    size_t size = (2 * count + 1) * sizeof(struct function_range);
    uint64_t block = session_take_block(m->session);
    struct function_range *table = session_map(m->session, block, size), *next = table;
    if (!table)
        return;
    uint16_t usual_depths = MAX(m->rules->usual.depths, 2);
    bool is_go = binary && has_go_runtime(binary, ranges, count);
    module->has_one_line_funcs = m->knows_calls_by_line && binary && !binary_has_dwarf(binary);
    uint32_t shared = module->has_one_line_funcs ? RANGE_IS_ONE_LINE : 0;
    uint32_t filler = RANGE_FILLER | shared;
    for (size_t i = 0; i < count; i++) {
        *next++ = engine_range(m, &ranges[i],
                               module->treatments ? module->treatments[i] : m->rules->usual);
        next[-1].flags |= shared | (is_go ? go_flags(&ranges[i]) : 0);
        if (m->session->shared->config.tracks_heap && ranges[i].kind == RANGE_FUNCTION)
            next[-1].allocator = allocator_of(binary, &ranges[i]);
        module->has_allocator |= next[-1].allocator.size != 0;
        if (i + 1 == count || ranges[i + 1].start != ranges[i].end)
            *next++ = (struct function_range){
                .address = ranges[i].end, .flags = filler, .depths = usual_depths};
    }
    if (!count)
        *next++ = (struct function_range){.flags = filler, .depths = usual_depths};
    module->table_block = block;
    module->range_count = (uint64_t)(next - table);
    munmap(table, size);
}

struct module *modules_add(struct modules *m, struct code_file *file) {
    while (m->all.count <= file->index)
        VEC_PUSH(&m->all, NULL);
    if (m->all.items[file->index])
        return m->all.items[file->index];
    struct module *module = m->all.items[file->index] = xcalloc(1, sizeof *module);
    module->file = file;
    const struct engine_config *config = &m->session->shared->config;
    if (file->binary && (config->counts_data || config->finds_sharing))
        module->globals = globals_add(&m->globals, module, m->session);
    if (file->binary)
        binary_prepare_lines(file->binary);
    if (file->binary && m->rules->list.count)
        apply_rules(m, module);
    if (!file->names)
        publish_ranges(m, module);
    return module;
}

struct treatment modules_treatment(const struct modules *m, const struct module *module,
                                   uint64_t address) {
    const struct code_range *range =
        module->treatments ? binary_range_at(module->file->binary, address) : NULL;
    size_t count;
    return range ? module->treatments[range - binary_ranges(module->file->binary, &count)]
                 : m->rules->usual;
}
