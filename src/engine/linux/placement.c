#include "engine/linux/placement.h"

#include "engine/translate/code_cache.h"
#include "engine/translate/memory/code_map.h"

enum {
    SPREAD = 32 * MIB,
    LARGEST_FIRST = 512 * MIB,
    BREAK_ROOM = 512 * MIB,
    LARGEST_CACHE = 600 * MIB
};

static uint64_t top, lowest; /* the room fills downwards */

void placement_make_way_for_break(uint64_t program_end) {
    if (program_end > ARCH_LOW_ROOM_START - BREAK_ROOM - LARGEST_CACHE || engine.low_room_drop)
        return;
    engine.low_room_drop = BREAK_ROOM;
    lowest = top -= BREAK_ROOM;
}

uint64_t placement_first_break(uint64_t program_end) {
    struct memory_piece cache = code_cache_place();
    uint64_t cache_end = align_up((uint64_t)cache.start + cache.size, page_size);
    return MAX(program_end, MAX(cache_end, low_room_end()));
}

void placement_start(uint64_t random) {
    lowest = top = ARCH_LOW_ROOM_END - align_down(random % SPREAD, page_size);
}

static struct {
    uint64_t start, end;
    int fd;
} loader = {.fd = -1};

void placement_note_loader(uint64_t start, uint64_t end) {
    loader.start = start;
    loader.end = end;
}

static bool is_in_loader(uint64_t pc) {
    return pc >= loader.start && pc < loader.end;
}

void placement_note_opened(uint64_t pc, int fd) {
    if (is_in_loader(pc))
        loader.fd = fd;
}

int placement_file_to_come(uint64_t pc) {
    return is_in_loader(pc) ? MAX(loader.fd, -1) : -1;
}

uint64_t placement_suggest(int fd, uint64_t size, uint64_t alignment) {
    uint64_t expected = objects_expected_bias(fd);
    if (expected)
        return expected;
    /* The kernel takes a large hint only if there is room to align it for huge pages. */
    size = align_up(size, page_size) + (size >= HUGE_PAGE ? HUGE_PAGE : 0);
    uint64_t end = objects_lowest_expected(low_room_end() - LARGEST_FIRST - SPREAD, lowest);
    bool is_first = end == top && size < LARGEST_FIRST; /* the cache will make way */
    /* Aligned, it leaves the same room free above it when it is asked back there. */
    return is_first || (size < end && end - size >= low_room_start())
               ? align_down(end - size, MIN(alignment, LARGEST_PAGE))
               : 0;
}

void placement_note_mapped(uint64_t start, uint64_t size) {
    if (start + size <= low_room_end() && start + size > low_room_start())
        lowest = MIN(lowest, start);
}

void placement_note_unmapped(uint64_t start, uint64_t end) {
    if (start <= lowest && end > lowest)
        lowest = MIN(end, top);
}

bool placement_is_in_the_way(uint64_t start, uint64_t end) {
    return start < lowest && end > lowest && code_map_overlaps(lowest, MIN(end, top));
}
