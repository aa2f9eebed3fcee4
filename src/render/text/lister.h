/* Which files and regions `arcprof annotate` lists, and in what order. */
#pragma once

#include "analysis/graph/lines.h"
#include "render/text/listing.h"

/* A run of the sorted lines or calls. */
struct span {
    size_t first, end;
};

struct listed_file {
    str_id name;
    struct span lines, calls;
    int64_t heat;
    bool is_mine;
};

struct region {
    uint32_t first, last; /* lines, context included */
    int64_t heat;
};

struct lister {
    struct view *v;
    const struct listing_options *options;
    struct line_costs costs;
    /* By line. Heat ranks regions: a line's own cost and, if it is the user's, that of the library
     * code that ran for it. Inclusive cost would put `main` first. */
    int64_t *heat;
    int64_t *untraced; /* on a function's first line: heat that no line of it is known to have */
    bool *is_untraced; /* by node: it has much of that, so all its lines are listed */
    uint32_t *nodes;   /* the function that most of the line's cost is in */
    bool *is_seed;     /* the line is reason enough for a region */
    VEC(struct listed_file) files;
    size_t regions_left, regions_dropped; /* as the text is written */
};

typedef VEC(struct region) region_list;

void lister_init(struct lister *l, struct view *v, const struct listing_options *options);
void lister_free(struct lister *l);

/* The first of the lines that is not before the place. */
size_t lister_find_line(const struct lister *l, str_id file, uint32_t line);
/* A file's regions, the costliest first, or for chosen functions in the file's order. The caller
 * frees the list. */
region_list lister_regions(const struct lister *l, const struct listed_file *file,
                           const struct source *source);
