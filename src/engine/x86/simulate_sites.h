/* The probes that translated code cannot finish by itself. It names a site in cpu->simulation.site
 * and jumps to switch_simulate, which keeps the registers but not the arithmetic flags. */
#pragma once

#include "engine/x86/accesses.h"
#include "engine/x86/simulate.h"

enum site_kind {
    SITE_CONSTANT, /* an access at `address` */
    SITE_HINTED,   /* at the `first` register plus the line in the way that the `second` numbers */
    SITE_TURNS,    /* a struct turns_site */
    SITE_LANES,    /* a struct lanes_site; the operand's address is in `first` */
};

struct probe_site {
    uint64_t address;
    uint32_t fragment, resume;
    /* SITE_HINTED: a list of the pushes or pops before it that have no probes. `address` is then
     * each one's offset in the stack. */
    uint32_t skipped;
    _Atomic uint32_t slot_plus_one; /* most sites never miss, so they get slots when they do */
    uint16_t stamp, size;           /* the stamp is relative to the clock's */
    uint8_t kind, index, mode;
    uint8_t miss; /* the event of a first-level miss */
    uint8_t first, second;
};

struct turns_site {
    struct probe_site site;
    struct accesses accesses;
    bool has_67, compares, goes_on_if_equal;
};

struct lanes_site {
    struct probe_site site; /* its size is a lane's */
    uint8_t lanes, count, index_size, scale_log2;
    bool has_mask_bits; /* rather than a vector whose lanes' signs tell */
};

static inline enum side side_of(const struct probe_site *site) {
    return site->miss == EVENT_I1MR ? SIDE_CODE : SIDE_DATA;
}

/* The events in a site's slots. */
uint32_t site_events(const struct probe_site *site);

/* switch_simulate() calls it, with the registers saved in the thread and without the lock. */
void simulate_site(struct thread *t);

#define SIMULATION(field) CPU(simulation.field)
#define SIMULATION_TABLE(field)                                                                    \
    x64_gs(SIMULATION_FROM_GS + (int32_t)offsetof(struct simulation_tables, field))
