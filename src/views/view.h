/* A view is a subject under a query. It answers questions as rows of ids and figures, each figure
 * with its accuracy, and every renderer shows only those rows.
 *
 *     functions.h          the table, callers and callees, miss rates
 *     tree.h               the call tree, which is also the flame graph; bottom-up; the hot path
 *     groups.h             cost by file, object, process, thread or part
 *     mix.h, waste.h       arithmetic against memory traffic; the unused part of cache lines
 *     source/lines.h       the costliest lines; a function's source and its inlined calls
 *     source/annotation.h  the costliest regions of all source files
 *     source/loops.h       loops: how often they ran, for how long, and at what cost
 *     source/code.h        machine code
 *     run/                 how the run went, why it is slow, and what its counts do not tell
 *     parallel/            how threads shared the work, and the lines that call MPI
 *     data/                cost by datum, and the cache lines that threads share
 *     changes.h            a comparison: what changed, and why
 *     compare/             many comparisons: growth with the input's size, and suites of benchmarks
 *
 * Work is done on first need and kept. Views that differ only in `event` or `my_code` share most of
 * it, so those are cheap to open. Asking a question of every function in turn takes about linear
 * time in all. */
#pragma once

#include "views/subject.h"

/* The lists are copied, but the units must last as long as the subject. */
struct query {
    size_t event; /* of the subject's events */
    /* Library code is charged to the nearest function of the user's on the stack: it is in that
     * one's self cost, and has no rows, arcs or frames of its own. */
    bool my_code;
    const bool *units[SIDES];  /* by unit_id: those that the command line chose; NULL takes all */
    const struct scope *scope; /* narrows them further; may be NULL */
    index_list focus;          /* functions: if there are any, only the cost in and below them */
    index_list ignore;         /* functions: without the cost in and below them */
};

struct figure {
    int64_t value;
    bool estimated; /* people see it marked with ~ */
};

/* What a row costs in one profile. All 0, with unknown calls, if that profile lacks the row. */
struct costs {
    bool is_there;
    struct figure self, inclusive;
    struct figure calls; /* below 0 if unknown */
};

#define NO_COSTS ((struct costs){.calls = {-1, false}})

struct view_total {
    struct figure cost;
    int64_t whole;         /* what 100% is: the cost or, with negatives, the sum of their sizes */
    int64_t unnarrowed;    /* the cost before units, focus and ignore */
    int64_t samples;       /* below 0 unless it is sampled and no other event counts them */
    bool has_negatives;    /* some costs are below 0, as in a difference or freed memory */
    bool has_inclusive;    /* if not, the profile has self costs only, and no tree */
    bool has_stacks;       /* if not, the tree is made from arcs */
    bool is_sampled;       /* see view_margin() */
    const char *estimates; /* why a figure may be an estimate: a clause that ends in a full stop */
};

struct view {
    struct subject *subject;
    struct query query;
    const struct event_info *event;
    struct view_total totals[SIDES];

    struct view_state *state; /* private to src/views */
};

struct view *view_open(struct subject *s, const struct query *query);
/* The same query for another event. */
struct view *view_open_event(const struct view *v, size_t event);
/* Rows and lists are the caller's and stay good, but a listing can no longer be unfolded. */
void view_close(struct view *v);

/* The events that say most, the best first. Returns how many, at least one. `events` has room for
 * PROFILE_MAX_EVENTS. */
size_t view_telling_events(const struct view *v, size_t *events);
/* Every event, in the order that CSV and JSON give them. */
size_t view_all_events(const struct view *v, size_t *events);
/* The profiles' warnings and, in a comparison, why they may not compare. Whole sentences. */
const char *const *view_warnings(struct view *v, size_t *count);

/* 0 if `whole` is. */
static inline double percent_of(int64_t part, int64_t whole) {
    return whole ? 100 * (double)part / (double)whole : 0;
}

/* `cost` in percent of a side's whole; 0 if that is 0. */
double view_percent(const struct view *v, enum side side, int64_t cost);
/* The total in percent of what it was before units, focus and ignore. */
double view_percent_left(const struct view *v, enum side side);
/* Whether the size of a cost is at least `percent` of the whole. All reach 0 percent. */
bool view_reaches(const struct view *v, enum side side, int64_t cost, double percent);
/* Half the width of the 95% confidence interval of a cost's share, in percentage points; below 0
 * if the event is not sampled. */
double view_margin(const struct view *v, enum side side, int64_t cost);

/* The same in the event's unit. */
int64_t view_margin_amount(const struct view *v, enum side side, int64_t cost);

/* For each scope, its part of all of NEW in the view's event, whatever the view is narrowed to. */
void view_scope_percents(const struct view *v, const scope_list *scopes, double *percents);

/* The rows that a list leaves out, and their self cost. */
struct remainder_row {
    size_t count;
    int64_t cost;
};

/* new - old. */
static inline struct figure figure_change(struct figure old, struct figure current) {
    return (struct figure){diff_change(old.value, current.value),
                           old.estimated || current.estimated};
}

/* The same for a whole row. A side that lacks it has no calls, and unknown calls do not change. */
struct costs costs_change(const struct costs in[SIDES]);

/* A mean cost of a call. */
struct per_call {
    bool is_known, estimated;
    double value;
    int64_t rounded;
};

struct per_call figure_per_call(struct figure cost, struct figure calls);

/* A line of one side's source. subject_text() gives the path, and sources_find() the text. */
struct source_line {
    str_id file;   /* 0 if unknown */
    uint32_t line; /* 0 if unknown */
};

/* An order for look-ups: by the file's id, which is not that of its name, and then by line. */
static inline int source_line_compare(struct source_line left, struct source_line right) {
    return left.file.index != right.file.index ? COMPARE(left.file.index, right.file.index)
                                               : COMPARE(left.line, right.line);
}
