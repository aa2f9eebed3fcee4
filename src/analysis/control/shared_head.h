/* Where a compiler has left nothing of an outer loop before the inner one, both go back to one
 * step. The edges alone look like one loop with a `continue`, but the lines tell them apart. */
#pragma once

#include "analysis/control/nest.h"

/* The edge that closes the inner loop, or NULL unless two loops have this head. `seen` has a word
 * for each step, 0 at first, and is kept from one head to the next. */
const struct control_edge *shared_head_find_inner(const struct control_flow *flow, uint32_t head,
                                                  uint32_t *seen);

/* The same may hold of a loop that is first entered at its body, and later at its test. Then the
 * outer loop seems to be the inner one. Puts such a `loop` and its parent right, but for
 * `own_steps`. */
void shared_head_turn_round(struct loop_nest *nest, uint32_t loop, uint32_t *seen);
