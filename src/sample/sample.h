/* Samples the CPU time of a native run, with whole stacks. */
#pragma once

#include "model/profile.h"

#include <sys/types.h>

#define SAMPLE_METHODS "auto|perf|ptrace|timer"

struct sample_request {
    uint64_t rate;     /* samples for each second of a thread's CPU time */
    int method;        /* a position in SAMPLE_METHODS */
    pid_t pid;         /* a running process to sample, until it or the program ends; or 0 */
    const char *path;  /* of the program to start; NULL for none */
    char *const *argv; /* ends with NULL */
};

struct sample_result {
    int wait_status; /* of the program; 0 if it did not end */
    int exec_errno;  /* when it could not be started */
};

/* Fills the empty profile `p` and finishes it. Signals that ask to stop stay blocked afterwards, so
 * that the profile gets written. */
bool sample_record(const struct sample_request *request, struct profile *p,
                   struct sample_result *result, struct error *err);
