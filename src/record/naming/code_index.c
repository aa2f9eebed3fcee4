#include "record/naming/code_index.h"

#include <assert.h>

enum { NEAR_STRETCHES = 4096 };

struct far_key {
    uint64_t address, routine;
};

struct crowded_key {
    uint32_t from, to, is_jump;
};

void atlas_init(struct atlas *a) {
    *a = (struct atlas){.routines = table_make(sizeof(struct routine), 0),
                        .far_stretches = table_make(sizeof(struct far_key), 1),
                        .crowded = table_make(sizeof(struct crowded_key), 1)};
    atlas_add_routine(a, (struct routine){0});
    VEC_PUSH(&a->stretches, (struct stretch){0});
    VEC_PUSH(&a->spots, (struct spot){0});
    VEC_PUSH(&a->arcs, (struct atlas_arc){0});
    VEC_PUSH(&a->jumps, (struct atlas_jump){0});
}

void atlas_free(struct atlas *a) {
    for (size_t i = 0; i < a->directories.count; i++)
        VEC_FREE(&a->directories.items[i]);
    VEC_FREE(&a->directories);
    table_free(&a->routines);
    table_free(&a->far_stretches);
    table_free(&a->crowded);
    VEC_FREE(&a->stretches);
    VEC_FREE(&a->spots);
    VEC_FREE(&a->arcs);
    VEC_FREE(&a->jumps);
}

uint32_t atlas_add_routine(struct atlas *a, struct routine routine) {
    uint32_t id = table_intern(&a->routines, &routine);
    if (id == a->directories.count)
        VEC_PUSH(&a->directories, (stretch_directory){0});
    return id;
}

static uint32_t new_stretch(struct atlas *a, uint32_t routine, uint64_t address) {
    assert(a->stretches.count < 1U << (32 - STRETCH_BITS));
    VEC_PUSH(&a->stretches, (struct stretch){.address = address, .routine = routine});
    return (uint32_t)a->stretches.count - 1;
}

static uint32_t add_stretch(struct atlas *a, uint32_t routine, uint64_t address) {
    uint64_t index =
        (address >> STRETCH_BITS) - (atlas_routine(a, routine).address >> STRETCH_BITS);
    stretch_directory *directory = &a->directories.items[routine];
    if (index >= NEAR_STRETCHES) {
        uint32_t row = table_intern(&a->far_stretches, &(struct far_key){address, routine});
        int64_t *id = table_values(&a->far_stretches, row);
        return (uint32_t)(*id ? *id : (*id = new_stretch(a, routine, address)));
    }
    while (directory->count <= index)
        VEC_PUSH(directory, 0);
    uint32_t *id = &directory->items[index];
    return *id ? *id : (*id = new_stretch(a, routine, address));
}

uint32_t atlas_add_spot(struct atlas *a, uint32_t routine, uint64_t address) {
    VEC_RESERVE(&a->spots, a->spots.count + 1);
    struct spot *spots = a->spots.items, *last = &spots[a->last_spot];
    uint32_t offset = address & ((1 << STRETCH_BITS) - 1), stretch = last->stretch;
    struct stretch near = atlas_stretch(a, stretch);
    bool is_near = stretch && near.address == address - offset && near.routine == routine;
    if (!is_near)
        stretch = add_stretch(a, routine, address - offset);
    uint32_t *link =
        is_near && last->offset < offset ? &last->next : &a->stretches.items[stretch].first_spot;
    while (*link && spots[*link].offset < offset)
        link = &spots[*link].next;
    if (!*link || spots[*link].offset != offset) {
        spots[a->spots.count] = (struct spot){*link, stretch, offset};
        *link = (uint32_t)a->spots.count++;
    }
    return a->last_spot = *link;
}

static struct stretch *stretch_of(const struct atlas *a, uint32_t spot) {
    return &a->stretches.items[a->spots.items[spot].stretch];
}

/* An interpreter's one indirect call can have thousands of targets, and roots have no site at all.
 * Past the first few, a stretch's arcs and jumps are found by hashing. */
enum { MAX_LISTED = 12 };

static uint32_t crowded_id(struct atlas *a, struct crowded_key key, size_t next_id) {
    uint32_t row = table_intern(&a->crowded, &key);
    int64_t *id = table_values(&a->crowded, row);
    return (uint32_t)(*id ? *id : (*id = (int64_t)next_id));
}

uint32_t atlas_add_arc(struct atlas *a, struct atlas_arc arc) {
    uint32_t *first = &stretch_of(a, arc.site)->first_arc, listed = 0, id;
    for (id = *first; id; id = a->arcs.items[id].next, listed++)
        if (a->arcs.items[id].site == arc.site && a->arcs.items[id].callee == arc.callee)
            return id;
    arc.next = *first;
    id = listed < MAX_LISTED
             ? (*first = (uint32_t)a->arcs.count)
             : crowded_id(a, (struct crowded_key){arc.site, arc.callee, false}, a->arcs.count);
    if (id == a->arcs.count)
        VEC_PUSH(&a->arcs, arc);
    return id;
}

uint32_t atlas_add_jump(struct atlas *a, struct atlas_jump jump) {
    uint32_t *first = &stretch_of(a, jump.from)->first_jump, listed = 0, id;
    for (id = *first; id; id = a->jumps.items[id].next, listed++)
        if (a->jumps.items[id].from == jump.from && a->jumps.items[id].to == jump.to)
            return id;
    jump.next = *first;
    id = listed < MAX_LISTED
             ? (*first = (uint32_t)a->jumps.count)
             : crowded_id(a, (struct crowded_key){jump.from, jump.to, true}, a->jumps.count);
    if (id == a->jumps.count)
        VEC_PUSH(&a->jumps, jump);
    return id;
}
