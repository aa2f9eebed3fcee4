#include "engine/cache_model.h"

#include "engine/engine.h"

#include <sys/mman.h>

#define NEVER_USED (INT64_MIN / 16) /* leaves room for ageing, and for oldest_of() */
#define INLINED static inline __attribute__((always_inline))

enum { USUAL_WAYS = 8, NEWEST_WAYS = 2, HOST_LINE = 64 };

struct shape {
    uint32_t line_size, line_bits, set_mask, ways;
};

struct first_level {
    struct shape shape;
    uint32_t multiplier;
    uint32_t hint_mask; /* 0 if translated code cannot see the ways */
    int64_t latest;     /* the stamp of the last access that came here */
    uint16_t *hints;
    uint64_t *lines;
    int64_t *stamps;
};

/* A set has its lines in order of use. Most searches end among the newest few, so those of all sets
 * lie together, where they take less of the host's cache. */
struct last_level {
    struct shape shape;
    uint64_t (*newest)[NEWEST_WAYS], *older;
};

struct cache_model {
    struct first_level first[SIDES];
    struct last_level last;
    size_t size;
    uint32_t users;
};

static struct shape shape_of(struct cache_geometry geometry) {
    return (struct shape){geometry.line, (uint32_t)__builtin_ctz(geometry.line),
                          geometry.size / geometry.line / geometry.ways - 1, geometry.ways};
}

static size_t set_of(struct shape shape, uint64_t line) {
    return line >> shape.line_bits & shape.set_mask;
}

/* With the spare set. */
static size_t ways_in(struct shape shape) {
    return (shape.set_mask + 2UL) * shape.ways;
}

static size_t array_size(size_t count) {
    return align_up(count * sizeof(uint64_t), HOST_LINE);
}

static size_t own_array_size(struct shape shape) {
    return ways_in(shape) > MAX_HINTED_WAYS ? array_size(ways_in(shape)) : 0;
}

static void move_ways(struct first_level *level, struct hinted_ways *ways) {
    level->hints = ways->hints;
    if (level->hint_mask) {
        level->lines = ways->lines;
        level->stamps = ways->stamps;
    }
}

static struct first_level start_level(struct shape shape, struct hinted_ways *ways, char *memory) {
    struct first_level level = {.shape = shape,
                                .multiplier = hint_multiplier(shape.line_size),
                                .hint_mask = own_array_size(shape) ? 0 : UINT16_MAX,
                                .latest = NEVER_USED,
                                .lines = (uint64_t *)memory,
                                .stamps = (int64_t *)(memory + own_array_size(shape))};
    move_ways(&level, ways);
    for (size_t way = 0; way < ways_in(shape); way++)
        level.stamps[way] = NEVER_USED;
    return level;
}

struct cache_model *cache_model_create(struct hinted_ways ways[SIDES], bool uses_huge_pages) {
    struct shape code = shape_of(engine.config.i1), data = shape_of(engine.config.d1),
                 last = shape_of(engine.config.ll);
    size_t sets = last.set_mask + 1UL, code_at = align_up(sizeof(struct cache_model), HOST_LINE);
    size_t data_at = code_at + 2 * own_array_size(code);
    size_t newest_at = data_at + 2 * own_array_size(data);
    size_t older_at = newest_at + array_size(sets * NEWEST_WAYS);
    size_t size = older_at + array_size(sets * (MAX(last.ways, NEWEST_WAYS) - NEWEST_WAYS));
    size = uses_huge_pages ? align_up(size, HUGE_PAGE) : size;
    char *memory = pages_map(size);
    SYS(madvise, memory, size, uses_huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    struct cache_model *model = (struct cache_model *)memory;
    *model = (struct cache_model){
        .first = {start_level(code, &ways[SIDE_CODE], memory + code_at),
                  start_level(data, &ways[SIDE_DATA], memory + data_at)},
        .last = {last, (void *)(memory + newest_at), (uint64_t *)(memory + older_at)},
        .size = size,
        .users = 1};
    return model;
}

struct cache_model *cache_model_share(struct cache_model *model) {
    model->users++;
    return model;
}

void cache_model_move_ways(struct cache_model *model, struct hinted_ways ways[SIDES]) {
    for (int side = 0; side < SIDES; side++)
        move_ways(&model->first[side], &ways[side]);
}

void cache_model_release(struct cache_model *model) {
    if (model && --model->users == 0)
        pages_unmap(model, model->size);
}

static __attribute__((noinline)) void age(int64_t *stamps, size_t count, int64_t amount) {
    for (size_t way = 0; way < count; way++)
        stamps[way] -= amount;
}

INLINED size_t find_way(const uint64_t *lines, size_t ways, uint64_t line) {
#pragma GCC unroll 8
    for (size_t way = 0; way < ways; way++)
        if (__builtin_expect(lines[way] == line, 0))
            return way;
    return ways;
}

INLINED size_t oldest_of(const int64_t *stamps, size_t ways) {
    if (ways == USUAL_WAYS) { /* a way's number rides in its stamp's lowest bits */
        int64_t oldest[2] = {stamps[0] * 8, stamps[1] * 8 + 1};
#pragma GCC unroll 6
        for (int way = 2; way < USUAL_WAYS; way++)
            oldest[way % 2] = MIN(oldest[way % 2], stamps[way] * 8 + way);
        return (size_t)MIN(oldest[0], oldest[1]) % 8;
    }
    size_t chosen = 0;
    int64_t oldest = stamps[0];
    for (size_t way = 1; way < ways; way++) {
        chosen = stamps[way] < oldest ? way : chosen;
        oldest = MIN(oldest, stamps[way]);
    }
    return chosen;
}

INLINED bool misses_set(struct first_level *level, size_t ways, uint64_t line, int64_t now) {
    size_t first = (set_of(level->shape, line) + 1) * ways;
    uint64_t *lines = level->lines + first;
    int64_t *stamps = level->stamps + first;
    if (__builtin_expect(now <= level->latest, 0))
        age(stamps, ways, level->latest - now + 1);
    size_t way = find_way(lines, ways, line);
    bool misses = way == ways;
    if (misses) {
        way = oldest_of(stamps, ways);
        level->hints[hint_of(lines[way], level->multiplier)] = 0;
        lines[way] = line;
    }
    level->hints[hint_of(line, level->multiplier)] = (uint16_t)((first + way) & level->hint_mask);
    stamps[way] = level->latest = now;
    return misses;
}

INLINED bool misses_first(struct first_level *level, uint64_t line, int64_t now) {
    if (!line) /* it can only fault, and would pass for an empty way */
        return false;
    return level->shape.ways == USUAL_WAYS ? misses_set(level, USUAL_WAYS, line, now)
                                           : misses_set(level, level->shape.ways, line, now);
}

/* Moves the lines down a way, `moved` first, until `line` or an empty way is pushed out. */
INLINED uint64_t push_down(uint64_t *ways, size_t count, uint64_t moved, uint64_t line) {
    for (size_t way = 0; way < count; way++) {
        uint64_t next = ways[way];
        ways[way] = moved;
        moved = next;
        if (moved == line || !moved)
            break;
    }
    return moved;
}

INLINED bool misses_last(const struct last_level *level, uint64_t line) {
    size_t set = set_of(level->shape, line), ways = level->shape.ways;
    uint64_t moved = push_down(level->newest[set], MIN(ways, NEWEST_WAYS), line, line);
    if (moved != line && moved && ways > NEWEST_WAYS)
        moved =
            push_down(level->older + set * (ways - NEWEST_WAYS), ways - NEWEST_WAYS, moved, line);
    return moved != line;
}

/* Counts lengths, not ends: a wild address is simulated before it faults, and may wrap. */
static __attribute__((noinline)) enum outcome access_lines(struct cache_model *model,
                                                           struct first_level *level,
                                                           uint64_t address, uint32_t size,
                                                           int64_t stamp) {
    bool misses = false;
    uint64_t first = align_down(address, level->shape.line_size);
    for (uint64_t at = 0; at < address - first + size; at += level->shape.line_size)
        misses |= misses_first(level, first + at, stamp);
    if (!misses)
        return OUTCOME_HIT;
    misses = false;
    first = align_down(address, model->last.shape.line_size);
    for (uint64_t at = 0; at < address - first + size; at += model->last.shape.line_size)
        misses |= misses_last(&model->last, first + at);
    return misses ? OUTCOME_LAST_MISS : OUTCOME_FIRST_MISS;
}

inline __attribute__((always_inline)) enum outcome
cache_model_access(struct cache_model *model, enum side side, uint64_t address, uint32_t size,
                   int64_t stamp) {
    struct first_level *level = &model->first[side];
    const struct last_level *last = &model->last;
    __builtin_prefetch(last->newest[set_of(last->shape, address)]);
    if ((address ^ (address + size - 1)) >= MIN(level->shape.line_size, last->shape.line_size))
        return access_lines(model, level, address, size, stamp);
    if (!misses_first(level, align_down(address, level->shape.line_size), stamp))
        return OUTCOME_HIT;
    return OUTCOME_FIRST_MISS + misses_last(last, align_down(address, last->shape.line_size));
}

void cache_model_age(struct cache_model *model, int64_t instructions) {
    for (int side = 0; side < SIDES; side++) {
        struct first_level *level = &model->first[side];
        int64_t amount = stamp_at(side, instructions);
        age(level->stamps, ways_in(level->shape), amount);
        level->latest -= amount;
    }
}
