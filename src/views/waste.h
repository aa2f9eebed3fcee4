/* How much of the cache lines that some code fetches is never used. */
#pragma once

#include "views/view.h"

struct waste {
    int64_t fetched_bytes; /* 0 if there is nothing to say */
    int64_t wasted_bytes;
    double percent;
    /* Callgrind's files count misses and not lines, and one access may fetch two. They also have
     * the lines of code. */
    bool estimated;
};

/* Of all that the view has of NEW. */
struct waste view_waste(const struct view *v);
/* Of a source line with these self costs, by event of NEW. Nothing in a comparison, or if it
 * fetches too little of the whole to matter. */
struct waste view_waste_of_line(const struct view *v, const int64_t *self);
