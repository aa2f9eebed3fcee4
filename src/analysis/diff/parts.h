/* The steps of matching_build() and diff_build(). Private to src/analysis/diff. */
#pragma once

#include "analysis/diff/diff.h"
#include "base/buffer.h"

/* Appends a function's name without Rust's hashes, a symbol's version or the C library's suffix
 * for a CPU variant, and tells whether there was such a suffix. */
bool diff_append_stable_name(struct buffer *b, const char *name);
bool diff_is_cpu_variant(const char *name);

/* Makes `runs_other_routine`, `warnings` and `changed_libraries`. */
void matching_compare_settings(struct matching *m);

/* Sets a side's `iterations`. */
void diff_count_iterations(struct diff *d, enum side side);

/* Sets `sampling_warning`. */
void diff_judge_sampling(struct diff *d);
