/* The probes that translated code cannot finish by itself. It names a site in cpu->simulation.site
 * and calls simulate_site() as a helper, which takes no lock. */
#pragma once

#include "engine/count/counters.h"

enum site_kind {
    SITE_CONSTANT, /* an access at `address` */
    SITE_HINTED,   /* at cpu->simulation.address */
    /* These begin larger structs of the CPU's own, and have counters from the start. */
    SITE_TURNS, /* an instruction that repeats itself */
    SITE_LANES, /* a vector access by lanes; the operand is at cpu->simulation.address */
};

/* Its links are offsets in the code cache. */
struct probe_site {
    uint64_t address;
    uint32_t fragment, resume;
    /* Unless 0, its probe is one of stack_slots.h: it begins an array of so many sites, and each
     * one's `address` is an offset from cpu->simulation.address. */
    uint32_t left_in_run;
    _Atomic uint32_t
        counter_plus_one; /* most sites never miss, so they get counters when they do */
    uint16_t stamp, size; /* the stamp is relative to the clock's */
    uint8_t kind : 2;
    bool has_clock_in_memory : 1, has_frame_in_memory : 1; /* rather than in their registers */
    bool is_second_line : 1; /* of an instruction whose first has just been fetched */
    bool is_on_stack : 1;    /* its datum is the thread's stack, whatever its address */
    bool is_for_sharing : 1; /* it is a probe of data/sharing.h, and not of the caches */
    uint8_t index;
    _Atomic uint8_t room; /* emitted code sees to misses at lower offsets in a line than this */
    uint8_t miss;         /* the event of a first-level miss */
};

static inline enum side side_of(const struct probe_site *site) {
    return site->miss == EVENT_I1MR ? SIDE_CODE : SIDE_DATA;
}

/* With EVENTS_USE, one site notes the use of a line by instructions that run in a row. */
struct fetches_site {
    struct probe_site site; /* the first of them */
    struct line_use use;
    uint64_t line;
};

static inline bool site_notes_use(const struct probe_site *site) {
    return engine.config.events & (side_of(site) == SIDE_CODE ? EVENTS_USE : EVENTS_OF_LINES);
}

static inline bool site_writes_through(const struct probe_site *site) {
    return site->miss == EVENT_D1MW && engine.config.events & EVENTS_WRITE_BACKS;
}

/* For a zeroed site. `order` is 1 for an instruction's second access. */
void site_describe(struct probe_site *site, const struct fragment *fragment, uint32_t index,
                   enum site_kind kind, enum engine_event miss, uint32_t order);
/* After that: it is for `count` instructions that run in a row and have bytes in the line. */
void site_describe_fetches(struct fetches_site *site, const struct instruction *in, uint32_t count,
                           uint64_t line);
/* With the lock held. */
void site_take_counters(struct probe_site *site);
/* The time of the site's access, given what the clock's register holds. */
int64_t site_stamp(const struct thread *t, const struct probe_site *site, int64_t clock_register);
/* For SITE_CONSTANT and SITE_HINTED. */
void site_simulate(struct thread *t, struct probe_site *site, int64_t stamp);
/* In its place with EVENTS_OF_LINES, once emitted code has put the access's one line in the data
 * cache's cpu->simulation.filled_way. */
void site_finish_miss(struct thread *t, const struct probe_site *site);

/* Shows bytes that its instruction uses to the search for sharing, if that is on. */
void site_share(struct thread *t, const struct probe_site *site, uint64_t address, uint64_t size,
                bool is_write);

/* The costs of an instruction of many accesses, by event. */
struct site_tally {
    struct thread *thread;
    const struct probe_site *site;
    int64_t stamp;
    int64_t costs[EVENT_KINDS];
};

void site_tally_access(struct site_tally *tally, uint64_t address, uint32_t size, bool is_write);
/* For SITE_LANES: one lane, or several side by side. */
void site_tally_lanes(struct site_tally *tally, uint64_t address, uint32_t size);
/* Further accesses to the line of the last one, which change nothing but its use. */
void site_tally_use(const struct site_tally *tally, enum side side, uint64_t address, uint32_t size,
                    uint64_t accesses);
void site_charge(const struct site_tally *tally);
