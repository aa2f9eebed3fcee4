#include "engine/cache_model.h"

#include "engine/engine.h"

#define NEVER_USED (INT64_MIN / 2) /* leaves room for ageing */

struct way {
    uint64_t line; /* its address, or 0 */
    int64_t stamp;
};

struct level {
    uint32_t line_size, line_bits, set_mask, ways, multiplier;
};

struct cache_model {
    struct level first[SIDES], last;
    struct way *ways[SIDES];
    uint64_t *last_lines; /* each set has its newest first */
    size_t size;
    uint32_t users;
};

static size_t lines_in(struct cache_geometry geometry) {
    return geometry.size / geometry.line;
}

static struct level level_of(struct cache_geometry geometry) {
    return (struct level){geometry.line, (uint32_t)__builtin_ctz(geometry.line),
                          (uint32_t)lines_in(geometry) / geometry.ways - 1, geometry.ways,
                          hint_multiplier(geometry.line)};
}

struct cache_model *cache_model_create(void) {
    enum { HEADER = 128 };
    _Static_assert(sizeof(struct cache_model) <= HEADER, "the ways follow it");
    const struct engine_config *config = &engine.config;
    size_t code = lines_in(config->i1), both = code + lines_in(config->d1);
    size_t size = HEADER + both * sizeof(struct way) + lines_in(config->ll) * sizeof(uint64_t);
    struct cache_model *model = pages_map(size);
    struct way *ways = (struct way *)((char *)model + HEADER);
    *model = (struct cache_model){.first = {level_of(config->i1), level_of(config->d1)},
                                  .last = level_of(config->ll),
                                  .ways = {ways, ways + code},
                                  .last_lines = (uint64_t *)(ways + both),
                                  .size = size,
                                  .users = 1};
    for (size_t i = 0; i < both; i++)
        ways[i].stamp = NEVER_USED;
    return model;
}

struct cache_model *cache_model_share(struct cache_model *model) {
    model->users++;
    return model;
}

void cache_model_release(struct cache_model *model) {
    if (model && --model->users == 0)
        pages_unmap(model, model->size);
}

static size_t first_way(const struct level *level, uint64_t line) {
    return (line >> level->line_bits & level->set_mask) * level->ways;
}

static uint32_t hint_in(const struct level *level, uint64_t line) {
    return (uint32_t)line * level->multiplier >> (32 - HINT_BITS);
}

static int64_t stamp_of(const struct level *level, const struct hints *hints,
                        const struct way *way) {
    uint32_t hint = hint_in(level, way->line);
    int64_t hinted = hints->stamps[hint], own = way->stamp;
    return ((way->line != 0) & (hints->lines[hint] == way->line)) ? hinted : own;
}

static void age_ways(const struct level *level, struct hints *hints, struct way *ways, size_t count,
                     int64_t amount) {
    for (struct way *way = ways; way < ways + count; way++) {
        uint32_t hint = hint_in(level, way->line);
        way->stamp -= amount;
        if (way->line && hints->lines[hint] == way->line)
            hints->stamps[hint] -= amount;
    }
}

/* The line stays resident, so its way takes the stamp back. */
static void displace_hint(const struct level *level, const struct hints *hints, struct way *ways,
                          uint32_t hint) {
    struct way *set = ways + first_way(level, hints->lines[hint]);
    for (struct way *way = set; way < set + level->ways; way++)
        way->stamp = way->line == hints->lines[hint] ? hints->stamps[hint] : way->stamp;
}

static bool misses_first(const struct level *level, struct hints *hints, struct way *ways,
                         uint64_t line, int64_t now) {
    struct way *set = ways + first_way(level, line), *chosen = set;
    int64_t oldest = INT64_MAX, newest = INT64_MIN;
    for (struct way *way = set; way < set + level->ways; way++) {
        int64_t stamp = stamp_of(level, hints, way);
        newest = MAX(newest, stamp);
        stamp = way->line == line ? INT64_MIN : stamp;
        chosen = stamp < oldest ? way : chosen;
        oldest = MIN(oldest, stamp);
    }
    if (newest >= now)
        age_ways(level, hints, set, level->ways, newest - now + 1);

    bool misses = chosen->line != line;
    uint64_t *hinted = &hints->lines[hint_in(level, chosen->line)];
    *hinted = *hinted == chosen->line ? 0 : *hinted;
    chosen->line = line;
    uint32_t hint = hint_in(level, line);
    if (hints->lines[hint])
        displace_hint(level, hints, ways, hint);
    hints->lines[hint] = line;
    hints->stamps[hint] = now;
    return misses;
}

static bool misses_last(const struct cache_model *model, uint64_t line) {
    uint64_t *set = model->last_lines + first_way(&model->last, line), moved = line;
    for (uint64_t *way = set; way < set + model->last.ways; way++) {
        uint64_t next = *way;
        *way = moved;
        if (next == line || next == 0)
            return next == 0;
        moved = next;
    }
    return true;
}

enum outcome cache_model_access(struct cache_model *model, struct hints *hints, enum side side,
                                uint64_t address, uint32_t size, int64_t stamp) {
    const struct level level = model->first[side];
    bool misses = false;
    /* Lengths, not ends: a wild address is simulated before it faults, and may wrap. */
    uint64_t first = align_down(address, level.line_size);
    for (uint64_t at = 0; at < address - first + size; at += level.line_size)
        misses |= misses_first(&level, &hints[side], model->ways[side], first + at, stamp);
    if (!misses)
        return OUTCOME_HIT;
    misses = false;
    first = align_down(address, model->last.line_size);
    for (uint64_t at = 0; at < address - first + size; at += model->last.line_size)
        misses |= misses_last(model, first + at);
    return misses ? OUTCOME_LAST_MISS : OUTCOME_FIRST_MISS;
}

void cache_model_age(struct cache_model *model, struct hints *hints, int64_t amount) {
    for (int side = 0; side < SIDES; side++) {
        const struct level *level = &model->first[side];
        age_ways(level, &hints[side], model->ways[side], (level->set_mask + 1UL) * level->ways,
                 amount);
    }
}
