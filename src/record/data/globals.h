/* The session's globals, numbered as protocol/data.h says, and the tables that engines read. */
#pragma once

#include "base/arena.h"
#include "record/session/session_file.h"

struct module;

struct global {
    const struct module *module;
    uint64_t address, size; /* link-time */
    const char *name;       /* its symbol, or its section's name */
    bool is_section;
};

struct globals {
    VEC(struct global) all; /* from FIRST_GLOBAL_ID on */
    struct arena names;
};

/* Reads the symbols of a new module. The table is empty if there is no room for it. */
struct global_table globals_add(struct globals *g, const struct module *module,
                                const struct session_file *session);
/* The table for a process that has mapped the module's code. A program may also map a part of it
 * for some use of its own, and then the variables are not beside it. */
struct global_table globals_of_mapping(const struct module *module,
                                       const struct memory_mapping *mapping);
void globals_free(struct globals *g);
