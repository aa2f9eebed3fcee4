/* What the languages in a profile mean for "your code", where a path alone does not tell. */
#pragma once

#include "model/profile.h"

struct languages {
    const struct profile *profile;
    uint8_t *objects; /* by object_id: what was seen in it */
    bool has_scripts; /* some functions are FUNC_SCRIPT */
    bool has_interpreter;
    const char *go_root; /* the start of the path of Go's own sources; NULL if none is known */
    size_t go_root_length;
};

void languages_survey(struct languages *l, const struct profile *p, struct arena *arena);
bool languages_is_go(const struct languages *l, object_id object);
/* Where scripts are the user's code, their interpreter and every shared library work for them. */
bool languages_disown_object(const struct languages *l, object_id object);
bool languages_disown_file(const struct languages *l, const char *path);
/* For a function that has no source file. */
bool languages_disown_function(const struct languages *l, const struct func *func);

/* The object of a recording's generated code. */
bool object_is_generated(const char *path);
