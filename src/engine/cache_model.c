#include "engine/cache_model.h"

#include "engine/engine.h"

#include <sys/mman.h>

#define NEVER_USED (INT64_MIN / 16) /* leaves room for ageing, and for oldest_of_8() */

struct shape {
    uint32_t line_size, line_bits, set_mask, ways;
};

/* The arrays are by way, set after set. */
struct first_level {
    struct shape shape;
    uint32_t multiplier;
    struct hints *hints;
    int64_t latest;   /* the stamp of the last access that came here */
    uint64_t *lines;  /* addresses, or 0 */
    int64_t **stamps; /* each leads to its line's hint, or else to its own stamp */
    int64_t *own_stamps;
    uint32_t *unhinted; /* by set: how many of its lines have no hint */
};

struct cache_model {
    struct first_level first[SIDES];
    struct shape last;
    uint64_t *last_lines; /* each set has its newest first */
    size_t size;
    uint32_t users;
};

static struct shape shape_of(struct cache_geometry geometry) {
    return (struct shape){geometry.line, (uint32_t)__builtin_ctz(geometry.line),
                          geometry.size / geometry.line / geometry.ways - 1, geometry.ways};
}

static size_t lines_in(struct shape shape) {
    return (shape.set_mask + 1UL) * shape.ways;
}

static size_t set_of(struct shape shape, uint64_t line) {
    return line >> shape.line_bits & shape.set_mask;
}

enum { HOST_LINE = 64, FIRST_LEVEL_ARRAYS = 4 };

static size_t array_size(struct shape shape) {
    return align_up(lines_in(shape) * sizeof(uint64_t), HOST_LINE);
}

static struct first_level start_level(struct shape shape, struct hints *hints, char *memory) {
    size_t size = array_size(shape);
    struct first_level level = {.shape = shape,
                                .multiplier = hint_multiplier(shape.line_size),
                                .hints = hints,
                                .latest = NEVER_USED,
                                .lines = (uint64_t *)memory,
                                .stamps = (int64_t **)(memory + size),
                                .own_stamps = (int64_t *)(memory + 2 * size),
                                .unhinted = (uint32_t *)(memory + 3 * size)};
    for (size_t way = 0; way < lines_in(shape); way++)
        *(level.stamps[way] = &level.own_stamps[way]) = NEVER_USED;
    return level;
}

struct cache_model *cache_model_create(struct hints hints[SIDES], bool uses_huge_pages) {
    struct shape code = shape_of(engine.config.i1), data = shape_of(engine.config.d1),
                 last = shape_of(engine.config.ll);
    size_t code_at = align_up(sizeof(struct cache_model), HOST_LINE);
    size_t data_at = code_at + FIRST_LEVEL_ARRAYS * array_size(code);
    size_t last_at = data_at + FIRST_LEVEL_ARRAYS * array_size(data);
    size_t size = last_at + array_size(last);
    size = uses_huge_pages ? align_up(size, HUGE_PAGE) : size;
    char *memory = pages_map(size);
    SYS(madvise, memory, size, uses_huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    struct cache_model *model = (struct cache_model *)memory;
    *model = (struct cache_model){.first = {start_level(code, &hints[SIDE_CODE], memory + code_at),
                                            start_level(data, &hints[SIDE_DATA], memory + data_at)},
                                  .last = last,
                                  .last_lines = (uint64_t *)(memory + last_at),
                                  .size = size,
                                  .users = 1};
    return model;
}

struct cache_model *cache_model_share(struct cache_model *model) {
    model->users++;
    return model;
}

static bool has_hint(const struct first_level *level, size_t way) {
    return level->stamps[way] != &level->own_stamps[way];
}

void cache_model_move_hints(struct cache_model *model, struct hints hints[SIDES]) {
    for (int side = 0; side < SIDES; side++) {
        struct first_level *level = &model->first[side];
        for (size_t way = 0; way < lines_in(level->shape); way++)
            if (has_hint(level, way))
                level->stamps[way] = &hints[side].stamps[level->stamps[way] - level->hints->stamps];
        level->hints = &hints[side];
    }
}

void cache_model_release(struct cache_model *model) {
    if (model && --model->users == 0)
        pages_unmap(model, model->size);
}

static void age_ways(const struct first_level *level, size_t first, size_t count, int64_t amount) {
    for (size_t way = first; way < first + count; way++)
        *level->stamps[way] -= amount;
}

/* The line's way; or, if it is not resident, the one after its set. */
static size_t find_way(const struct first_level *level, uint64_t line) {
    size_t way = set_of(level->shape, line) * level->shape.ways, end = way + level->shape.ways;
    while (way < end && level->lines[way] != line)
        way++;
    return way;
}

static size_t oldest_of(int64_t *const *stamps, size_t count) {
    int64_t oldest = *stamps[0];
    size_t chosen = 0;
    for (size_t way = 1; way < count; way++) {
        int64_t stamp = *stamps[way];
        chosen = stamp < oldest ? way : chosen;
        oldest = MIN(oldest, stamp);
    }
    return chosen;
}

/* The usual case. A way's number rides in its stamp's lowest bits, so nothing needs predicting. */
static inline size_t oldest_of_8(int64_t *const *stamps) {
    int64_t oldest[2] = {*stamps[0] * 8, *stamps[1] * 8 + 1};
#pragma GCC unroll 6
    for (int way = 2; way < 8; way++)
        oldest[way % 2] = MIN(oldest[way % 2], *stamps[way] * 8 + way);
    return (size_t)MIN(oldest[0], oldest[1]) % 8;
}

static __attribute__((noinline)) void take_hint_away(const struct first_level *level,
                                                     uint32_t hint) {
    uint64_t line = level->hints->lines[hint];
    size_t way = find_way(level, line);
    *(level->stamps[way] = &level->own_stamps[way]) = level->hints->stamps[hint];
    level->unhinted[set_of(level->shape, line)]++;
}

static void give_hint(const struct first_level *level, size_t way, uint32_t hint, uint64_t line) {
    if (level->hints->lines[hint])
        take_hint_away(level, hint);
    level->hints->lines[hint] = level->lines[way] = line;
    level->stamps[way] = &level->hints->stamps[hint];
}

static inline __attribute__((always_inline)) bool misses_first(struct first_level *level,
                                                               uint64_t line, int64_t now) {
    struct hints *hints = level->hints;
    size_t set = set_of(level->shape, line), ways = level->shape.ways, first = set * ways;
    uint32_t hint = (uint32_t)line * level->multiplier >> (32 - HINT_BITS);
    if (now <= level->latest)
        age_ways(level, first, ways, level->latest - now + 1);
    bool misses = false;
    if (hints->lines[hint] != line) { /* so the line at 0, which can only fault, always hits */
        size_t way = level->unhinted[set] ? find_way(level, line) : first + ways;
        misses = way == first + ways;
        if (misses)
            way = first + (ways == 8 ? oldest_of_8(level->stamps + first)
                                     : oldest_of(level->stamps + first, ways));
        if (has_hint(level, way))
            hints->lines[level->stamps[way] - hints->stamps] = 0;
        else if (level->lines[way])
            level->unhinted[set]--;
        give_hint(level, way, hint, line);
    }
    hints->stamps[hint] = level->latest = now;
    return misses;
}

static inline bool misses_last(const struct cache_model *model, uint64_t line) {
    size_t ways = model->last.ways;
    uint64_t *set = model->last_lines + set_of(model->last, line) * ways, moved = line;
    __builtin_prefetch(set + 2 * ways); /* a walk through memory will want it soon */
    for (uint64_t *way = set; way < set + ways; way++) {
        uint64_t next = *way;
        *way = moved;
        if (next == line || next == 0)
            return next == 0;
        moved = next;
    }
    return true;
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
    first = align_down(address, model->last.line_size);
    for (uint64_t at = 0; at < address - first + size; at += model->last.line_size)
        misses |= misses_last(model, first + at);
    return misses ? OUTCOME_LAST_MISS : OUTCOME_FIRST_MISS;
}

enum outcome cache_model_access(struct cache_model *model, enum side side, uint64_t address,
                                uint32_t size, int64_t stamp) {
    struct first_level *level = &model->first[side];
    __builtin_prefetch(model->last_lines + set_of(model->last, address) * model->last.ways);
    if ((address ^ (address + size - 1)) >= MIN(level->shape.line_size, model->last.line_size))
        return access_lines(model, level, address, size, stamp);
    if (!misses_first(level, align_down(address, level->shape.line_size), stamp))
        return OUTCOME_HIT;
    return OUTCOME_FIRST_MISS + misses_last(model, align_down(address, model->last.line_size));
}

void cache_model_age(struct cache_model *model, int64_t instructions) {
    for (int side = 0; side < SIDES; side++) {
        struct first_level *level = &model->first[side];
        int64_t amount = stamp_at(side, instructions);
        age_ways(level, 0, lines_in(level->shape), amount);
        level->latest -= amount;
    }
}
