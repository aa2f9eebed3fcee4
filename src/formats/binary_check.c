#include "formats/binary_check.h"

#include "base/text.h"
#include "symbols/functions.h"

/* Callgrind adds a symbol's version, and has names of its own for some code. */
static bool is_called(struct binary *b, const struct code_range *range, const char *name) {
    const char *own = binary_range_name(b, range);
    size_t count, length = strcspn(name, "@");
    bool found = *name == '(' || text_starts_with(name, "0x") || strcmp(name, range->symbol) == 0 ||
                 (strlen(own) == length && text_starts_with(name, own));
    const struct code_alias *aliases = binary_range_aliases(b, range, &count);
    for (size_t i = 0; i < count && !found; i++)
        found = strlen(aliases[i].name) == length && text_starts_with(name, aliases[i].name);
    return found;
}

bool binary_fits_profile(struct binary *b, const struct profile *p, object_id object) {
    /* One fitting instruction will do for a function: Callgrind also gives it stubs and code that
     * it jumps to. */
    enum { UNSEEN, MISFITS, FITS };
    uint8_t *states = xcalloc(p->funcs.count, sizeof *states);
    for (size_t row = 0; row < p->self.count; row++) {
        const struct place *place = &((const struct self_key *)table_key(&p->self, row))->place;
        const struct func *func = profile_func(p, place->func);
        uint8_t *state = &states[place->func.index];
        if (func->object.index != object.index || !place->address || *state == FITS)
            continue;
        const struct code_range *range = binary_range_at(b, place->address);
        bool fits = range &&
                    (func->flags & FUNC_UNNAMED || !func->address || func->address == range->start);
        if (fits && range->symbol && !(func->flags & FUNC_UNNAMED))
            fits = is_called(b, range, profile_text(p, func->name));
        *state = fits ? FITS : MISFITS;
    }
    size_t counts[FITS + 1] = {0};
    for (size_t i = 0; i < p->funcs.count; i++)
        counts[states[i]]++;
    free(states);
    /* Another tool's demangler spells a few names in its own way. */
    return 10 * counts[MISFITS] <= counts[FITS];
}
