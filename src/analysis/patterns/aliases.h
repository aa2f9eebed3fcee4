/* The names that a function of the author's view had as it ran, for patterns to match. */
#pragma once

#include "model/profile.h"

/* One a line, to be freed; NULL if it has none. An OpenMP body has the compiler's name for it, and
 * a region's also that of the runtime's entry, which ran it and holds none of its cost any more. */
char *func_machine_names(const struct profile *p, func_id id);
