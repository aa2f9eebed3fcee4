#include "symbols/dwarf/digest.h"
#include "symbols/sort.h"

static void add_range(struct unit_map *map, const struct binary *b, uint64_t start, uint64_t end,
                      uint64_t offset) {
    if (start >= end || !binary_holds_code(b, start))
        return;
    if (!map->offsets.count || map->offsets.items[map->offsets.count - 1] != offset)
        VEC_PUSH(&map->offsets, offset);
    VEC_PUSH(&map->ranges, (struct unit_range){start, end, map->offsets.count - 1});
}

struct listed_range {
    uint64_t offset, start, end;
};

typedef VEC(struct listed_range) listed_ranges;

/* One unit's part of .debug_aranges. */
static void read_listed_set(struct cursor set, size_t offset_size, listed_ranges *listed) {
    cursor_take(&set, 2); /* version */
    uint64_t offset = cursor_uint(&set, offset_size);
    size_t width = cursor_uint(&set, 1);
    if ((width != 4 && width != 8) || cursor_uint(&set, 1) != 0 /* no segments */)
        return;
    cursor_take(&set, -set.pos % (2 * width));
    while (!set.failed) {
        uint64_t start = cursor_uint(&set, width), length = cursor_uint(&set, width);
        if (length)
            VEC_PUSH(listed, (struct listed_range){offset, start, start + length});
    }
}

/* Sorted by unit. dwarf_getaranges() would open every unit on the way. */
static listed_ranges read_listed(struct cursor all) {
    listed_ranges listed = {0};
    while (cursor_left(&all)) {
        size_t start = all.pos, offset_size;
        uint64_t length = cursor_initial_length(&all, &offset_size);
        size_t body = all.pos - start;
        if (!cursor_take(&all, length))
            break;
        read_listed_set(
            (struct cursor){all.data + start, all.pos - start, body, all.big_endian, false},
            offset_size, &listed);
    }
    VEC_SORT_BY_ADDRESS(&listed);
    return listed;
}

static void add_own_ranges(struct unit_map *map, const struct binary *b, Dwarf *dwarf,
                           uint64_t offset) {
    Dwarf_Die unit;
    Dwarf_Addr base, start, end;
    if (!dwarf_offdie(dwarf, offset, &unit))
        return;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(&unit, at, &base, &start, &end)) > 0;)
        add_range(map, b, start, end, offset);
}

/* Every unit that had a copy of an inline function may claim the one that the linker kept. That is
 * the first unit's, and the sort is stable. */
static void drop_overlaps(struct unit_map *map) {
    size_t kept = 0;
    uint64_t covered = 0;
    for (size_t i = 0; i < map->ranges.count; i++) {
        struct unit_range range = map->ranges.items[i];
        if (range.end <= covered)
            continue;
        range.start = MAX(range.start, covered);
        covered = range.end;
        map->ranges.items[kept++] = range;
    }
    map->ranges.count = kept;
}

void unit_map_read(struct unit_map *map, const struct binary *b, const struct debug_sections *d) {
    Dwarf *dwarf = d->dwarf;
    listed_ranges listed = read_listed(d->aranges);
    size_t header_size, next_listed = 0;
    for (Dwarf_Off at = 0, next;
         dwarf_nextcu(dwarf, at, &next, &header_size, NULL, NULL, NULL) == 0 && next > at;
         at = next) {
        uint64_t offset = at + header_size;
        size_t end = VEC_COUNT_UP_TO(&listed, at);
        if (next_listed == end) /* clang lists nothing, and a link may mix compilers */
            add_own_ranges(map, b, dwarf, offset);
        for (; next_listed < end; next_listed++)
            add_range(map, b, listed.items[next_listed].start, listed.items[next_listed].end,
                      offset);
    }
    VEC_FREE(&listed);
    VEC_SORT_BY_ADDRESS(&map->ranges);
    drop_overlaps(map);
}
