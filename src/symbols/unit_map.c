#include "symbols/digest.h"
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

/* .debug_aranges, sorted by unit. */
static listed_ranges read_listed(Dwarf *dwarf) {
    listed_ranges listed = {0};
    Dwarf_Aranges *all;
    size_t count;
    if (dwarf_getaranges(dwarf, &all, &count) != 0)
        return listed;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr start;
        Dwarf_Word length;
        Dwarf_Off offset;
        if (dwarf_getarangeinfo(dwarf_onearange(all, i), &start, &length, &offset) == 0)
            VEC_PUSH(&listed, (struct listed_range){offset, start, start + length});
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

void unit_map_read(struct unit_map *map, const struct binary *b, Dwarf *dwarf) {
    listed_ranges listed = read_listed(dwarf);
    size_t header_size, next_listed = 0;
    for (Dwarf_Off at = 0, next;
         dwarf_nextcu(dwarf, at, &next, &header_size, NULL, NULL, NULL) == 0 && next > at;
         at = next) {
        uint64_t offset = at + header_size;
        size_t end = VEC_COUNT_UP_TO(&listed, offset);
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
