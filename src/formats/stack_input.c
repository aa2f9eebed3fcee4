#include "formats/stack_input.h"

#include "base/text.h"
#include "symbols/functions.h"
#include "symbols/lines.h"

#include <sys/stat.h>

void stack_input_add(struct profile *p, const struct place *frames, size_t count,
                     const int64_t *costs) {
    struct place none = {0};
    if (!count) {
        none.func = profile_add_func(p, &(struct func){.name = profile_string(p, "[no stack]")});
        frames = &none;
        count = 1;
    }
    struct context context = {0};
    for (size_t i = 0; i < count; i++) {
        context.func = frames[i].func;
        context.parent = profile_add_context(p, &context);
        context.site = frames[i];
    }
    profile_add_self(p, &(struct self_key){.place = context.site, .context = context.parent},
                     costs);
}

void stack_input_mark_estimated(struct profile *p, const char *origin) {
    for (size_t i = 0; i < p->event_count; i++)
        p->events[i].inclusive = ACCURACY_ESTIMATED;
    profile_warn(p, "The stacks in %s were made up from call arcs, so they are estimates.", origin);
}

static void open_binary(struct profile *p, struct recorded_mapping *m, const char *substitute) {
    const struct object *object = profile_object(p, m->object);
    const char *path = substitute ? substitute : profile_text(p, object->path);
    struct error err;
    struct stat status;
    m->was_tried = true;
    if (!substitute && (stat(path, &status) != 0 || !S_ISREG(status.st_mode)))
        return;
    if (!(m->binary = binary_open(path, &err))) {
        profile_warn(p, "Some code has no names: %s.", err.cause);
        return;
    }
    const char *wanted = profile_text(p, object->build_id);
    const char *found = binary_info(m->binary)->build_id;
    if (!*wanted || !*found || strcmp(wanted, found) == 0)
        return;
    profile_warn(p, "%s is not the build that was profiled, so its names are not used.", path);
    binary_close(m->binary);
    m->binary = NULL;
}

static inline_id add_inlined(struct profile *p, object_id object, const struct inlined_call *call) {
    VEC(const struct inlined_call *) chain = {0};
    for (; call; call = call->parent)
        VEC_PUSH(&chain, call);
    inline_id frame = {0};
    while (chain.count) {
        call = chain.items[--chain.count];
        struct func func = {.object = object, .line = call->decl_line, .flags = FUNC_INLINED};
        func.name = profile_string(p, call->name);
        func.symbol = profile_string(p, call->symbol);
        func.file = profile_string(p, call->decl_file);
        struct inline_frame inlined = {frame, profile_add_func(p, &func),
                                       profile_string(p, call->call_file), call->call_line};
        frame = profile_add_inline(p, &inlined);
    }
    VEC_FREE(&chain);
    return frame;
}

static bool find_place(struct profile *p, const struct recorded_mapping *m, uint64_t offset,
                       struct place *place) {
    const struct code_range *range;
    if (!m->binary || !binary_address_of_offset(m->binary, offset, &place->address) ||
        !(range = binary_range_at(m->binary, place->address)))
        return false;
    struct location start = binary_locate(m->binary, range->start);
    struct func func = {.address = range->start, .object = m->object, .line = start.line};
    func.name = profile_string(p, binary_range_name(m->binary, range));
    func.file = profile_string(p, start.file);
    func.flags = range->symbol ? 0 : FUNC_UNNAMED;
    struct location location = binary_locate(m->binary, place->address);
    place->func = profile_add_func(p, &func);
    place->frame = add_inlined(p, m->object, location.inlined);
    place->file = profile_string(p, location.file);
    place->line = location.line;
    return true;
}

struct place mapping_place(struct profile *p, struct recorded_mapping *m, const char *substitute,
                           uint64_t address) {
    struct place place = {0};
    struct func func = {.address = address, .flags = FUNC_UNNAMED};
    if (m) {
        if (!m->was_tried)
            open_binary(p, m, substitute);
        func.address = address - m->start + m->offset;
        func.object = m->object;
        if (find_place(p, m, func.address, &place))
            return place;
        m->lacked_names = true;
    }
    const char *object = text_base_name(profile_text(p, profile_object(p, func.object)->path));
    char *name =
        xasprintf("%s%s0x%llx", object, *object ? "+" : "", (unsigned long long)func.address);
    func.name = profile_string(p, name);
    free(name);
    return (struct place){.func = profile_add_func(p, &func)};
}

void mappings_finish(struct profile *p, struct recorded_mapping *mappings, size_t count) {
    const char *first = NULL;
    size_t lacking = 0;
    for (size_t i = 0; i < count; i++) {
        const char *path = profile_text(p, profile_object(p, mappings[i].object)->path);
        if (mappings[i].lacked_names && !mappings[i].binary && *path && lacking++ == 0)
            first = path;
        binary_close(mappings[i].binary);
    }
    if (first)
        profile_warn(p,
                     "The profile has no names for the code of %s%s, so each address is shown by "
                     "itself; give the program with --exe, or read the profile where it was made.",
                     first, lacking > 1 ? " and of other objects" : "");
}
