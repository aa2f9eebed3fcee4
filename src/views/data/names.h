/* The names of a profile's data and of the lines that use them. Private to src/views. */
#pragma once

#include "views/data/data.h"

/* Data that people cannot tell apart have one number: the stretches of a section, and blocks whose
 * stacks differ only within a line, or within the libraries that it calls. */
struct data_names {
    struct subject *subject;
    uint32_t *number_of_datum;
    struct table numbers; /* struct datum, with a step in place of its call */
    struct table steps;   /* the tree of allocating lines */
    const char **texts;   /* by number, on first need */
    struct arena arena;
};

struct data_names *data_names_of(struct subject *s);
void data_names_free(struct data_names *names);

/* Fills in all but the figures and `missed_at`. */
struct datum_row data_names_row(struct data_names *names, uint32_t number);
const char *data_names_callers(struct data_names *names, uint32_t number);
/* The innermost of the place's lines that is the user's, or else just the innermost. */
struct code_line data_names_line(const struct data_names *names, const struct place *place);
