/* Reading a profile for a person who waits. */
#pragma once

#include "formats/formats.h"
#include "views/subject.h"

#define MACHINE_VIEW_HELP "Show threads and runtimes as they ran, not as the source has them"

/* formats_load(), which shows how far a long read has come if stderr is a terminal. `executable`
 * may be NULL. */
bool cli_load(const char *path, const char *executable, struct profile *p, struct error *err);
bool cli_load_with(const char *path, struct load_options options, struct profile *p,
                   struct error *err);

/* Between these, a terminal says what is being done to a large profile, such as "Analysing". */
void cli_begin_work(const char *doing, const struct subject_side *side);
void cli_end_work(void);
