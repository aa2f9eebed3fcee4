/* Demangles the names that a profile's producer did not. */
#include "formats/reader.h"

#include "base/text.h"
#include "symbols/demangle.h"

/* Tools put things around a symbol: "libfoo.so`_Z1fv+0x10", "_Z1fv@plt", "_Z1fv_[k]",
 * "_Z1fv (foo.cc:3)", and on macOS another underscore. Returns NULL if there is none within. */
static char *demangle_within(const char *name, bool may_be_ada) {
    const char *tick = strchr(name, '`'), *start = tick ? tick + 1 : name;
    int prefix_length = (int)(start - name);
    start += *start == '_' && symbol_is_mangled(start + 1);
    if (!may_be_ada && !symbol_is_mangled(start))
        return demangle(name);
    size_t length = strcspn(start, "@+[ ");
    length -= length && start[length] == '[' && start[length - 1] == '_';
    char *symbol = strndup(start, length), *readable = symbol ? demangle(symbol) : NULL;
    if (symbol && !readable && may_be_ada)
        readable = demangle_ada(symbol);
    char *whole =
        readable ? xasprintf("%.*s%s%s", prefix_length, name, readable, start + length) : NULL;
    free(symbol);
    free(readable);
    return whole;
}

/* By object: whether it has the main procedure or the run time of GNAT. The caller frees it. */
static bool *find_ada_objects(const struct profile *p) {
    bool *is_ada = xcalloc(p->objects.count, sizeof *is_ada);
    for (func_id id = {1}; id.index < p->funcs.count; id.index++) {
        const struct func *func = profile_func(p, id);
        const char *name = profile_text(p, func->name);
        is_ada[func->object.index] |=
            text_starts_with(name, "_ada_") || text_starts_with(name, GNAT_SYMBOL_PREFIX);
    }
    return is_ada;
}

void formats_make_names_readable(struct profile *p) {
    if (p->spreads.count) /* they know the functions by name */
        return;
    bool *is_ada = find_ada_objects(p);
    for (size_t row = 1; row < p->funcs.count; row++) {
        struct func *func = (struct func *)table_key(&p->funcs, row);
        char *name = demangle_within(profile_text(p, func->name), is_ada[func->object.index]);
        if (!name)
            continue;
        func->symbol = func->symbol.index ? func->symbol : func->name;
        func->name = profile_string(p, name);
        hash_free(&p->funcs.index); /* it catches up with the new keys when it is next used */
        free(name);
    }
    free(is_ada);
}
