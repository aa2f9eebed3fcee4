/* arcprof's own file, which holds the whole model; see docs/arc-format.md. formats_load() reads
 * it. */
#pragma once

#include "model/profile.h"

#include <stdio.h>

/* Writes a finished profile whole or not at all; "-" is standard output. */
bool arc_write(const struct profile *p, const char *path, struct error *err);
/* The same to a stream, whose errors are the caller's to check. */
void arc_write_stream(const struct profile *p, FILE *stream);
