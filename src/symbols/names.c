/* The names to show for a binary's symbols, and the other names of the same code. */
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/internal.h"
#include "symbols/sort.h"

#include <inttypes.h>

static bool names_hold(const struct binary *b, const char *table, const char *text) {
    const struct section *names = b ? binary_section(b, table) : NULL;
    return names && names->bytes && memmem(names->bytes, names->size, text, strlen(text));
}

static bool is_ada(struct binary *b) {
    if (!b->ada_was_sought)
        b->is_ada = names_hold(b, ".dynstr", GNAT_SYMBOL_PREFIX) ||
                    names_hold(binary_section(b, ".strtab") ? b : binary_debug_file(b), ".strtab",
                               GNAT_SYMBOL_PREFIX);
    b->ada_was_sought = true;
    return b->is_ada;
}

const char *binary_demangle(struct binary *b, const char *symbol) {
    char *readable = demangle(symbol);
    bool is_sure = readable != NULL;
    readable = readable ? readable : demangle_ada(symbol);
    const char *name =
        is_sure || (readable && is_ada(b)) ? arena_strdup(&b->arena, readable) : symbol;
    free(readable);
    return name;
}

static const char *start_of(struct binary *b, const char *symbol, size_t length) {
    return symbol[length] ? arena_strndup(&b->arena, symbol, length) : symbol;
}

static const char *without_version(struct binary *b, const char *symbol) {
    return *symbol ? start_of(b, symbol, 1 + strcspn(symbol + 1, "@")) : symbol;
}

const char *binary_range_name(struct binary *b, const struct code_range *range) {
    if (!b->range_names)
        b->range_names = xcalloc(b->ranges.count, sizeof *b->range_names);
    const char **name = &b->range_names[range - b->ranges.items];
    if (!*name)
        *name = range->symbol && *range->symbol
                    ? binary_demangle(b, without_version(b, range->symbol))
                    : arena_printf(&b->arena, "%s+0x%" PRIx64, text_base_name(b->info.path),
                                   range->start);
    return *name;
}

static const char *function_name(struct binary *b, const char *symbol) {
    symbol = without_version(b, symbol);
    return binary_demangle(b, start_of(b, symbol, symbol_stem_length(symbol)));
}

/* A C library gives a function more names by weak symbols and by names that are reserved to it. */
static bool is_library_alias(const struct shared_symbol *s) {
    bool is_fortran_module = strstr(s->symbol, "_MOD_");
    return !symbol_is_mangled(s->symbol) &&
           (s->is_weak || (*s->symbol == '_' && !is_fortran_module) ||
            text_starts_with(s->symbol, "PMPI_"));
}

static int compare_aliases(const void *left, const void *right) {
    const struct code_alias *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->symbol, b->symbol);
}

static void describe_aliases(struct binary *b, const struct code_range *range,
                             struct shared_symbol *shared, size_t count) {
    bool has_library_alias = false;
    struct code_alias *aliases = arena_alloc(&b->arena, count, sizeof *aliases);
    for (size_t i = 0; i < count; i++) {
        has_library_alias |= is_library_alias(&shared[i]);
        aliases[i] =
            (struct code_alias){shared[i].symbol, function_name(b, shared[i].symbol), false};
    }
    qsort(aliases, count, sizeof *aliases, compare_aliases);
    const char *shown = function_name(b, range->symbol), *last = shown;
    for (size_t i = 0; i < count; i++) {
        struct code_alias *alias = &aliases[i];
        bool are_mangled = symbol_is_mangled(alias->symbol) && symbol_is_mangled(range->symbol);
        alias->is_folded = strcmp(alias->name, shown) != 0 && strcmp(alias->name, last) != 0 &&
                           (are_mangled || !has_library_alias);
        last = alias->is_folded ? alias->name : last;
    }
    shared->aliases = aliases;
}

const struct code_alias *binary_range_aliases(struct binary *b, const struct code_range *range,
                                              size_t *count) {
    size_t first = range->start ? VEC_COUNT_UP_TO(&b->shared_symbols, range->start - 1) : 0;
    *count = range->symbol ? VEC_COUNT_UP_TO(&b->shared_symbols, range->start) - first : 0;
    if (!*count)
        return NULL;
    struct shared_symbol *shared = &b->shared_symbols.items[first];
    if (!shared->aliases)
        describe_aliases(b, range, shared, *count);
    return shared->aliases;
}

const char *binary_range_folded_names(struct binary *b, const struct code_range *range) {
    size_t count;
    const struct code_alias *aliases = binary_range_aliases(b, range, &count);
    struct buffer names = {0};
    for (size_t i = 0; i < count; i++)
        if (aliases[i].is_folded)
            buffer_printf(&names, "%s%s", names.count ? "\n" : "", aliases[i].name);
    const char *text = names.count ? arena_strdup(&b->arena, buffer_text(&names)) : "";
    buffer_free(&names);
    return text;
}
