#include "engine/simulate/simulation.h"

#include "engine/runtime/channel.h"
#include "engine/runtime/thread.h"
#include "engine/simulate/cache_use.h"

#include <sys/mman.h>

static bool has_tables(void) {
    return engine.config.events & (EVENTS_CACHE | EVENTS_BRANCHES);
}

void simulation_map_view(struct thread *t) {
    if (has_tables())
        channel_map(simulation_tables(thread_view_block(t)), t->block, THREAD_SIMULATION,
                    SIMULATION_SIZE);
}

static struct cache_tables *cache_tables_of(const struct thread *t) {
    return &simulation_tables(t->shared)->caches;
}

static struct cache_model *create_caches(const struct thread *t) {
    struct cache_model *model = cache_model_create(cache_tables_of(t), t->number == 1);
    model->further = has_further_models() ? &simulation_tables(t->shared)->further : NULL;
    model->use =
        engine.config.events & EVENTS_OF_LINES ? cache_use_create(model, t->number == 1) : NULL;
    cache_use_follow_tables(model);
    return model;
}

static void adopt_caches(const struct thread *t) {
    cache_model_move_tables(t->caches, cache_tables_of(t));
    t->caches->further = has_further_models() ? &simulation_tables(t->shared)->further : NULL;
    cache_use_follow_tables(t->caches);
    cache_use_disown(t->caches);
}

static void empty(struct thread *t) {
    if (has_tables())
        pages_zero_shared(simulation_tables(t->shared), SIMULATION_SIZE);
    cache_model_release(t->caches);
    t->caches = engine.config.events & EVENTS_CACHE ? create_caches(t) : NULL;
}

void simulation_begin(struct thread *t) {
    if (t->lifetimes > 1)
        empty(t);
    else if (t->caches)
        adopt_caches(t);
    else if (engine.config.events & EVENTS_CACHE)
        t->caches = create_caches(t);
    t->cpu->simulation.blocks_left = (int64_t)MIN(engine.config.dump_every_blocks, INT64_MAX);
}

void simulation_inherit(struct thread *child, const struct thread *parent) {
    if (has_tables())
        memcpy(simulation_tables(child->shared), simulation_tables(parent->shared),
               has_further_models() ? sizeof(struct simulation_tables)
                                    : offsetof(struct simulation_tables, further));
    if (parent->caches)
        child->caches = cache_model_share(parent->caches);
}

void simulation_follow_instrumentation(void) {
    static bool was_off;
    if (was_off != engine.is_instrumenting)
        return;
    was_off = !was_off;
    for (struct thread *t = engine.threads; t && was_off; t = t->next)
        empty(t);
}

void simulation_settle(struct thread *t, bool is_early) {
    static bool has_warned;
    cache_use_settle(t->caches);
    /* For EVENTS_WASTE this touches no more lines than the first level has. */
    if (!is_early || has_warned || !simulates(EVENTS_USE))
        return;
    has_warned = true;
    channel_warn("The profiler had to renew its counters, and charged the lines in the caches for "
                 "their use until then. AcCost2 and SpLoss2 are too high by what came later.");
}

void simulation_set_clock_back(struct thread *t, int64_t instructions) {
    if (t->caches)
        cache_model_age(t->caches, instructions);
}

bool simulation_branch(struct thread *t, uint64_t pc, bool is_taken) {
    struct simulation_tables *tables = simulation_tables(t->shared);
    uint8_t *counter = &tables->counters[pc % BRANCH_ADDRESSES][tables->history];
    unsigned step = counter_step(*counter, is_taken);
    *counter = (uint8_t)step;
    tables->history = (uint8_t)(2 * (tables->history + is_taken));
    return step & MISPREDICTED;
}
