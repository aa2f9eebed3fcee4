/* Costs as text for people. */
#pragma once

#include "base/text.h"
#include "views/subject.h"

/* "1,234", "12.3 ms" or "4.50 MiB". */
struct number_text amount_text(enum event_unit unit, int64_t value);
/* "+3.00%", with more decimals where two would round a change to nothing; "new" from 0. */
struct number_text change_text(double percent);
