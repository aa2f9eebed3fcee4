/* The explorer: a subject's views, by keys, in a terminal. */
#pragma once

#include "views/view.h"

/* All that it points to must last until explore_run() returns. */
struct explore_options {
    struct subject *subject;
    struct query query; /* to start with */
    uint32_t function;  /* to open on; NO_FUNCTION takes the costliest line */
    const struct machine_code *machine;
    bool colour; /* if the terminal has any */
};

/* Whether there is a terminal to run in. It comes first, as a large profile takes time to read. */
bool explore_check_terminal(struct error *err);
/* Returns when the user leaves. A signal ends the process, with the terminal as it was. */
bool explore_run(const struct explore_options *options, struct error *err);
