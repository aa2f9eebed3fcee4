/* The output of `arcprof growth`, which docs/reports/growth.md describes. */
#pragma once

#include "render/text/compare/changes.h"
#include "views/compare/growth.h"

struct growth_report {
    struct printer *printer; /* of the growth's view */
    const struct growth *growth;
    index_list rows; /* places in the growth's, to list in this order */
};

/* In any format but JSON. */
void print_growth(const struct growth_report *r);
/* Each limit that was passed, or that all held. */
void print_growth_gate(const struct growth *g, struct page *page);
/* The members of the page's open object. */
void print_growth_json(const struct growth_report *r);
