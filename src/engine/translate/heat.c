#include "engine/translate/heat.h"

#include "engine/count/contexts.h"
#include "engine/runtime/recycle.h"
#include "engine/translate/code_cache.h"

enum {
    /* Running so many instructions takes a few times as long as translating a byte of the cache. */
    INSTRUCTIONS_PER_BYTE = 400,
    SIMULATED_PER_BYTE = 10,
    FIRST_INSTRUCTIONS = 100 * 1000 * 1000,
    GROWTH = 4,                  /* of the clock, from one time to the next */
    THREADS_PER_TRANSLATION = 8, /* harvesting so many takes as long as translating their code */
    MOST_THREADS_ASKED = 8,
    BUSY_SHARE = 16, /* of the asking thread's instructions */
    /* If the code grows by less than one part in so many between two looks, a layout is taken to
       cost one part in the second. */
    SETTLED_GROWTH = 128,
    SETTLED_SHARE = 8,
    HOT_RUNS = 32,
    HIGH_SHARE = 2000, /* one in so many of all paths' runs */
    NO_VOTES = 1 << 30,
};

enum tag { TAG_VOTES, TAG_TARGET, TAG_TARGET_RUNS };

struct path_end {
    uint32_t fragment;
    counter_id counter;
    uint32_t target; /* its low half */
    uint8_t executed;
    bool has_low_target;
};

static int64_t *context_runs; /* by ordinal: the sums of counters that are kept by context */
static struct map heats;
static int64_t last_clock, all_runs;
static int64_t clock_at_look; /* when a layout was last considered */
static size_t size_at_look;

void heat_add_path(const struct fragment *fragment, uint32_t executed, uint64_t target,
                   counter_id counter) {
    VECTOR_PUSH(&carried.path_ends,
                (struct path_end){code_cache_offset(fragment), counter, (uint32_t)target,
                                  (uint8_t)executed, target <= UINT32_MAX});
}

void heat_add_runs(uint32_t ordinal, int64_t runs) {
    if (!context_runs)
        context_runs = pages_map(engine.room.ordinals * sizeof *context_runs);
    context_runs[ordinal] += runs;
}

struct busy_threads {
    const struct thread *items[MOST_THREADS_ASKED];
    size_t count;
};

static struct busy_threads find_busy_threads(const struct thread *t) {
    struct busy_threads busy = {{t}, 1};
    for (const struct thread *each = engine.threads; each && busy.count < MOST_THREADS_ASKED;
         each = each->next)
        if (each != t && each->cpu->clock > t->cpu->clock / BUSY_SHARE)
            busy.items[busy.count++] = each;
    return busy;
}

static int64_t runs_of(const struct busy_threads *busy, counter_id counter) {
    if (counter_is_by_context(counter))
        return context_runs ? context_runs[counter_ordinal(counter)] : 0;
    int64_t runs = 0;
    for (size_t i = 0; i < busy->count; i++)
        runs += thread_counters(busy->items[i])[counter.bits];
    return runs;
}

/* The recorder harvests every thread at a layout. */
static int64_t price_in_instructions(void) {
    int64_t per_byte = simulates(EVENTS_CACHE) ? SIMULATED_PER_BYTE : INSTRUCTIONS_PER_BYTE;
    return per_byte * (int64_t)code_cache_code_size() *
           (1 + engine.threads_alive / THREADS_PER_TRANSLATION);
}

/* A program that has stopped meeting new code has settled down in a small part of it, and only that
 * will be translated again. */
static bool layout_pays(int64_t clock) {
    size_t size = code_cache_code_size();
    bool has_settled = size >= size_at_look && size - size_at_look < size / SETTLED_GROWTH;
    size_at_look = size;
    return engine.config.layout_after ||
           clock - last_clock >= price_in_instructions() / (has_settled ? SETTLED_SHARE : 1);
}

static int64_t clock_of_next_look(const struct thread *t) {
    /* Periodic dumps would move, and the last level's lines would lose their owners' counters. */
    if (engine.config.dump_every_blocks || engine.config.events & EVENTS_USE || !thread_is_own(t))
        return INT64_MAX;
    int64_t first = engine.config.layout_after ? engine.config.layout_after : FIRST_INSTRUCTIONS;
    return MAX(MAX(first, GROWTH * last_clock), clock_at_look + clock_at_look / 4);
}

void heat_check(struct thread *t) {
    int64_t clock = t->cpu->clock;
    if (clock >= clock_of_next_look(t)) {
        clock_at_look = clock;
        if (layout_pays(clock)) {
            last_clock = clock;
            recycle_ask(RECYCLE_HOT_LAYOUT);
        }
    }
    t->cpu->layout_clock = clock_of_next_look(t);
}

static void vote(uint64_t pc, int64_t for_jumping) {
    uint32_t *votes = map_at(&heats, pc, TAG_VOTES);
    *votes = (uint32_t)MIN(MAX((*votes ? *votes : NO_VOTES) + for_jumping, 1), UINT32_MAX);
}

static void note_target(uint64_t pc, uint64_t target, uint32_t runs) {
    uint32_t *most = map_at(&heats, pc, TAG_TARGET_RUNS);
    if (runs <= *most || target > UINT32_MAX)
        return;
    *most = runs;
    *map_at(&heats, pc, TAG_TARGET) = (uint32_t)target;
}

static void measure_path(const struct path_end *end, uint32_t runs) {
    uint32_t executed = end->executed;
    uint64_t target = end->has_low_target ? end->target : UINT64_MAX;
    for (const struct fragment *f = code_cache_at(end->fragment), *parent; f; f = parent) {
        uint64_t pc = f->pc;
        for (uint32_t i = 0; i < executed; pc += f->lengths[i++]) {
            bool is_last = i + 1 == executed;
            bool jumps = is_last && target && target != pc + f->lengths[i];
            vote(pc, jumps ? runs : -(int64_t)runs);
            if (jumps && f->ends_indirect && executed == f->count)
                note_target(pc, target, runs);
        }
        target = f->pc;
        parent = code_cache_at(f->parent);
        executed = parent ? f->before - parent->before : 0;
    }
}

void heat_measure(const struct thread *t) {
    map_free(&heats);
    all_runs = 0;
    struct busy_threads busy = find_busy_threads(t);
    for (size_t i = 0; i < busy.count; i++)
        contexts_report_heat(busy.items[i]);
    for (const struct path_end *end = carried.path_ends.items;
         end < carried.path_ends.items + carried.path_ends.count; end++) {
        int64_t runs = runs_of(&busy, end->counter) / HOT_RUNS;
        all_runs += runs;
        if (runs > 0)
            measure_path(end, (uint32_t)MIN(runs, NO_VOTES / 4));
    }
    carried.path_ends.count = 0;
    if (context_runs)
        pages_zero(context_runs, (carried.ordinals_taken + 1) * sizeof *context_runs);
}

enum heat heat_at(uint64_t pc) {
    uint32_t votes = map_get(&heats, pc, TAG_VOTES);
    return !votes ? HEAT_UNKNOWN : votes > NO_VOTES ? HEAT_JUMPS : HEAT_GOES_ON;
}

bool heat_is_high(uint64_t pc) {
    int64_t votes = map_get(&heats, pc, TAG_VOTES);
    return votes && MAX(votes - NO_VOTES, NO_VOTES - votes) > all_runs / HIGH_SHARE;
}

uint64_t heat_target_of(uint64_t pc) {
    return map_get(&heats, pc, TAG_TARGET);
}
