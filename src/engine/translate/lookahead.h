/* Questions about code that has not been translated yet. */
#pragma once

#include "engine/translate/functions.h"

/* Whether the code at `pc` returns within a few instructions, with no branch. */
bool lookahead_returns_soon(const struct located_span *span, uint64_t pc);
enum symbol_shape lookahead_shape(const struct located_span *span);
