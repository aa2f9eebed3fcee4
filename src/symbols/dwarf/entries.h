/* The tree of DWARF entries: walking it, and naming the functions in it. */
#pragma once

#include "base/buffer.h"

#include <elfutils/libdw.h>

/* Gets an entry and what its parent's visit stored in `*state` (0 for the unit's children). Returns
 * whether to visit the children. */
typedef bool entry_visitor(void *context, Dwarf_Die *entry, int tag, uint32_t *state);

/* Takes time linear in the unit's size, whatever its depth. */
void entries_walk(Dwarf_Die *unit, entry_visitor *visit, void *context);

/* These do what dwarf_formref_die() and dwarf_attr_integrate() should. libdw 0.188 looks for the
 * target of a DWARF 5 reference into dwz's shared file in the wrong file, and so do all its
 * functions that follow references, such as dwarf_diename(). `link` may be NULL. */
bool entry_follow(const Dwarf_Attribute *link, Dwarf_Die *target);
Dwarf_Attribute *entry_attribute(const Dwarf_Die *entry, unsigned name, Dwarf_Attribute *result);
/* The string of such an attribute, or NULL. */
const char *entry_text(const Dwarf_Die *entry, unsigned name);
/* The mangled name, or NULL. */
const char *entry_linkage_name(const Dwarf_Die *entry);

/* `language` is a DW_LANG_... */
bool language_is_c(int language);

/* Which namespace, type or function encloses which: entries do not know their parents. Filled a
 * unit at a time, when a name needs it. */
struct scopes *scopes_new(void);
void scopes_free(struct scopes *scopes);
/* Appends the function's name with those of its scopes: "ns::Type::method". */
void scopes_qualify(struct scopes *scopes, Dwarf_Die *function, struct buffer *name);
/* The entry that says where a function was declared: its own, or for one that the compiler wrote,
 * such as a lambda's operator, its type's. */
Dwarf_Die scopes_declarer(struct scopes *scopes, Dwarf_Die *function);
