/* All that a warm start carries from one image to the next, besides the contents of the heap and of
 * the code cache. It may point only into those two. Each part is the named file's own. */
#pragma once

#include "engine/runtime/base/runtime.h"

enum code_cache_area { AREA_CODE, AREA_STUBS, AREA_DATA, AREA_NOTES, AREAS };
enum { LARGEST_HEAP_CLASS = 15 };

struct carried {
    /* heap.c */
    struct {
        void *free[LARGEST_HEAP_CLASS + 1];
        char *next;
        size_t left;
        char *reserve;
        size_t reserve_used;
        bool has_outgrown_reserve;
    } heap;

    /* code_cache.c */
    struct emitter areas[AREAS]; /* where each goes on */
    _Atomic size_t mark_count;

    /* code_map.c and objects.c */
    VECTOR(struct code_region) regions, assumed_regions;
    struct mapped_object *latest_object;
    uint32_t object_count;

    /* wrapping.c */
    VECTOR(struct wrapping) wrappings;
    struct map wrapped; /* the functions among them */

    /* functions.c */
    VECTOR(struct translated_func *) funcs;
    struct map nameless_symbols; /* (entry, object) to the id of the outermost func */
    uint32_t last_active_id, recursive_funcs;

    /* fragment.c, translate.c and heat.c */
    uint32_t fragment_count;
    struct map lone_instructions;
    VECTOR(struct path_end) path_ends;

    /* arcs.c and counters.c */
    struct map slow_arcs, first_ordinals, partial_counters;
    uint32_t arc_count, counters_taken, ordinals_taken;

    /* pinned.c: the start of every context table, and how long it may grow */
    VECTOR(int64_t) pinned_words;
    uint32_t pinned_room;

    /* recycle.c. Callees may pop their arguments, as in V8, so that a return's stack pointer
     * proves nothing. Once that has been seen often, translations allow for it. */
    uint32_t long_returns_seen;
    bool has_long_returns;

    struct arch_carried arch;
};

extern struct carried carried;
