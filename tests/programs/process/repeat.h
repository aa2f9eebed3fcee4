/* Work that gets enough samples on a fast machine, and outweighs a process's start on a slow one.
 */
#pragma once

#include <time.h>

/* Repeats the next statement for so much CPU time, and at least so often. */
#define REPEAT_FOR(ms, times)                                                                      \
    for (clock_t end = clock() + (ms) * (CLOCKS_PER_SEC / 1000), left = (times);                   \
         left-- > 0 || clock() < end;)
