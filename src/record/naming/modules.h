/* The session's code files, each with the table of functions that its engines read. */
#pragma once

#include "model/profile.h"
#include "process/code_files.h"
#include "record/data/globals.h"
#include "record/launch/rules.h"
#include "record/session/session_file.h"

/* After modules_add() has returned it, only the symbolizer may use the file's binary, but for its
 * bytes and its table of ranges. */
struct module {
    struct code_file *file;
    uint64_t table_block, range_count; /* 0 for generated code */
    struct global_table globals;       /* empty unless the run names data */
    struct treatment *treatments;      /* by range; NULL if all are usual */
    bool has_one_line_funcs;           /* its ranges have RANGE_IS_ONE_LINE */
    bool has_allocator;                /* known only while the heap is tracked */
    enum { WRAPPERS_UNKNOWN, WRAPPERS_NONE, WRAPPERS_SOME } wrappers; /* see session/wrappers.h */
};

struct modules {
    const struct session_file *session;
    struct rules *rules;
    bool knows_calls_by_line; /* no cost depends on which of a line's calls led to a context */
    struct code_files files;
    struct globals globals;
    VEC(struct module *) all; /* by the file's index; NULL until added */
};

void modules_init(struct modules *m, const struct session_file *session, struct rules *rules);
/* Closes the binaries, which stores what was read from them in the user's cache. */
void modules_free(struct modules *m);

/* `file` is one of m->files. Adding it again gives the same module. */
struct module *modules_add(struct modules *m, struct code_file *file);

struct treatment modules_treatment(const struct modules *m, const struct module *module,
                                   uint64_t address);
