/* Debug files from the servers in DEBUGINFOD_URLS. */
#pragma once

#include "base/error.h"

/* Returns an open descriptor, or -1. The caller frees `*path` either way. `why` has a sentence if
 * the servers have failed, and is empty if they merely lack files or none is set. Once requests
 * have taken too long in vain, this process makes no more. Thread-safe. */
int debuginfod_fetch(const char *build_id, char **path, struct error *why);
