#include "engine/translate/layout/schedule.h"

#include "engine/runtime/recycle.h"
#include "engine/translate/code_cache.h"
#include "engine/translate/layout/heat.h"

enum {
    /* Running so many instructions takes a few times as long as translating a byte of the cache. */
    INSTRUCTIONS_PER_BYTE = 400,
    SIMULATED_PER_BYTE = 10,
    FIRST_INSTRUCTIONS = 100 * 1000 * 1000,
    FEWEST_BETWEEN_LOOKS = FIRST_INSTRUCTIONS / 4,
    LOOK_GROWTH = 8, /* the time since the last layout grows by one part in so many between looks */
    UNFORESEEN_SHARE = 8, /* of the instructions since the last look */
    /* Once layouts have taken one part in so many of the clock, the next waits until that has grown
       by the second. */
    SPENT_SHARE = 6,
    GROWTH = 4,
    TRIFLING_SHARE = 32,
    THREADS_PER_TRANSLATION = 8, /* harvesting so many takes as long as translating their code */
    /* While the code grows by less than one part in so many between looks, a layout is taken to
       cost one part in the second; once it has been so for that long. */
    SETTLED_GROWTH = 128,
    SETTLED_SHARE = 10,
};

static struct {
    int64_t instructions; /* that the threads which asked for them had run in between */
    int64_t price;        /* of the last one */
    int64_t spent;        /* on translating again, before that */
    int64_t forced_clock; /* of the last one, with ARCPROF_LAYOUT_AFTER */
} layouts;

/* The recorder harvests every thread at a layout, and each thread looks for itself. */
static int64_t factor_for_threads(void) {
    return 1 + engine.threads_alive / THREADS_PER_TRANSLATION;
}

static int64_t price_in_instructions(void) {
    int64_t per_byte = simulates(EVENTS_CACHE) ? SIMULATED_PER_BYTE : INSTRUCTIONS_PER_BYTE;
    return per_byte * (int64_t)code_cache_code_size() * factor_for_threads();
}

/* What a layout has cost shows only later: the code that was there both before it and after it. */
static int64_t spent_on_layouts(void) {
    return layouts.spent + MIN(layouts.price, price_in_instructions());
}

/* A program that has stopped meeting new code has settled down in a small part of it, and only that
 * will be translated again. After the first layout, another is for a new phase; or, if it costs
 * a trifle, for branches that may have changed their ways. */
static bool layout_pays(struct thread *t) {
    struct thread_heat before = t->heat, *now = &t->heat;
    now->clock = t->cpu->clock;
    size_t size = now->code_size = code_cache_code_size();
    if (engine.config.layout_after)
        return true;
    if (size - before.code_size >= size / SETTLED_GROWTH)
        now->growth_clock = now->clock;
    int64_t price = price_in_instructions();
    if (now->clock - now->growth_clock >= price / SETTLED_SHARE)
        price /= SETTLED_SHARE;
    int64_t all = layouts.instructions + heat_instructions_run(t);
    bool has_grown = all >= GROWTH * layouts.instructions;
    if (heat_instructions_run(t) < price || (!has_grown && spent_on_layouts() > all / SPENT_SHARE))
        return false;
    if (!layouts.instructions || (has_grown && heat_instructions_run(t) / TRIFLING_SHARE > price))
        return true;
    now->unforeseen = heat_count_unforeseen(t);
    return now->unforeseen >= MAX(price, FEWEST_BETWEEN_LOOKS) &&
           now->unforeseen - before.unforeseen >= (now->clock - before.clock) / UNFORESEEN_SHARE;
}

static int64_t clock_of_next_look(const struct thread *t) {
    /* Periodic dumps would move, and the last level's lines would lose their owners' counters. */
    if (engine.config.dump_every_blocks || engine.config.events & EVENTS_USE || !thread_is_own(t))
        return INT64_MAX;
    if (engine.config.layout_after)
        return MAX((int64_t)engine.config.layout_after, GROWTH * layouts.forced_clock);
    const struct thread_heat *heat = &t->heat;
    int64_t step = MAX(FEWEST_BETWEEN_LOOKS * factor_for_threads(),
                       (heat->clock - heat->first_clock) / LOOK_GROWTH);
    return MAX(heat->clock + step, layouts.instructions ? 0 : FIRST_INSTRUCTIONS);
}

void schedule_check(struct thread *t) {
    int64_t clock = t->cpu->clock;
    heat_notice_recycling(t);
    if (clock >= clock_of_next_look(t) && !recycle_is_wanted() && layout_pays(t)) {
        layouts.spent = spent_on_layouts();
        layouts.price = price_in_instructions();
        layouts.instructions += heat_instructions_run(t);
        layouts.forced_clock = clock;
        recycle_ask(RECYCLE_HOT_LAYOUT);
    }
    t->cpu->layout_clock = clock_of_next_look(t);
}
