/* What the Valgrind drop-in does in the recorder: a file for each process, dump and thread. */
#pragma once

#include "compat/valgrind/log.h"

struct dumps {
    const struct valgrind_config *config;
    struct log log;
    const char *pattern;  /* of the output's name */
    const char *notes[3]; /* for the first process's log, or NULL */
    char *last_file;
};

struct recorder_client dumps_client(struct dumps *dumps);
