/* A suite of benchmarks, each with one or more runs on each side. A check is judged on the median
 * runs, and fails only if its change is also more than the runs of one side differ. */
#pragma once

#include "views/changes.h"

enum verdict {
    VERDICT_FAILED,
    VERDICT_NOISE, /* above the limit, but within the spread of the runs */
    VERDICT_PASSED,
    VERDICT_UNCHECKED, /* no limit applies */
    VERDICT_NEW,       /* these two are of a benchmark that one side lacks */
    VERDICT_MISSING,
    VERDICT_COUNT
};

/* "failed", "within noise", ... */
const char *verdict_text(enum verdict verdict);

struct suite_check {
    struct check check;   /* of the median runs; its `function` only tells a total from the rest */
    const char *function; /* NULL for a total */
    enum event_unit unit;
    size_t runs[SIDES]; /* which are the medians */
    double noise; /* the wider side's range, in percent of the old cost; NAN with one run a side */
    enum verdict verdict;
};

struct benchmark {
    const char *name;
    size_t run_counts[SIDES];
    VEC(struct suite_check) checks; /* the worst first */
    enum verdict verdict;
    const char *chief;  /* the function that explains most of the worst check's change, or NULL */
    enum cause cause;   /* of that */
    const void *source; /* the caller's */
};

struct suite_warning {
    const char *sentence;
    VEC(const char *) benchmarks; /* those that it is about */
};

struct suite {
    VEC(struct benchmark) benchmarks; /* once it is finished, the worst first */
    size_t counts[VERDICT_COUNT];
    VEC(struct suite_warning) warnings;

    /* Of the benchmark that was added last. */
    struct strings keys;
    VEC(struct measurements) measurements; /* by key, as are its checks until it is judged */
    const char *commands[SIDES];

    struct strings sentences, matched_names;
    struct arena arena;
};

void suite_init(struct suite *s);
void suite_free(struct suite *s);

/* The next three are about the benchmark that this returns, which lasts until the next is added. */
struct benchmark *suite_add(struct suite *s, const char *name, const size_t *run_counts);
/* Takes in a comparison of run `run` of each side, or of its last one if it has fewer. */
void suite_add_run(struct suite *s, size_t run, struct view *v, const struct gate *gate);
void suite_judge(struct suite *s);
/* `v` and `gate` are of the runs of its first check. */
void suite_find_chief(struct suite *s, struct view *v, const struct gate *gate);

void suite_finish(struct suite *s);
/* Whether an event or a pattern of a limit led to a check in some benchmark. */
bool suite_has_checked(struct suite *s, const char *name);
/* Gives a gate of two of the benchmark's runs the verdicts of all. */
void suite_impose_verdicts(const struct benchmark *b, const struct view *v, struct gate *gate);
