/* The browser view: one HTML file that holds the viewer from web/ and every figure that it shows.
 * The file's size is bounded: past a budget the smallest things are summed into labelled rows. */
#pragma once

#include "cpu/disassembly.h"
#include "render/text/view.h"

struct html_profile {
    const struct view *view; /* of all its units; the page opens on its first event */
    const char *path;
};

struct html_options {
    struct html_profile now, old; /* `old.view` is NULL unless two are compared */
    bool with_source;
    const struct machine_code *code; /* of `now`; used only with source */
};

/* What the page holds beside the figures, for the command to tell. */
struct html_contents {
    VEC(char *) sources;    /* the files that were read, costliest first */
    size_t missing_sources; /* the user's files that were wanted and not found */
    size_t instructions;
    bool pruned;
};

/* False, with the remedy, if arcprof was built without the viewer. */
bool html_check_viewer(struct error *err);

/* Fails if two profiles have no event in common. The caller frees `contents` either way. */
bool html_write(FILE *out, const struct html_options *options, struct html_contents *contents,
                struct error *err);
void html_contents_free(struct html_contents *contents);
