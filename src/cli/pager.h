/* Standard output, through a pager when it is a terminal. */
#pragma once

#include "base/error.h"

#include <stdio.h>

struct pager {
    FILE *stream;
    bool is_piped;
};

/* The pager is the shell command in ARCPROF_PAGER or PAGER, or else less if it is installed. An
 * empty command, or `wanted` false, means none. */
struct pager pager_open(bool wanted);
/* Waits for the pager. Fails if the output could not be written; a reader that left is no fault. */
bool pager_close(struct pager *pager, struct error *err);
