#include "symbols/variables.h"

#include "symbols/demangle.h"

#include <elf.h>
#include <string.h>

static bool is_in_memory(const struct section *section) {
    return (section->flags & SHF_ALLOC) && !(section->flags & SHF_TLS) && section->size;
}

/* Of several names for one place, the one that covers most, and then the plainest. */
static int compare_variables(const void *left, const void *right) {
    const struct variable *l = left, *r = right;
    int order = COMPARE(l->address, r->address);
    order = order ? order : COMPARE(r->size, l->size);
    order = order ? order : COMPARE(strspn(l->name, "_"), strspn(r->name, "_"));
    return order ? order : strcmp(l->name, r->name);
}

static variable_list list_symbols(struct binary *b) {
    variable_list symbols = {0};
    for (enum symbol_table table = SYMBOLS_STATIC; table <= SYMBOLS_DEBUG; table++) {
        size_t count;
        const struct symbol *all = binary_symbols(b, table, &count);
        for (size_t i = 0; i < count; i++)
            if (all[i].type == STT_OBJECT && all[i].size && *all[i].name &&
                all[i].section != SHN_UNDEF && all[i].section != SHN_ABS)
                VEC_PUSH(&symbols,
                         (struct variable){all[i].address, all[i].size, all[i].name, false});
    }
    VEC_SORT(&symbols, compare_variables);
    return symbols;
}

static variable_list list_sections(const struct binary *b) {
    variable_list sections = {0};
    const struct binary_info *info = binary_info(b);
    for (size_t i = 0; i < info->section_count; i++) {
        const struct section *section = &info->sections[i];
        if (is_in_memory(section))
            VEC_PUSH(&sections,
                     (struct variable){section->address, section->size, section->name, true});
    }
    VEC_SORT(&sections, compare_variables);
    return sections;
}

/* Adds the part from `*at` up to `end`, and moves `*at` there. */
static void add_part(variable_list *all, struct variable whole, uint64_t *at, uint64_t end) {
    whole.address = MAX(whole.address, *at);
    whole.size = end - whole.address;
    if (end <= whole.address)
        return;
    VEC_PUSH(all, whole);
    *at = end;
}

variable_list binary_variables(struct binary *b) {
    variable_list symbols = list_symbols(b), sections = list_sections(b), all = {0};
    uint64_t at = 0;
    for (size_t i = 0, next = 0; i < sections.count; i++) {
        struct variable section = sections.items[i];
        uint64_t end = section.address + section.size;
        for (; next < symbols.count && symbols.items[next].address < end; next++) {
            struct variable symbol = symbols.items[next];
            if (symbol.address < MAX(section.address, at))
                continue;
            add_part(&all, section, &at, symbol.address);
            add_part(&all, symbol, &at, symbol.address + MIN(symbol.size, end - symbol.address));
        }
        add_part(&all, section, &at, end);
    }
    VEC_FREE(&symbols);
    VEC_FREE(&sections);
    return all;
}

char *variable_name(const char *symbol) {
    char *plain = xasprintf("%.*s", (int)strcspn(symbol, "@"), symbol), *name = demangle(plain);
    const char *in_module = strstr(plain, "_MOD_");
    if (!name && strcmp(plain, "__BLNK__") == 0)
        name = xstrdup("blank common");
    if (!name && strncmp(plain, "__", 2) == 0 && in_module && in_module > plain + 2)
        name = xasprintf("%.*s::%s", (int)(in_module - plain - 2), plain + 2,
                         in_module + strlen("_MOD_"));
    if (!name)
        return plain;
    free(plain);
    return name;
}
