/* `arcprof annotate`: costs beside source lines or machine code. */
#pragma once

#include "render/text/printer.h"

struct listing_options {
    const index_list *chosen; /* the functions to list; NULL takes the costliest code */
    size_t top;               /* of the regions of source, or of the functions' machine code */
    size_t context;           /* lines around each costly one */
    bool whole_files;         /* or, of machine code, whole functions */
};

/* The user's files come first, and within a file the costliest regions. In CSV and JSON it is a
 * table of lines, and in JSON also one of the calls that they make. */
void print_source(struct printer *p, const struct listing_options *options);

/* The profile must have addresses. */
void print_machine_code(struct printer *p, const struct listing_options *options,
                        const struct machine_code *machine);

enum { SHOWS_SELF = 1, SHOWS_INCLUSIVE = 2 };

/* The cost columns of both listings, from the costs in each view. The others are left blank. */
void listing_put_costs(struct printer *p, struct grid *grid, const struct costs *costs,
                       unsigned shows);
/* A cell that reads "-> 1,000 calls to f", or "-> inlined f". */
struct cell listing_call_cell(struct grid *grid, const struct function_info *callee,
                              struct figure calls, size_t indent);
