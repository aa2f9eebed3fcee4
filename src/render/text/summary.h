/* What `run` and `sample` print when the program has ended. */
#pragma once

#include "model/profile.h"

#include <stdio.h>

/* Prints one screen about a finished profile: totals, times, its warnings, the user's costliest
 * lines, the costliest functions and the next commands to try. `path` is where it was saved. A
 * terminal gets colour and its own width. */
void summary_print(FILE *out, const struct profile *profile, const char *path);
