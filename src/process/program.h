/* The program that `run` and `sample` start, and arcprof's own parts. */
#pragma once

#include "base/error.h"

/* The file that a shell would run for `name`, to be freed; or NULL, with `*number` set to ENOENT if
 * there is none and to another errno if it cannot be executed. */
char *program_find(const char *name, int *number, struct error *err);
/* Explains why exec of `path` failed with errno `number`. Returns false. */
bool program_explain_failure(const char *path, int number, struct error *err);
/* Ends this process with the exit status, or by the signal, in `wait_status`. */
_Noreturn void program_exit_alike(int wait_status);

/* The path of libexec/arcprof/NAME, found from where arcprof itself is; to be freed. Or NULL. */
char *program_find_own_part(const char *name, struct error *err);
