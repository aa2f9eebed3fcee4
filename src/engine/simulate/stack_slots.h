/* A quicker way to hit, for accesses at fixed offsets from a stack or frame pointer.
 *
 * The low SLOT_BLOCK_BITS of such a base, plus the offset, lead straight to a slot, which stands
 * for one aligned word. Its `blocks` entry holds the rest of the base for as long as the word's
 * line is in the data cache, and a hit leaves its stamp in the slot. So there is nothing to hash,
 * and a run of accesses to a frame shares most of one probe.
 *
 * A way with slots may therefore be newer than its own stamp says. That matters only when it seems
 * to be the oldest of its set, and emitted code leaves such a miss to cache_model_touch(). */
#pragma once

#include "engine/simulate/cache_model.h"

struct thread;

/* A probe has not found its slots, at the time of this stamp. Slots are dear to set up, so where
 * that is common, as in a very deep recursion, the process is translated again without them. */
void stack_slots_note_failure(struct thread *t, int64_t stamp);
bool stack_slots_pay(void);

/* Gives slots to the lines of an access that has just been simulated. They must be in different
 * sets, and the access within SLOT_REACH of its base. */
void stack_slots_add(const struct cache_model *model, uint64_t base, int64_t offset, uint32_t size);
/* These are for a way with slots. The first brings its stamp up to date; true if that changes it.
 */
bool stack_slots_collect(const struct cache_model *model, size_t way);
void stack_slots_drop(const struct cache_model *model, size_t way);
