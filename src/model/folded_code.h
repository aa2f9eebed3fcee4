/* Functions that share one copy of their code: see `folded_names` in struct func. */
#pragma once

#include "model/profile.h"

/* What follows such a function's name where people see it, up to a closing bracket. */
#define SAME_CODE_MARK " [or "

/* The length of a name without that mark. */
size_t same_code_name_length(const char *label);
/* Sets both fields from names that are one a line. `names` may be empty. */
void func_set_folded_names(struct profile *p, struct func *func, const char *names);
/* Warns of the costliest such functions, of those that have 1% of some event in or below them. Call
 * it once `self` and `arcs` are whole. */
void profile_warn_of_folded_code(struct profile *p);
