/* NEW's reads, writes and misses by datum, from `run --data`. They follow the query's units, but
 * know nothing of its focus and ignore. */
#pragma once

#include "model/data.h"
#include "views/functions.h"

/* A line, as a part of a function. */
struct code_line {
    const char *name;  /* of the function; NULL if nothing is known */
    uint32_t function; /* or NO_FUNCTION */
    const char *object;
    struct source_line at;
};

/* Its texts last as long as the view. */
struct datum_row {
    uint32_t id;
    const char *name;         /* of heap blocks: the user's line that allocated them, "f (a.c:7)" */
    const char *kind;         /* global, section, heap, stack or other */
    const char *object;       /* of a global or a section; else empty */
    int64_t size;             /* of a global; else below 0 */
    struct code_line made_at; /* of heap blocks */
    struct code_line missed_at; /* the line with most of its misses, the user's if it was inlined */
    int64_t self[DATA_EVENTS];
    int64_t weight; /* what ranks it: the view's event if it is one of these, else its D1 misses */
    double percent; /* of all weights */
};

struct data_table {
    VEC(struct datum_row) rows;
    int64_t totals[DATA_EVENTS];
    const char *ranked_by; /* "D1 misses" */
    size_t other_count;    /* of the rows that were left out */
    double other_percent;
    const char *caveat; /* a sentence, if the rows do not add up to the view's totals; else NULL */
};

bool subject_has_data(const struct subject *s);
/* At most `most` of those that reach `percent`. The caller frees `rows` with VEC_FREE(). */
struct data_table view_data(struct view *v, enum row_order order, double percent, size_t most);
/* The calls that led to the allocation of a row's blocks, the innermost first: "g (a.c:9) < main
 * (a.c:20)". Empty for other data. */
const char *view_datum_callers(struct view *v, uint32_t id);

/* What a line, with the code that was inlined into it, missed on one datum. */
struct line_datum {
    struct source_line at;
    uint32_t datum; /* the id of a datum_row */
    const char *name, *kind;
    int64_t self[DATA_EVENTS]; /* only the misses */
    int64_t misses;            /* in D1 */
};

/* Of all lines: by line, and then with the most misses first. They last as long as the view. There
 * are none in a comparison, or under a focus or an ignore. */
const struct line_datum *view_lines_data(struct view *v, size_t *count);
#define TELLING_MISSES 0.1 /* percent, for listings that have no threshold of their own */
/* "1,000 D1 misses on a (60%), b (40%)"; NULL if the line has under `percent` of all misses. */
const char *view_line_data_text(struct view *v, struct source_line at, double percent,
                                struct arena *arena);
