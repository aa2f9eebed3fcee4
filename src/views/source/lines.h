/* Costs by source line. */
#pragma once

#include "views/source/loops.h"
#include "views/waste.h"

/* A line, as a part of one function. A line that calls an inlined function has that function's cost
 * in its inclusive cost, just as if the call were real. Code of no known line has line 0. */
struct line_row {
    uint32_t function;
    struct source_line at[SIDES];
    /* With `my_code`, `self` takes in the library code that ran for the line. In a comparison a
     * line that went is there in OLD alone, and has its text in OLD's sources. */
    struct costs in[SIDES];
    uint32_t first_call, call_count; /* in a listing's `calls`, the costliest first */
    struct waste waste;              /* of the line's own code */
};

/* The calls that a line makes to one function. */
struct call_row {
    uint32_t callee;
    struct costs in[SIDES]; /* inclusive cost and calls */
    bool unfolds;           /* it was inlined here: view_unfold() gives the lines of this copy */
};

/* Why a listing has no line with a number and a cost. */
enum lack {
    LACK_NOTHING,
    LACK_COST,       /* the function has no cost in this view */
    LACK_REMOVED,    /* only the old profile has it */
    LACK_KERNEL,     /* it is the kernel's, or generated code: no build would give it lines */
    LACK_DEBUG_INFO, /* it was built without -g */
    LACK_LINES,      /* this kind of profile has no lines */
};

/* A sentence for people; empty for LACK_NOTHING. */
const char *lack_text(enum lack lack);

struct listing {
    uint32_t function;
    VEC(struct line_row) lines; /* by file, the function's own first, and by line */
    VEC(struct call_row) calls;
    size_t hottest; /* of `lines`: the one to open on, if there are any */
    enum lack lack;

    struct listing_state *state; /* private to src/views */
};

/* The lines of a function that ran: of all its copies, if it is inlined. */
struct listing view_source(struct view *v, uint32_t function);
/* The same, but whatever the view's `my_code`, no library code is charged to them. */
struct listing view_own_source(struct view *v, uint32_t function);
/* The lines of the copy that `outer->calls.items[call]` stands for. Their costs are parts of that
 * row's, and are never charged with library code. `outer` may be freed first. */
struct listing view_unfold(struct view *v, const struct listing *outer, size_t call);
/* The loop on one of a listing's lines. A comparison has no marks. */
struct loop_mark view_listed_loop(struct view *v, const struct listing *listing,
                                  const struct line_row *line);
void listing_free(struct listing *listing);

/* A line of NEW with its self cost. With `my_code` that takes in the library code. */
struct hot_line {
    uint32_t function;
    struct source_line at;
    struct figure cost;
    int64_t own;      /* the part of `cost` that is the line's own code */
    uint32_t library; /* the function that it calls for most of the rest, or NO_FUNCTION */
    bool is_mostly_library;
};

struct hot_lines {
    VEC(struct hot_line) lines; /* the costliest first */
    size_t count;               /* of all lines with a cost */
};

/* The lines that reach `percent`, and the costliest in any case. The caller frees `lines` with
 * VEC_FREE(). */
struct hot_lines view_hot_lines(struct view *v, double percent);
struct remainder_row view_other_hot_lines(struct view *v, const struct hot_lines *lines,
                                          size_t listed);
/* Where to start looking, whatever the view's `my_code`: the user's costliest line if it has 5%,
 * with `*is_mine` set, else the costliest of all. False if nothing has a cost. */
bool view_costliest_line(struct view *v, struct hot_line *line, bool *is_mine);

typedef VEC(struct line_row) line_row_list;

/* The lines whose self cost reaches `percent`, or in a comparison those of the changed functions
 * whose change does; the largest first. They have no calls, and alone only their self costs. The
 * caller frees the list with VEC_FREE(). */
line_row_list view_leading_lines(struct view *v, double percent);

/* The rest is for a profile on its own. */

struct listed_line {
    uint32_t function;
    struct source_line at;
    struct costs costs;
};

struct line_table {
    VEC(struct listed_line) lines;
    struct remainder_row rest;
};

/* At most `most` of the lines of all functions, as view_source() has them, whose cost in that order
 * reaches `percent`. The caller frees `lines` with VEC_FREE(). */
struct line_table view_lines(struct view *v, enum row_order order, double percent, size_t most);
/* One of them, as another event's view has it, for example. */
struct costs view_line(struct view *v, uint32_t function, struct source_line at);
/* See view_speed(). */
double view_line_speed(struct view *v, uint32_t function, struct source_line at);
