/* Questions about code that has not been translated yet. */
#pragma once

#include "engine/code_map.h"

/* Which arithmetic flags will be overwritten before anything reads them. */
enum dead_flags { FLAGS_LIVE, FLAGS_DEAD_BUT_CARRY, FLAGS_DEAD };

/* `near` is any located spot; it saves a search when it holds `pc`. */
enum dead_flags lookahead_dead_flags(const struct spot *near, uint64_t pc);
/* Whether the function provably calls nothing, and so cannot recurse. */
bool lookahead_is_leaf(const struct spot *spot);
