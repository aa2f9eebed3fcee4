/* Pairs the lines of a function in two profiles. Lines may have moved or been edited, so each old
 * one is paired with the new one that it most resembles, in order: by its text, what it calls, its
 * cost and its place. */
#pragma once

#include "analysis/diff/diff.h"

/* What a line can be known by. */
struct line_traits {
    uint32_t line;
    uint64_t text;    /* a hash, or 0 if the text is not at hand */
    uint64_t callees; /* a bit for each, chosen by its function's number */
    int64_t self, inclusive;
};

#define NO_PARTNER UINT32_MAX

/* Places in the two lists, or NO_PARTNER. */
struct line_pair {
    uint32_t in[SIDES];
};

typedef VEC(struct line_pair) line_pair_list;

/* The lines of one file, in order. */
struct line_run {
    const struct line_traits *lines;
    size_t count;
};

/* Sets `pairs` to all the lines of both runs, in order. */
void diff_pair_lines(struct line_run old, struct line_run current, line_pair_list *pairs);
