/* The sections of `arcprof diff`, and of `arcprof annotate --diff`. */
#pragma once

#include "analysis/diff/gate.h"
#include "render/text/view.h"

/* Finding a path takes time in proportion to the profile, so only the first rows get one. */
enum { MOST_PATHS = 100 };

struct changes {
    const struct diff *d;
    struct page *page;
    struct view *views[SIDES]; /* for each profile's paths, sources and units */
    const char *origins[SIDES];
    const char *const *events; /* whose totals are shown; the first is the diff's */
    size_t event_count;
    const struct gate *gate;
    index_list rows; /* the functions to list, in order */
    bool lists_all;  /* `rows` are not just those that explain most */
    bool showed_estimate;
};

/* The totals, the gate's verdict and the warnings, for people. */
void changes_header(struct changes *c);
/* The table of `rows`. */
void changes_functions(struct changes *c);
/* The source of each of `rows`, with the change on each line and `context` lines around it. In JSON
 * it is the member "lines". */
void changes_lines(struct changes *c, size_t context);
/* The members of the page's open object, but for "lines". */
void changes_json(struct changes *c);

/* "+1,234" or "-12.3 ms", of the diff's event. */
struct cell changes_amount(const struct changes *c, struct grid *grid, int64_t change);
/* Appends a name, printable and shortened to `width` unless the page wants it in full. */
void changes_append_name(const struct page *page, struct buffer *b, const char *name, size_t width);
/* For people: what the rows leave out, what appeared and went, and what the marks mean. */
void changes_remarks(const struct changes *c);
/* Each limit that was passed, or that all held. */
void changes_gate(const struct changes *c, struct page *page);
