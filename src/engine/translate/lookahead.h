/* Questions about code that has not been translated yet. */
#pragma once

#include "engine/translate/functions.h"

/* Which arithmetic flags will be overwritten before anything reads them. */
enum dead_flags { FLAGS_LIVE, FLAGS_DEAD_BUT_CARRY, FLAGS_DEAD };

/* `near` is any located span; it saves a search when it holds `pc`. */
enum dead_flags lookahead_dead_flags(const struct code_span *near, uint64_t pc);
/* The same at `pc` in a function, whose answer for its start is kept. */
enum dead_flags lookahead_dead_flags_in(struct code_symbol *symbol, uint64_t pc);
/* Whether the code at `pc` returns within a few instructions, with no branch. */
bool lookahead_returns_soon(const struct code_span *span, uint64_t pc);
enum symbol_shape lookahead_shape(const struct code_span *span);
