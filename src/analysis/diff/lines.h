/* The change of a function by source line. Lines may have moved, so each old line is paired with
 * the new one that it most resembles, in order: by its text, its cost and its place. */
#pragma once

#include "analysis/diff/diff.h"
#include "analysis/graph/lines.h"

struct diff_line {
    struct line_side {
        bool is_there;
        str_id file;
        uint32_t line;
        int64_t self, inclusive;
        bool estimated; /* the inclusive cost is */
    } in[SIDES];
};

typedef VEC(struct diff_line) diff_line_list;

struct diff_lines {
    /* The caller sets these. `hash_text` returns 0 if the line's text is not at hand. */
    const struct diff *d;
    uint64_t (*hash_text)(void *state, enum side side, str_id file, uint32_t line);
    void *state;

    struct line_costs costs[SIDES];
    struct buckets by_function[SIDES];
};

void diff_lines_build(struct diff_lines *lines);
void diff_lines_free(struct diff_lines *lines);
/* The lines of one function, by file name and line. The caller frees them with VEC_FREE(). */
diff_line_list diff_lines_of(const struct diff_lines *lines, uint32_t function);
