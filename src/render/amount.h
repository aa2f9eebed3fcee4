/* Costs as text for people. */
#pragma once

#include "base/text.h"
#include "views/source/loops.h"
#include "views/waste.h"

/* "1,234", "12.3 ms" or "4.50 MiB". */
struct number_text amount_text(enum event_unit unit, int64_t value);
/* The same for a mean, which has decimals while it is small. */
struct number_text mean_text(enum event_unit unit, double value);
/* "+3.00%", with more decimals where two would round a change to nothing; "new" from 0. */
struct number_text change_text(double percent);
/* A loop's mean trip count: "2.5", "50" or "~1,024". */
struct number_text trips_text(struct per_call trips);
/* "loop: 2,100 entries, 105,000 iterations, 50 each"; NULL if the mark has no loop. */
const char *loop_mark_text(struct arena *arena, struct loop_mark mark);
/* "wastes 88% of each cache line that it fetches: 3.50 MiB of 4.00 MiB"; NULL if it has none. */
const char *waste_text(struct arena *arena, struct waste waste);
