#pragma once

#include "model/profile.h"

/* Warns of an allocator's function that ran inlined, where no hook can see it, unless its blocks
 * were counted in a function that it calls. */
void inlined_allocator_warn(struct profile *p);
