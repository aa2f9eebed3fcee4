/* The last level with Callgrind's write-backs, its prefetcher, or both.
 *
 * With write-backs the first level writes through: every write makes its line in the last level
 * dirty and the newest of its set. Most writes find it so already, and translated code knows those
 * by `written` in the tables. */
#pragma once

#include "engine/simulate/cache_model.h"

/* In place of cache_model_access(). */
enum outcome last_level_access(struct cache_model *model, enum side side, uint64_t address,
                               uint32_t size, int64_t stamp, bool is_write);
