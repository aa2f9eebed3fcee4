/* What a reader should know before trusting the figures, in sentences. */
#pragma once

#include "views/view.h"

struct cautions {
    VEC(const char *) sentences;
    size_t first_warning; /* those before it tell of blind spots; the rest are view_warnings() */
    struct arena arena;
};

struct cautions cautions_gather(struct view *v, bool has_full_names);
void cautions_free(struct cautions *c);
