/* A file that is written whole or not at all: the text goes to a temporary file beside it, which
 * takes its name on commit. "-" is standard output; a device or a pipe is written in place. */
#pragma once

#include "base/error.h"

#include <stdio.h>
#include <sys/types.h>

struct output {
    FILE *stream;
    char *path, *temporary; /* `temporary` is NULL when writing in place */
};

/* A new file gets `mode`, limited by the umask as for open(). One that replaces another gets that
 * one's mode, access list, group and, where we may give it, owner. */
bool output_open(struct output *out, const char *path, mode_t mode, struct error *err);
/* Closes the stream and, if every write succeeded, puts the file in place. */
bool output_commit(struct output *out, struct error *err);
void output_abandon(struct output *out);
/* Tells whether `path` could be written now, and leaves nothing behind. */
bool output_check(const char *path, struct error *err);
