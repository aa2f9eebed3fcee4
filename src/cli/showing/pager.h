/* Standard output, through a pager when it is a terminal. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct pager {
    FILE *stream;
    bool is_piped;
};

/* The pager is the shell command in ARCPROF_PAGER or PAGER, or else less if it is installed. An
 * empty command, or `wanted` false, means none. */
struct pager pager_open(bool wanted);
/* Waits for the pager. A failure to write standard output is left for main() to find. */
void pager_close(struct pager *pager);
