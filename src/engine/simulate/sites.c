#include "engine/simulate/sites.h"

#include "engine/count/calls.h"
#include "engine/data/address_map.h"
#include "engine/data/sharing.h"
#include "engine/simulate/cache_use.h"
#include "engine/simulate/last_level.h"
#include "engine/simulate/stack_slots.h"
#include "engine/translate/code_cache.h"

enum {
    LAST_LEVEL = EVENT_ILMR - EVENT_I1MR, /* from a first-level miss's event */
    MISS_COUNTERS = 2,
    BRANCH_EVENTS = EVENT_ACCOST1 - EVENT_BC,
    CODE_MISSES = 1 << EVENT_I1MR | 1 << EVENT_ILMR | 1 << EVENT_ILDMR,
    DATA_EVENTS = ((EVENTS_CACHE | EVENTS_WRITE_BACKS) & ~CODE_MISSES) | EVENTS_OF_LINES,
};

void site_describe(struct probe_site *site, const struct fragment *fragment, uint32_t index,
                   enum site_kind kind, enum engine_event miss, uint32_t order) {
    site->fragment = code_cache_offset(fragment);
    site->kind = kind;
    site->index = (uint8_t)index;
    site->miss = (uint8_t)miss;
    site->stamp = (uint16_t)(stamp_at(side_of(site), fragment->before + index) + order);
}

void site_describe_fetches(struct fetches_site *site, const struct instruction *in, uint32_t count,
                           uint64_t line) {
    uint64_t start = MAX(in->pc, line), end = instruction_end(in + count - 1);
    site->site.address = in->pc;
    site->site.size = in->length;
    site->line = line;
    site->use = (struct line_use){
        cache_use_mask(engine.config.i1.line, (uint32_t)(start - line), (uint32_t)(end - start)),
        count};
}

/* The events in a site's counters. */
static uint32_t site_events(const struct probe_site *site) {
    if (site->kind == SITE_TURNS)
        return engine.config.events & (DATA_EVENTS | 1 << EVENT_BC | 1 << EVENT_BCM);
    uint32_t misses = engine.config.events & (CODE_MISSES << (site->miss - EVENT_I1MR) |
                                              (site_notes_use(site) ? EVENTS_OF_LINES : 0));
    if (site->kind == SITE_LANES)
        return misses | 1U << (site->miss == EVENT_D1MW ? EVENT_DW : EVENT_DR);
    return misses;
}

void site_take_counters(struct probe_site *site) {
    site->counter_plus_one =
        1 + counters_add_cost(code_cache_at(site->fragment), site->index, site_events(site)).bits;
}

static int64_t *site_counters(struct thread *t, const struct probe_site *site, uint32_t width) {
    return counters_of(t, (counter_id){site->counter_plus_one - 1}, width);
}

int64_t site_stamp(const struct thread *t, const struct probe_site *site, int64_t clock_register) {
    return stamp_at(side_of(site), site->has_clock_in_memory ? t->cpu->clock : clock_register) +
           site->stamp;
}

static void meet_first_miss(struct thread *t, uint64_t flags) {
    (void)flags;
    struct probe_site *site = code_cache_at(t->cpu->simulation.site);
    lock_take(&engine.lock);
    if (!site->counter_plus_one)
        site_take_counters(site);
    arch_admit_site(site);
    lock_release(&engine.lock);
}

static int64_t *miss_counts(struct thread *t, const struct probe_site *site, uint32_t datum) {
    struct data_site key = {.datum = site->is_on_stack ? data_stack_id(t) : datum};
    return data_counts_at(t, code_cache_at(site->fragment), site->index, key);
}

static void charge_datum(struct thread *t, const struct probe_site *site, uint64_t address,
                         bool is_write, enum outcome outcome) {
    if (!engine.config.counts_data || outcome == OUTCOME_HIT || side_of(site) == SIDE_CODE ||
        !thread_is_counted(t))
        return;
    uint32_t datum = address_map_get(address);
    /* A string instruction both reads and writes, so it has a key for each. */
    int64_t **counts = data_recent_miss(
        t, code_cache_offset(site) + (is_write && site->kind == SITE_TURNS), datum);
    if (!*counts)
        *counts = miss_counts(t, site, datum) + SITE_D1MR + is_write;
    ++**counts;
    (*counts)[SITE_DLMR - SITE_D1MR] += outcome >= OUTCOME_LAST_MISS;
}

void site_share(struct thread *t, const struct probe_site *site, uint64_t address, uint64_t size,
                bool is_write) {
    if (engine.config.finds_sharing)
        sharing_access(t, code_cache_at(site->fragment), site->index, address, size, is_write);
}

static void ensure_counters(struct thread *t, const struct probe_site *site) {
    if (site->counter_plus_one)
        return;
    t->cpu->simulation.site = code_cache_offset(site);
    switch_plainly(t, meet_first_miss);
}

/* Only counters that are kept by context need to know it. */
static uint32_t site_width(const struct probe_site *site) {
    return counter_is_by_context((counter_id){site->counter_plus_one - 1})
               ? events_count(site_events(site))
               : 0;
}

/* Without contexts, the calls that are open when a line leaves are charged, as in Callgrind. With
 * them it is the call that loaded it, and the recorder passes that on to the calls around it. */
static inline int64_t *calls_of_line(struct thread *t) {
    uint32_t entry = has_contexts() ? t->cpu->frame->entry : ROOT_ENTRY;
    int64_t *calls = entry == ROOT_ENTRY ? thread_view_block(t)->totals
                                         : entry_counters(t, entry) + ARC_COUNTER_EVENTS;
    return calls + EVENT_ILDMR + (engine.config.events & EVENTS_BRANCHES ? BRANCH_EVENTS : 0);
}

static struct use_owner owner_of(struct thread *t, const struct probe_site *site) {
    ensure_counters(t, site);
    size_t place =
        site->kind > SITE_HINTED ? event_column(site_events(site), EVENT_ACCOST1) : MISS_COUNTERS;
    return (struct use_owner){site_counters(t, site, site_width(site)) + place, calls_of_line(t)};
}

/* The caches' events come first, so each is its own column. */
static void count_miss(struct thread *t, const struct probe_site *site, int64_t *counters,
                       bool misses_last) {
    int64_t *totals = thread_view_block(t)->totals + site->miss;
    counters[0]++;
    totals[0]++;
    counters[1] += misses_last;
    totals[LAST_LEVEL] += misses_last;
}

static enum outcome access_further(struct thread *t, const struct probe_site *site,
                                   uint64_t address, uint32_t size, int64_t stamp, bool is_write) {
    enum side side = side_of(site);
    if (site_notes_use(site))
        return cache_use_access(t->caches, side, address, size, stamp, owner_of(t, site));
    if (t->caches->use)
        return cache_model_access(t->caches, side, address, size, stamp);
    return last_level_access(t->caches, side, address, size, stamp, is_write);
}

static void simulate_further(struct thread *t, const struct probe_site *site, uint64_t address,
                             int64_t stamp) {
    enum outcome outcome =
        access_further(t, site, address, site->size, stamp, site->miss == EVENT_D1MW);
    if (side_of(site) == SIDE_CODE && site_notes_use(site)) {
        const struct fetches_site *fetches = (const struct fetches_site *)site;
        cache_use_add(t->caches, SIDE_CODE, fetches->line, fetches->use);
    }
    if (outcome == OUTCOME_HIT &&
        !site_writes_through(site)) /* or emitted code would not take it */
        return;
    ensure_counters(t, site);
    int64_t *counters = site_counters(t, site, site_width(site));
    for (size_t level = 0; level < outcome; level++) {
        counters[level]++;
        thread_view_block(t)->totals[site->miss + level * LAST_LEVEL]++;
    }
    charge_datum(t, site, address, site->miss == EVENT_D1MW, outcome);
}

void site_finish_miss(struct thread *t, const struct probe_site *site) {
    struct simulation_cpu *cpu = &t->cpu->simulation;
    int64_t *counters = thread_counters(t) + site->counter_plus_one - 1; /* as it was admitted */
    struct use_owner owner = {counters + MISS_COUNTERS, calls_of_line(t)};
    bool misses_last = cache_use_fill(t->caches, cpu->filled_way, cpu->address, site->size, owner);
    cpu->filled_way = 0;
    count_miss(t, site, counters, misses_last);
    charge_datum(t, site, cpu->address, site->miss == EVENT_D1MW,
                 misses_last ? OUTCOME_LAST_MISS : OUTCOME_FIRST_MISS);
}

static void simulate_access(struct thread *t, struct probe_site *site, uint64_t address,
                            int64_t stamp) {
    if (t->caches->further) {
        simulate_further(t, site, address, stamp);
        return;
    }
    enum outcome outcome = cache_model_access(t->caches, side_of(site), address, site->size, stamp);
    if (outcome == OUTCOME_HIT)
        return;
    ensure_counters(t, site);
    count_miss(t, site, site_counters(t, site, MISS_COUNTERS), outcome == OUTCOME_LAST_MISS);
    charge_datum(t, site, address, site->miss == EVENT_D1MW, outcome);
}

static void simulate_run(struct thread *t, struct probe_site *first, uint64_t base, int64_t stamp) {
    for (struct probe_site *site = first; site < first + first->left_in_run; site++) {
        simulate_access(t, site, base + site->address, stamp + site->stamp - first->stamp);
        stack_slots_add(t->caches, base, (int64_t)site->address, site->size);
    }
    stack_slots_note_failure(t, stamp);
}

void site_simulate(struct thread *t, struct probe_site *site, int64_t stamp) {
    uint64_t address = site->kind == SITE_HINTED ? t->cpu->simulation.address : site->address;
    if (t->cpu->data.miss_outcome) { /* emitted code has done the rest */
        charge_datum(t, site, address, site->miss == EVENT_D1MW, t->cpu->data.miss_outcome);
        t->cpu->data.miss_outcome = OUTCOME_HIT;
        return;
    }
    if (site->is_for_sharing) {
        site_share(t, site, address, site->size, site->miss == EVENT_D1MW);
        return;
    }
    if (site->left_in_run)
        simulate_run(t, site, address, stamp);
    else
        simulate_access(t, site, address, stamp);
}

void site_tally_access(struct site_tally *tally, uint64_t address, uint32_t size, bool is_write) {
    struct thread *t = tally->thread;
    enum outcome outcome =
        t->caches->further ? access_further(t, tally->site, address, size, tally->stamp, is_write)
                           : cache_model_access(t->caches, SIDE_DATA, address, size, tally->stamp);
    tally->costs[is_write ? EVENT_D1MW : EVENT_D1MR] += outcome != OUTCOME_HIT;
    tally->costs[is_write ? EVENT_DLMW : EVENT_DLMR] += outcome >= OUTCOME_LAST_MISS;
    tally->costs[is_write ? EVENT_DLDMW : EVENT_DLDMR] += outcome == OUTCOME_DIRTY_MISS;
    charge_datum(t, tally->site, address, is_write, outcome);
}

void site_tally_lanes(struct site_tally *tally, uint64_t address, uint32_t size) {
    bool is_write = tally->site->miss == EVENT_D1MW;
    site_tally_access(tally, address, size, is_write);
    site_share(tally->thread, tally->site, address, size, is_write);
}

void site_tally_use(const struct site_tally *tally, enum side side, uint64_t address, uint32_t size,
                    uint64_t accesses) {
    const struct cache_model *model = tally->thread->caches;
    if (!model->use || !accesses)
        return;
    uint32_t line_size = model->first[side].shape.line_size;
    uint32_t mask = cache_use_mask(line_size, address & (line_size - 1), size);
    cache_use_add(model, side, align_down(address, line_size),
                  (struct line_use){mask, (uint32_t)accesses});
}

void site_charge(const struct site_tally *tally) {
    const struct probe_site *site = tally->site;
    uint32_t events = site_events(site);
    int64_t *counter = site_counters(tally->thread, site, events_count(events)),
            *totals = thread_view_block(tally->thread)->totals;
    for (; events; events &= events - 1) {
        int event = __builtin_ctz(events);
        *counter++ += tally->costs[event];
        if (tally->costs[event])
            totals[event_column(engine.config.events, event)] += tally->costs[event];
    }
}
