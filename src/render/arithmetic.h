/* A loop's arithmetic in words. */
#pragma once

#include "views/mix.h"

/* Its widths and then its precisions, each by falling use: "256+scalar double". */
const char *loop_arithmetic_text(struct arena *arena, const struct loop_arithmetic *work);
