/* Reading a profile for a person who waits. */
#pragma once

#include "formats/formats.h"

/* formats_load(), which shows how far a long read has come if stderr is a terminal. `executable`
 * may be NULL. */
bool cli_load(const char *path, const char *executable, struct profile *p, struct error *err);
bool cli_load_with(const char *path, struct load_options options, struct profile *p,
                   struct error *err);
