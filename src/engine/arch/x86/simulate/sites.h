/* The probes that translated code cannot finish by itself. It names a site in cpu->simulation.site
 * and jumps to switch_simulate, which keeps the registers but not the arithmetic flags. */
#pragma once

#include "engine/arch/x86/simulate/accesses.h"
#include "engine/arch/x86/simulate/simulate.h"

enum site_kind {
    SITE_CONSTANT, /* an access at `address` */
    SITE_HINTED,   /* at cpu->simulation.address */
    SITE_TURNS,    /* a struct turns_site */
    SITE_LANES,    /* a struct lanes_site; the operand is at cpu->simulation.address */
};

struct probe_site {
    uint64_t address;
    uint32_t fragment, resume;
    /* SITE_HINTED: a list of the pushes or pops before it that have no probes. `address` is then
     * each one's offset in the stack. */
    uint32_t skipped;
    _Atomic uint32_t
        counter_plus_one; /* most sites never miss, so they get counters when they do */
    uint16_t stamp, size; /* the stamp is relative to the clock's */
    uint8_t kind : 2;
    bool has_clock_in_memory : 1;
    bool is_second_line : 1; /* of an instruction whose first has just been fetched */
    uint8_t index;
    _Atomic uint8_t room; /* a miss routine takes accesses at lower offsets in a line than this */
    uint8_t miss;         /* the event of a first-level miss */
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

/* The events in a site's counters. */
uint32_t site_events(const struct probe_site *site);

/* switch_simulate() calls it, without the lock. */
struct changeable;
void simulate_site(struct thread *t, const struct changeable *registers);

/* ---- simulate_misses.c ---- */

struct miss_kind {
    uint8_t side;
    uint8_t first, second; /* borrowed; unless the site is constant, as its probe has left them */
    bool is_constant, is_second_line, has_clock_in_memory;
};

/* Where the stub of such a site goes on. It may be written among the stubs. */
const uint8_t *miss_routine(struct miss_kind kind);
/* Lets the routine see to the site's later misses, if it can. */
void miss_routine_admit(struct probe_site *site);
void miss_routines_forget(void);

#define SIMULATION(field) CPU(simulation.field)
#define SIMULATION_TABLE(field)                                                                    \
    x64_gs(SIMULATION_FROM_GS + (int32_t)offsetof(struct simulation_tables, field))

/* An element of one of the arrays in a side's `struct hinted_ways`. */
#define WAYS(side, array, index)                                                                   \
    ways_element(side, offsetof(struct hinted_ways, array),                                        \
                 sizeof((struct hinted_ways *)0)->array[0], index)

static inline struct x64_mem ways_element(enum side side, size_t array, size_t size,
                                          enum gpr index) {
    struct x64_mem element = x64_offset(SIMULATION_TABLE(caches.first),
                                        (int32_t)(side * sizeof(struct hinted_ways) + array));
    element.index = index;
    element.scale_log2 = index == NO_GPR ? 0 : (uint8_t)__builtin_ctzl(size);
    return element;
}
