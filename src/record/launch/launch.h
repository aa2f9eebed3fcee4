/* Starts a recorder, and turns this process into the program under the engine. */
#pragma once

#include "record/launch/detach.h"
#include "record/session/recorder.h"

enum launch_failure { LAUNCH_OUR_FAULT, LAUNCH_CANNOT_EXECUTE, LAUNCH_NOT_FOUND };

struct launch {
    char *program, *engine; /* paths */
    char *script;           /* a text file without #!, for which `program` is the shell; or NULL */
    /* Descriptors that the recorder needs besides standard error. It closes all others. */
    descriptor_list kept;
    enum launch_failure failure;
};

/* Finds the program and the engine, and checks that the one can run under the other. */
bool launch_prepare(struct launch *l, const char *name, struct error *err);
/* Lets the recorder write to `path` even if it names one of our descriptors, as /dev/stdout does.
 */
void launch_keep_output(struct launch *l, const char *path);
void launch_free(struct launch *l);
/* Returns only on failure. */
void launch_start(struct launch *l, struct recording *recording,
                  const struct recorder_client *client, char *const *argv, struct error *err);
