/* The steps of diff_build(). Private to src/analysis. */
#pragma once

#include "analysis/diff/diff.h"
#include "base/buffer.h"

/* Appends a function's name without Rust's hashes, a symbol's version or the C library's suffix
 * for a CPU variant, and tells whether there was such a suffix. */
bool diff_append_stable_name(struct buffer *b, const char *name);

/* Makes `functions`, with their names alone, and `function_of_node`. */
void diff_match(struct diff *d);

struct inlined_calls {
    int64_t entries; /* -1 if the profile cannot tell */
    uint32_t copies; /* the places that it was inlined at, and ran */
};

/* By node. */
struct inlined_calls *diff_count_inlined_calls(const struct analysis *a, struct arena *arena);

/* Makes `warnings` and `changed_libraries`. */
void diff_compare_settings(struct diff *d);
bool diff_is_in_changed_library(struct diff *d, const struct node *node);
