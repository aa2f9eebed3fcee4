#include "record/costs/inlined_allocator.h"

#include "model/runtimes.h"

static bool makes_blocks(const struct profile *p, func_id id) {
    const struct func *func = profile_func(p, id);
    const char *object = profile_text(p, profile_object(p, func->object)->path);
    const char *letters = runtime_allocator_arguments(
        profile_text(p, func->symbol.index ? func->symbol : func->name));
    /* The loader has inlined functions of these names for itself. */
    return letters && strchr(letters, 's') && !runtime_roles_among(ROLE_SUPPORT, "", object);
}

/* By inline_id: the outermost such function that the call is in, or 0. */
static func_id *find_allocators(const struct profile *p) {
    func_id *found = xcalloc(p->inlines.count, sizeof *found);
    bool *makes = xcalloc(p->funcs.count, sizeof *makes);
    for (func_id id = {1}; id.index < p->funcs.count; id.index++)
        makes[id.index] = (profile_func(p, id)->flags & FUNC_INLINED) && makes_blocks(p, id);
    for (inline_id id = {1}; id.index < p->inlines.count; id.index++) {
        const struct inline_frame *frame = profile_inline(p, id);
        found[id.index] = found[frame->parent.index].index || !makes[frame->func.index]
                              ? found[frame->parent.index]
                              : frame->func;
    }
    free(makes);
    return found;
}

void inlined_allocator_warn(struct profile *p) {
    int allocs = profile_find_event(p, "allocs");
    if (allocs < 0)
        return;
    func_id *allocators = find_allocators(p);
    bool *is_counted = xcalloc(p->funcs.count, sizeof *is_counted);
    for (size_t row = 0; row < p->self.count; row++) {
        const struct self_key *key = table_key(&p->self, row);
        is_counted[allocators[key->place.frame.index].index] |=
            table_values(&p->self, row)[allocs] > 0;
    }
    for (size_t row = 0; row < p->arcs.count; row++) {
        const struct arc_key *key = table_key(&p->arcs, row);
        is_counted[allocators[key->site.frame.index].index] |=
            table_values(&p->arcs, row)[ARC_INCLUSIVE + allocs] > 0;
    }
    for (size_t row = 0; row < p->self.count; row++) {
        struct place place = ((const struct self_key *)table_key(&p->self, row))->place;
        func_id allocator = allocators[place.frame.index];
        /* Within an allocator's function, it works for a block that is counted further out. */
        if (!allocator.index || is_counted[allocator.index] || makes_blocks(p, place.func))
            continue;
        profile_warn(p,
                     "%s was inlined into %s, so the blocks that it made there are not counted. "
                     "Keep it from being inlined, or build with less optimisation.",
                     profile_text(p, profile_func(p, allocator)->name),
                     profile_text(p, profile_func(p, place.func)->name));
        break;
    }
    free(is_counted);
    free(allocators);
}
