#include "symbols/dwarf/entries.h"

#include "base/table.h"
#include "base/text.h"
#include "symbols/sort.h"

#include <dwarf.h>

enum { MAX_NAME_PARTS = 32, MAX_HOPS = 16 };

void entries_walk(Dwarf_Die *unit, entry_visitor *visit, void *context) {
    VEC(uint32_t) states = {0};
    Dwarf_Die entry, next;
    if (dwarf_child(unit, &entry) == 0)
        VEC_PUSH(&states, 0);
    while (states.count) {
        int tag = dwarf_tag(&entry);
        uint32_t state = states.items[states.count - 1];
        if (tag == 0) {
            /* The null entry that ends a level. Stepping over it finds the parent's sibling, for
             * which dwarf_siblingof() would read the children again. */
            states.count--;
            next = (Dwarf_Die){.addr = (char *)entry.addr + 1, .cu = unit->cu};
        } else if (visit(context, &entry, tag, &state) && dwarf_child(&entry, &next) == 0) {
            VEC_PUSH(&states, state);
        } else {
            next.addr = NULL;
            int status = dwarf_siblingof(&entry, &next); /* 1 leaves the null entry's address */
            if (status < 0 || !next.addr)
                break;
            if (status > 0)
                next = (Dwarf_Die){.addr = next.addr, .cu = unit->cu};
        }
        entry = next;
    }
    VEC_FREE(&states);
}

bool entry_follow(const Dwarf_Attribute *link, Dwarf_Die *target) {
    if (!link)
        return false;
    Dwarf_Attribute known = *link;
    if (known.form == DW_FORM_ref_sup4 || known.form == DW_FORM_ref_sup8)
        known.form = DW_FORM_GNU_ref_alt; /* as wide as the unit's offsets, as dwz makes them */
    return dwarf_formref_die(&known, target);
}

static bool step_to_origin(Dwarf_Die *entry) {
    Dwarf_Attribute link;
    Dwarf_Die target;
    if ((!dwarf_attr(entry, DW_AT_abstract_origin, &link) &&
         !dwarf_attr(entry, DW_AT_specification, &link)) ||
        !entry_follow(&link, &target))
        return false;
    *entry = target;
    return true;
}

Dwarf_Attribute *entry_attribute(const Dwarf_Die *entry, unsigned name, Dwarf_Attribute *result) {
    Dwarf_Die at = *entry;
    for (int hops = 0; !dwarf_attr(&at, name, result); hops++)
        if (hops == MAX_HOPS || !step_to_origin(&at))
            return NULL;
    return result;
}

const char *entry_text(const Dwarf_Die *entry, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(entry_attribute(entry, name, &attribute));
}

const char *entry_linkage_name(const Dwarf_Die *entry) {
    const char *name = entry_text(entry, DW_AT_linkage_name);
    return name ? name : entry_text(entry, DW_AT_MIPS_linkage_name);
}

bool language_is_c(int language) {
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

struct dwarf_scope {
    uint64_t address; /* of the entry in memory */
    uint64_t parent;  /* counting from 1 */
};

typedef VEC(struct dwarf_scope) scope_list;

struct scopes {
    struct table rows; /* by Dwarf_CU pointer */
    VEC(scope_list) units;
};

struct scopes *scopes_new(void) {
    struct scopes *scopes = xcalloc(1, sizeof *scopes);
    scopes->rows = table_make(sizeof(Dwarf_CU *), 0);
    return scopes;
}

void scopes_free(struct scopes *scopes) {
    for (size_t i = 0; i < scopes->units.count; i++)
        VEC_FREE(&scopes->units.items[i]);
    VEC_FREE(&scopes->units);
    table_free(&scopes->rows);
    free(scopes);
}

static bool note_scope(void *context, Dwarf_Die *entry, int tag, uint32_t *parent) {
    scope_list *list = context;
    if (tag != DW_TAG_namespace && tag != DW_TAG_class_type && tag != DW_TAG_structure_type &&
        tag != DW_TAG_union_type && tag != DW_TAG_subprogram)
        return tag == DW_TAG_lexical_block;
    VEC_PUSH(list, (struct dwarf_scope){(uintptr_t)entry->addr, *parent});
    *parent = (uint32_t)list->count;
    return true;
}

static bool find_parent(struct scopes *scopes, Dwarf_Die *entry, Dwarf_Die *parent) {
    uint32_t row = table_intern(&scopes->rows, &entry->cu);
    if (row == scopes->units.count) {
        VEC_PUSH(&scopes->units, (scope_list){0});
        Dwarf_Die unit;
        if (dwarf_diecu(entry, &unit, NULL, NULL))
            entries_walk(&unit, note_scope, &scopes->units.items[row]);
    }
    const scope_list *list = &scopes->units.items[row];
    size_t at = VEC_COUNT_UP_TO(list, (uintptr_t)entry->addr);
    if (!at || list->items[at - 1].address != (uintptr_t)entry->addr || !list->items[at - 1].parent)
        return false;
    uintptr_t address = list->items[list->items[at - 1].parent - 1].address;
    *parent = (Dwarf_Die){.addr = (void *)address, .cu = entry->cu};
    return true;
}

/* The entry that stands in the scope: a definition may be outside its class. */
static Dwarf_Die declaration_of(Dwarf_Die entry) {
    for (int hops = 0; hops < MAX_HOPS && step_to_origin(&entry); hops++)
        continue;
    return entry;
}

static void append_part(struct buffer *name, Dwarf_Die *part, Dwarf_Die *inner) {
    const char *text = entry_text(part, DW_AT_name),
               *member = inner ? entry_text(inner, DW_AT_name) : NULL;
    int line;
    if (text) {
        buffer_puts(name, text);
    } else if (dwarf_tag(part) == DW_TAG_namespace) {
        buffer_puts(name, "(anonymous namespace)");
    } else {
        buffer_puts(name,
                    member && text_starts_with(member, "operator()") ? "{lambda" : "{unnamed");
        if (dwarf_decl_line(part, &line) == 0) /* or all of a function's lambdas would be one */
            buffer_printf(name, " at line %d", line);
        buffer_puts(name, "}");
    }
}

Dwarf_Die scopes_declarer(struct scopes *scopes, Dwarf_Die *function) {
    Dwarf_Die declaration = declaration_of(*function), parent;
    Dwarf_Attribute line;
    bool is_located = entry_attribute(function, DW_AT_decl_line, &line);
    return !is_located && find_parent(scopes, &declaration, &parent) ? parent : *function;
}

void scopes_qualify(struct scopes *scopes, Dwarf_Die *function, struct buffer *name) {
    Dwarf_Die parts[MAX_NAME_PARTS] = {declaration_of(*function)}, parent;
    size_t count = 1;
    while (count < MAX_NAME_PARTS && find_parent(scopes, &parts[count - 1], &parent))
        parts[count++] = declaration_of(parent);
    while (count--) {
        append_part(name, &parts[count], count ? &parts[count - 1] : NULL);
        buffer_puts(name, count ? "::" : "");
    }
}
