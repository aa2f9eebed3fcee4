/* Ranges of code that may overlap, flattened so that each address has one label. */
#pragma once

#include "base/alloc.h"

struct labelled_range {
    uint64_t start, end; /* start < end */
    uint32_t label;      /* not 0 */
};

/* Holds until the next one's address. */
struct labelled_span {
    uint64_t address;
    uint64_t label; /* 0 where no range is */
};

typedef VEC(struct labelled_span) span_list;

/* Cuts the code at every range's ends, and gives each span to the last range that covers it. */
span_list spans_make(const struct labelled_range *ranges, size_t count);
