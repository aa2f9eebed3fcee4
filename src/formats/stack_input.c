#include "formats/stack_input.h"

#include "base/text.h"

#include <inttypes.h>

uint32_t stack_input_row(struct profile *p, const struct place *frames, size_t count,
                         unit_id unit) {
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
    return table_intern(&p->stack_self, &(struct self_key){context.site, unit, context.parent});
}

void stack_input_add(struct profile *p, const struct place *frames, size_t count,
                     const int64_t *costs) {
    uint32_t row = stack_input_row(p, frames, count, (unit_id){0});
    profile_add_values(p, &p->stack_self, row, 0, costs, p->event_count);
}

void stack_input_mark_estimated(struct profile *p, const char *origin) {
    for (size_t i = 0; i < p->event_count; i++)
        p->events[i].inclusive = ACCURACY_ESTIMATED;
    profile_warn(p, "The stacks in %s were made up from call arcs, so they are estimates.", origin);
}

func_id stack_input_nameless(struct profile *p, object_id object, uint64_t offset) {
    const char *file = text_base_name(profile_text(p, profile_object(p, object)->path));
    char *name = xasprintf("%s%s0x%" PRIx64, file, *file ? "+" : "", offset);
    struct func func = {offset, profile_string(p, name), .object = object, .flags = FUNC_UNNAMED};
    free(name);
    return profile_add_func(p, &func);
}

void skipped_lines_warn(const struct skipped_lines *skipped, struct profile *p, const char *origin,
                        const char *expected) {
    if (skipped->count == 1)
        profile_warn(p, "Line %" PRIu64 " of %s is not %s, and is left out.", skipped->first,
                     origin, expected);
    else if (skipped->count)
        profile_warn(p, "%s lines of %s, from line %" PRIu64 " on, are not %s, and are left out.",
                     text_grouped((int64_t)skipped->count).text, origin, skipped->first, expected);
}
