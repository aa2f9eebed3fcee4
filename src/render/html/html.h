/* The browser view: one HTML file that holds the viewer from web/ and the rows of src/views that it
 * shows. Past a budget the cheapest rows are left out, and the page says so. */
#pragma once

#include "views/compare/growth.h"

/* The most costs of instructions that a page holds, for all its events and scopes. */
enum { HTML_INSTRUCTION_COSTS = 400000 };

struct html_options {
    struct subject *subject;
    struct query query; /* the page opens on its event, and offers the others and every scope */
    bool with_source;
    const struct machine_code *code; /* of NEW; embedded only with source */
    const struct growth *growth;     /* NULL, or one whose view is of this subject */
    const index_list *growth_rows;   /* those to plot */
};

/* What the page holds beside the figures, for the command to tell. */
struct html_contents {
    VEC(const char *) sources; /* the files that it has text from; they last as the subject does */
    size_t missing_sources;    /* the user's files that were wanted and not found */
    bool has_machine_code;
    bool pruned;
};

/* False, with the remedy, if arcprof was built without the viewer. */
bool html_check_viewer(struct error *err);

/* The caller frees the result's `sources` with VEC_FREE(). */
struct html_contents html_write(FILE *out, const struct html_options *options);
