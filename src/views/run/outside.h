/* What the cost is that has none of the user's code on the stack. */
#pragma once

#include "views/view.h"

struct outside_part {
    const char *chore; /* "the dynamic loader"; or NULL, and then it is all below `function` */
    uint32_t function;
    int64_t cost;
};

/* The `most` costliest parts of NEW's view_outside(). Returns how many there are. */
size_t view_outside_parts(struct view *v, struct outside_part *parts, size_t most);
