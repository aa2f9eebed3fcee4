/* The limit on open files. A recording may want a descriptor for every thread or process, but must
 * always have some left to read /proc and programs, and to write its profile. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* For a descriptor that was just opened and would stay open: returns it, unless too few are left.
 * Then it closes it, and returns -1 with errno set to EMFILE. Accepts -1. */
int descriptor_keep(int fd);
uint64_t descriptor_limit(void);
/* Before a recording: whether the hard limit leaves it enough. */
bool descriptors_suffice(struct error *err);
