/* How often a loop of the source was entered, where the compiler made several of it. Private to
 * src/analysis. */
#pragma once

#include "analysis/control/nest.h"

/* Of the entries to some machine loops, those that only went on from another of them, as from a
 * vector body to its remainder. Sets `*estimated` if the jumps allow more than one answer. */
int64_t loop_copies_count_handovers(const struct loop_nest *nest, const uint32_t *copies,
                                    size_t count, bool *estimated);
