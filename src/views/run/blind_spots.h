/* Where NEW's counts and names do not tell what took the time. Each holds for the whole run, and
 * is given only where it would mislead. */
#pragma once

#include "views/view.h"

struct blind_spots {
    double kernel_percent; /* of the CPU time, if that is most of it; else 0 */

    double turns_percent;       /* of the instructions, the turns of repeating ones; or 0 */
    const char *turns_function; /* which has the most */

    /* If most of the cost is in or below an interpreter whose scripts have no names: which, and how
     * to get them, as a clause. Else NULL. */
    const char *interpreter;

    bool waits_include_queueing; /* the engine can take that out only in a lone thread */
};

struct blind_spots view_blind_spots(struct view *v);
/* For a function that has no source: "Build with -g", say; NULL if no build would help. */
const char *view_how_to_get_lines(struct view *v, uint32_t function);
