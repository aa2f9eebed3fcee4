/* What `run` and `sample` print when the program has ended. */
#pragma once

#include "model/profile.h"

#include <stdio.h>

/* Prints one screen about a finished profile. `path` is where it was saved. A terminal gets colour
 * and its own width. */
void summary_print(FILE *out, const struct profile *profile, const char *path);
