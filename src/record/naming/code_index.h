/* Numbers for the code of a whole session, so that costs can be kept in flat arrays whichever
 * process ran it and wherever it was loaded. Ids count from 1. Addresses are link-time ones. */
#pragma once

#include "record/naming/modules.h"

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

/* It also lists the arcs and jumps that start in it. A recording looks up millions of these, nearly
 * always close to the last, and a hash table would miss the CPU's cache every time. */
struct stretch {
    uint64_t address;
    uint32_t routine;
    uint32_t first_spot, first_arc, first_jump;
};

struct atlas_arc {
    uint32_t site;   /* a spot */
    uint32_t callee; /* a routine */
    uint32_t next;   /* in the stretch */
};

struct atlas_jump {
    uint32_t from, to; /* spots */
    uint32_t is_conditional;
    uint32_t next; /* in the stretch */
};

typedef VEC(uint32_t) stretch_directory;

struct atlas {
    struct table routines;              /* keys only */
    VEC(stretch_directory) directories; /* by routine: its stretches, from its address on */
    struct table far_stretches;         /* those that lie elsewhere */
    VEC(struct stretch) stretches;
    VEC(struct spot) spots;
    VEC(struct atlas_arc) arcs;
    VEC(struct atlas_jump) jumps;
    struct table crowded; /* the arcs and jumps that their stretch does not list */
    uint32_t last_spot;
};

void atlas_init(struct atlas *a);
void atlas_free(struct atlas *a);
uint32_t atlas_add_routine(struct atlas *a, struct routine routine);
uint32_t atlas_add_spot(struct atlas *a, uint32_t routine, uint64_t address);
uint32_t atlas_add_arc(struct atlas *a, struct atlas_arc arc);
uint32_t atlas_add_jump(struct atlas *a, struct atlas_jump jump);

static inline struct routine atlas_routine(const struct atlas *a, uint32_t id) {
    return ((const struct routine *)(const void *)a->routines.keys)[id];
}

#define ATLAS_THING(name, type, field)                                                             \
    static inline struct type atlas_##name(const struct atlas *a, uint32_t id) {                   \
        return a->field.items[id];                                                                 \
    }
ATLAS_THING(stretch, stretch, stretches)
ATLAS_THING(arc, atlas_arc, arcs)
ATLAS_THING(jump, atlas_jump, jumps)

static inline uint64_t atlas_spot_address(const struct atlas *a, uint32_t spot) {
    return atlas_stretch(a, a->spots.items[spot].stretch).address + a->spots.items[spot].offset;
}

static inline uint32_t atlas_spot_routine(const struct atlas *a, uint32_t spot) {
    return atlas_stretch(a, a->spots.items[spot].stretch).routine;
}
