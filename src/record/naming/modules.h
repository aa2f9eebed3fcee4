/* The files whose code ran, each opened and divided into functions once for a whole session. */
#pragma once

#include "model/profile.h"
#include "record/launch/rules.h"
#include "record/session/session_file.h"
#include "symbols/binary.h"

#include <sys/types.h>

/* An ELF file, or the generated code of one process. After modules_open() has returned it, only the
 * symbolizer may use the binary, but for its table of ranges. */
struct module {
    struct binary *binary; /* NULL for generated code */
    pid_t pid;             /* of generated code */
    uint64_t table_block, range_count;
    struct treatment *treatments; /* by range; NULL if all are usual */
    object_id object;             /* the symbolizer's */
};

struct modules {
    const struct session_file *file;
    struct rules *rules;
    VEC(struct module *) all;
    struct table known; /* a file's identity: its position in `all` plus 1, or -1 if not ELF */
};

void modules_init(struct modules *m, const struct session_file *file, struct rules *rules);
/* Closes the binaries, which stores what was read from them in the user's cache. */
void modules_free(struct modules *m);

/* Answers a request. Returns NULL for a file that holds no ELF object; `err` then has a cause if
 * the file could not be read at all, and is otherwise empty. */
struct module *modules_open(struct modules *m, const struct record_object *object,
                            struct reply *reply, struct error *err);
struct module *modules_generated(struct modules *m, pid_t pid);

struct treatment modules_treatment(const struct modules *m, const struct module *module,
                                   uint64_t address);
