/* `arcprof annotate`: costs beside source lines or machine code. */
#pragma once

#include "cpu/disassembly.h"
#include "render/text/view.h"

struct listing_options {
    const bool *chosen; /* by node: the functions to list; NULL takes the costliest code */
    size_t top;         /* of the regions of source, or of the functions' machine code */
    size_t context;     /* lines around each costly one */
    bool whole_files;
};

/* The user's files come first, and within a file the costliest regions. In CSV and JSON it is a
 * table of lines, and in JSON also one of the calls that they make. */
void listing_source(struct view *v, const struct listing_options *options);

/* The profile must have addresses. */
void listing_machine_code(struct view *v, const struct listing_options *options,
                          const struct machine_code *code);

/* The cost columns of both listings. NULL costs leave their columns blank. */
void listing_put_costs(struct view *v, struct grid *grid, const int64_t *self,
                       const int64_t *inclusive, event_set estimated);
/* A cell that reads "-> 1,000 calls to f", or "-> inlined f". */
struct cell listing_call_cell(struct grid *grid, const struct node *callee, int64_t calls,
                              size_t indent);
