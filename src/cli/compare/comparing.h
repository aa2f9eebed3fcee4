/* What `diff` and `annotate --diff` share: the way from two files to a list of changes. */
#pragma once

#include "cli/reading.h"
#include "render/text/compare/changes.h"

struct comparing_config {
    const struct reading_config *reading;
    bool by_self;
    const struct limit *limits;
    size_t limit_count;
    bool per_call;
    bool is_in_suite;     /* a name need not match here, and the totals are measured in any case */
    bool explains_limits; /* for people, a function that is named or fails brings what changed below
                             it */
    /* Writes the body, after the header for people. */
    void (*write)(struct change_report *changes, const void *state);
    const void *state;
};

/* It points into itself, so it must not move. */
struct comparing {
    const struct comparing_config *config;
    struct reading reading;
    struct gate gate;
    struct change_report changes;
};

/* Reads the sum of each side's files, and checks the limits. Call comparing_close() whatever the
 * result. */
bool comparing_open(struct comparing *c, const struct comparing_config *config,
                    const string_list files[SIDES], struct error *err);
/* Writes what lies behind the checks that failed, as a part of another page. */
void comparing_explain(struct comparing *c, struct page *page);
void comparing_close(struct comparing *c);

/* Compares the profiles, prints the result or an error, and returns the exit status. */
int comparing_run(const struct comparing_config *config, const char *old_path,
                  const char *new_path);
