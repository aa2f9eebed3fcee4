/* The one rule for what is "your code". */
#pragma once

#include "analysis/analysis.h"
#include "analysis/runtimes/languages.h"

/* Wildcard patterns for the paths of the user's source files or objects. With none, everything is
 * the user's but the system's libraries, headers and package stores, and start-up code. */
struct ownership {
    const char *const *patterns;
    size_t pattern_count;
    const bool *also_nodes; /* by node: library functions that keep their own cost; may be NULL */
    bool keeps_implicit;    /* so do the members that a C++ compiler wrote */
};

/* Judges by paths alone, either of which may be empty. `ownership` may be NULL. */
bool ownership_covers(const struct ownership *ownership, const char *file, const char *object);

/* The verdicts on a profile's code. They hold for every analysis narrowed from the one judged. */
struct owner {
    const struct profile *profile;
    struct ownership ownership;
    bool *is_mine; /* by node */
    struct languages languages;

    uint8_t *files;    /* by str_id: judged on first need */
    bool *objects;     /* by object_id */
    bool *is_implicit; /* by node */
    struct arena arena;
};

/* `ownership` may be NULL. */
void owner_judge(struct owner *o, const struct analysis *whole, const struct ownership *ownership);
void owner_free(struct owner *o);

bool owner_has_source(const struct owner *o, str_id file, object_id object);
/* Whether a level of one of the sites of `func` is a line of the user's. */
bool owner_has_line(const struct owner *o, func_id func, const struct level *level);
/* The same, or else the level is the symbol's own or a script's, and that function is the user's.
 */
bool owner_has_level(const struct owner *o, const struct analysis *a, func_id func,
                     const struct level *level);
