#include "record/atlas.h"

#include <assert.h>

void atlas_init(struct atlas *a) {
    *a = (struct atlas){.routines = table_make(sizeof(struct routine), 0),
                        .stretches = table_make(sizeof(struct stretch), 0),
                        .arcs = table_make(sizeof(struct atlas_arc), 0),
                        .jumps = table_make(sizeof(struct atlas_jump), 0)};
    atlas_add_routine(a, (struct routine){0});
    atlas_add_stretch(a, (struct stretch){0});
    atlas_add_arc(a, (struct atlas_arc){0});
    atlas_add_jump(a, (struct atlas_jump){0});
    VEC_PUSH(&a->first_spots, 0);
    VEC_PUSH(&a->spots, (struct spot){0});
}

void atlas_free(struct atlas *a) {
    table_free(&a->routines);
    table_free(&a->stretches);
    table_free(&a->arcs);
    table_free(&a->jumps);
    VEC_FREE(&a->first_spots);
    VEC_FREE(&a->spots);
}

uint32_t atlas_add_spot(struct atlas *a, uint32_t routine, uint64_t address) {
    uint32_t offset = address & ((1 << STRETCH_BITS) - 1);
    struct stretch stretch = {address - offset, routine}, last = atlas_stretch(a, a->last_stretch);
    if (stretch.address != last.address || stretch.routine != last.routine) {
        a->last_stretch = atlas_add_stretch(a, stretch);
        assert(a->last_stretch < 1U << (32 - STRETCH_BITS));
        if (a->last_stretch == a->first_spots.count)
            VEC_PUSH(&a->first_spots, 0);
    }
    VEC_RESERVE(&a->spots, a->spots.count + 1);
    struct spot *spots = a->spots.items;
    uint32_t *link = &a->first_spots.items[a->last_stretch];
    while (*link && spots[*link].offset < offset)
        link = &spots[*link].next;
    if (!*link || spots[*link].offset != offset) {
        spots[a->spots.count] = (struct spot){*link, a->last_stretch, offset};
        *link = (uint32_t)a->spots.count++;
    }
    return *link;
}
