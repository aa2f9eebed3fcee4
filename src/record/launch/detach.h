/* The recorder's process, which the program neither has to wait for nor hears of. */
#pragma once

#include "base/alloc.h"

typedef VEC(int) descriptor_list;

/* Returns true in the new process, where only standard error and `kept` are open; and false in this
 * one, also if there is no new process. */
bool detach(const descriptor_list *kept);
