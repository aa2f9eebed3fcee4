/* `arcprof diff` for two folders of benchmarks. */
#pragma once

#include "cli/compare/comparing.h"

/* Prints the result or an error, and returns the exit status. */
int suite_run(struct comparing_config config, const char *const folders[SIDES]);
