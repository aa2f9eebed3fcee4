/* Numbers for the code of a whole session, so that costs can be kept in flat arrays whichever
 * process ran it and wherever it was loaded. Ids count from 1. Addresses are link-time ones. */
#pragma once

#include "record/modules.h"

/* A function at one recursion depth, and perhaps under certain callers. */
struct routine {
    struct module *module;
    uint64_t address;
    uint32_t depth;
    str_id callers; /* as in struct func */
};

/* A spot is an instruction that ran as part of a routine. Spots are found through their stretch, a
 * few bytes of a routine, which lists them by ascending address. */
enum { STRETCH_BITS = 5 };

struct spot {
    uint32_t next; /* in the stretch */
    uint32_t stretch : 32 - STRETCH_BITS, offset : STRETCH_BITS;
};

struct stretch {
    uint64_t address, routine;
};

struct atlas_arc {
    uint32_t site;   /* a spot */
    uint32_t callee; /* a routine */
};

struct atlas_jump {
    uint32_t from, to; /* spots */
    uint32_t is_conditional;
};

struct atlas {
    struct table routines, stretches, arcs, jumps; /* keys only */
    VEC(uint32_t) first_spots;                     /* by stretch */
    VEC(struct spot) spots;
    uint32_t last_stretch;
};

void atlas_init(struct atlas *a);
void atlas_free(struct atlas *a);
uint32_t atlas_add_spot(struct atlas *a, uint32_t routine, uint64_t address);

#define ATLAS_THING(name, type, field)                                                             \
    static inline uint32_t atlas_add_##name(struct atlas *a, struct type thing) {                  \
        return table_intern(&a->field, &thing);                                                    \
    }                                                                                              \
    static inline struct type atlas_##name(const struct atlas *a, uint32_t id) {                   \
        return ((const struct type *)(const void *)a->field.keys)[id];                             \
    }
ATLAS_THING(routine, routine, routines)
ATLAS_THING(stretch, stretch, stretches)
ATLAS_THING(arc, atlas_arc, arcs)
ATLAS_THING(jump, atlas_jump, jumps)

static inline uint64_t atlas_spot_address(const struct atlas *a, uint32_t spot) {
    return atlas_stretch(a, a->spots.items[spot].stretch).address + a->spots.items[spot].offset;
}

static inline uint32_t atlas_spot_routine(const struct atlas *a, uint32_t spot) {
    return (uint32_t)atlas_stretch(a, a->spots.items[spot].stretch).routine;
}
