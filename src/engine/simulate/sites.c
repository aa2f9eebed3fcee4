#include "engine/simulate/sites.h"

#include "engine/translate/code_cache.h"

enum {
    LAST_LEVEL = EVENT_ILMR - EVENT_I1MR, /* from a first-level miss's event */
    DATA_EVENTS = EVENTS_CACHE & ~(1 << EVENT_I1MR | 1 << EVENT_ILMR),
};

/* The events in a site's counters. */
static uint32_t site_events(const struct probe_site *site) {
    if (site->kind == SITE_TURNS)
        return engine.config.events & (DATA_EVENTS | 1 << EVENT_BC | 1 << EVENT_BCM);
    uint32_t misses = 1U << site->miss | 1U << (site->miss + LAST_LEVEL);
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

static void simulate_access(struct thread *t, struct probe_site *site, uint64_t address,
                            int64_t stamp) {
    enum outcome outcome = cache_model_access(t->caches, side_of(site), address, site->size, stamp);
    if (outcome == OUTCOME_HIT)
        return;
    if (!site->counter_plus_one) {
        t->cpu->simulation.site = code_cache_offset(site);
        switch_plainly(t, meet_first_miss);
    }
    /* The caches' events come first, so each is its own column. */
    int64_t *counters = site_counters(t, site, 2),
            *totals = thread_view_block(t)->totals + site->miss;
    counters[0]++;
    totals[0]++;
    counters[1] += outcome == OUTCOME_LAST_MISS;
    totals[LAST_LEVEL] += outcome == OUTCOME_LAST_MISS;
}

void site_simulate(struct thread *t, struct probe_site *site, int64_t stamp) {
    uint64_t address = site->kind == SITE_HINTED ? t->cpu->simulation.address : site->address;
    for (struct probe_site *skipped = code_cache_at(site->skipped); skipped;
         skipped = code_cache_at(skipped->skipped))
        simulate_access(t, skipped, address + skipped->address - site->address,
                        stamp + skipped->stamp - site->stamp);
    simulate_access(t, site, address, stamp);
}

void site_tally_access(struct site_tally *tally, uint64_t address, uint32_t size, bool is_write) {
    struct thread *t = tally->thread;
    enum outcome outcome = cache_model_access(t->caches, SIDE_DATA, address, size, tally->stamp);
    tally->costs[is_write ? EVENT_D1MW : EVENT_D1MR] += outcome != OUTCOME_HIT;
    tally->costs[is_write ? EVENT_DLMW : EVENT_DLMR] += outcome == OUTCOME_LAST_MISS;
}

void site_charge(const struct site_tally *tally, const struct probe_site *site) {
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
