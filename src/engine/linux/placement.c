#include "engine/linux/placement.h"

#include "engine/objects.h"
#include "engine/x86/cache.h"

#define ROOM_END 0x7fc00000U /* AddressSanitizer's shadow starts just under 2 GiB */

enum { SPREAD = 32 * MIB };

static uint64_t top, lowest; /* the room fills downwards */

void placement_start(uint64_t random) {
    lowest = top = ROOM_END - align_down(random % SPREAD, PAGE);
}

uint64_t placement_suggest(int fd, uint64_t size) {
    uint64_t expected = objects_expected_bias(fd);
    if (expected)
        return expected;
    uint64_t end = objects_lowest_expected(CACHE_USUAL_END, lowest);
    return size <= end - CACHE_USUAL_END ? align_down(end - size, PAGE) : 0;
}

void placement_note_mapped(uint64_t start, uint64_t size) {
    if (start >= CACHE_USUAL_END && start + size <= ROOM_END)
        lowest = MIN(lowest, start);
}

void placement_note_unmapped(uint64_t start, uint64_t end) {
    if (start <= lowest && end > lowest)
        lowest = MIN(end, top);
}
