/* A slice is all the figures of one event in one scope. Private to src/render/html. */
#pragma once

#include "analysis/graph/lines.h"
#include "render/html/document.h"

/* One profile's analysis of a scope. */
struct scoped {
    const struct analysis *analysis;
    uint32_t *ids; /* by node: the page's number for it */
    struct line_costs lines;
};

/* The line to look at first. */
struct hot_spot {
    struct row_key place;
    int64_t cost;
    bool estimated, is_mine;
};

/* The fields of each table's key are named in the order of struct row_key. */
struct slice {
    struct table whole;        /* one row */
    struct table functions;    /* func */
    struct table arcs;         /* caller, callee */
    struct table lines;        /* func, file, line */
    struct table calls;        /* func, file, line, callee */
    struct table instructions; /* number */
    struct table flame, my_flame;
    struct hot_spot hot;
    bool from_stacks, has_inclusive;
};

/* Fills the slice from the analyses, with nothing pruned. */
void slice_gather(struct slice *slice, struct document *doc, const struct scoped *sides,
                  const struct page_event *event);
void slice_free(struct slice *slice);
