/* A check of the counters against one another. */
#pragma once

#include "record/costs/costs.h"

/* For each func, the calls to it cost as much as its own instructions and the calls that it makes;
 * unless the counts were taken while a thread ran, or its block says `is_unbalanced`. Returns a bit
 * for each column in which that fails. */
uint32_t costs_find_imbalance(const struct cost_tables *tables, const struct code_index *index);
