/* How much of each line is used while it stays in a cache. A line is charged when it leaves, to the
 * instruction that loaded it.
 *
 * With EVENTS_USE that is done for every cache, in Callgrind's events. EVENTS_WASTE are the bytes
 * of the first-level data cache alone. Translated code notes the use of lines that hit. */
#pragma once

#include "engine/simulate/cache_model.h"

/* Counters, from that of the first event of use on. */
struct use_owner {
    int64_t *self;  /* of the instruction; NULL once there is nobody to charge */
    int64_t *calls; /* see snapshot.c for how they reach the calls */
};

struct cache_use *cache_use_create(const struct cache_model *model, bool uses_huge_pages);
void cache_use_free(struct cache_use *use);
/* After the model's tables have moved. */
void cache_use_follow_tables(const struct cache_model *model);

/* The parts of a line, of USE_PARTS, that hold these of its bytes. */
uint32_t cache_use_mask(uint32_t line_size, uint32_t offset, uint32_t size);

/* In place of cache_model_access(). The use of code is not noted, since one probe answers for
 * several instructions. */
enum outcome cache_use_access(struct cache_model *model, enum side side, uint64_t address,
                              uint32_t size, int64_t stamp, struct use_owner owner);
/* The same for one line of data that has just been put in `way`. True if the last level misses. */
bool cache_use_fill(struct cache_model *model, uint32_t way, uint64_t address, uint32_t size,
                    struct use_owner owner);
/* Notes further use of the line that an access has just found. */
void cache_use_add(const struct cache_model *model, enum side side, uint64_t line,
                   struct line_use use);

/* Charges the lines as if they left now. They stay, and are not charged again. */
void cache_use_settle(const struct cache_model *model);
/* The same without a charge, for the lines that a forked child has from its parent. */
void cache_use_disown(const struct cache_model *model);
