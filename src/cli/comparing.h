/* What `diff` and `annotate --diff` share: the way from two files to a list of changes. */
#pragma once

#include "cli/reading.h"
#include "render/text/changes.h"

struct comparing_config {
    const struct reading_config *reading;
    bool by_self;
    const struct limit *limits;
    size_t limit_count;
    bool explains_limits; /* for people, a function that is named or fails brings what changed below
                             it */
    /* Writes the body, after the header for people. */
    void (*write)(struct change_report *changes, const void *state);
    const void *state;
};

/* Compares the profiles, prints the result or an error, and returns the exit status. */
int comparing_run(const struct comparing_config *config, const char *old_path,
                  const char *new_path);
