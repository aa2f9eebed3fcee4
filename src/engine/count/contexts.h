/* A thread's context table, which protocol/counters.h lays out.
 *
 * A large program has millions of contexts, and hardly any of them stay in the processor's
 * caches. So all is arranged to touch little memory that the program has not just touched anyway.
 *
 * Translated code goes from the entry of the top frame to that of a counter in one of two ways. The
 * first few counters of a func each have a cell in every entry that calls it, which holds the next
 * entry. The others use the thread's links, a direct-mapped cache. A link's place is a row, which
 * is the first entry's low bits, plus a column that no other counter of the func has; so a link
 * that holds the right first entry is for the right counter too. Where a cell or a link is missing,
 * translated code calls contexts_link(), and tries again. */
#pragma once

#include "engine/count/counters.h"

struct context_link {
    uint32_t from, to; /* as `scratch` and `entry` in a frame */
};

/* A key's slot is a cell, counted from 1; or above those one of the func's near links; or 0 for a
 * far link. Near links lie in groups, each about a line of the processor's cache, so a context that
 * makes many calls touches few lines. Far ones are for the rest of a very large function. */
enum {
    LINK_ROWS = 1 << 16,
    GROUP_LINKS = 8,
    LINK_GROUPS = 30,
    GROUP_DISTANCE = 277 * GROUP_LINKS, /* far from the rows of the contexts around */
    NEAR_COLUMNS = LINK_GROUPS * GROUP_DISTANCE,
    FAR_SPREAD = 1 << 13,
};

static inline bool key_has_cell(struct entry_key key) {
    return key.slot && key.slot <= CELLS;
}

/* Neighbouring counters' far links are spread out, since neighbouring entries have neighbouring
 * rows. */
static inline uint32_t link_column(struct entry_key key) {
    uint32_t near = key.slot - CELLS - 1U, ordinal = key.ordinal;
    return key.slot
               ? near / GROUP_LINKS * GROUP_DISTANCE + near % GROUP_LINKS
               : NEAR_COLUMNS + ordinal / FAR_SPREAD * FAR_SPREAD + ordinal * 5063 % FAR_SPREAD;
}

/* For counters that are not an arc's. */
static inline struct entry_key entry_key_of(counter_id counter) {
    return (struct entry_key){.ordinal = counter_ordinal(counter),
                              .call = counter_ordinal(counter)};
}

static inline bool func_has_paths_by_context(const struct translated_func *func) {
    return engine.config.contexts >= CONTEXTS_OF_PATHS && !func->symbol->is_one_line;
}

/* A leaf's entries have none, unless its paths are counted by context. */
static inline bool func_has_cells(const struct translated_func *func) {
    return func->symbol->shape == SHAPE_ANY || func_has_paths_by_context(func);
}

/* For a counter that the code of `func` has at `pc`. */
uint32_t contexts_take_slot(struct translated_func *func, uint64_t pc);

/* From a view's block. */
static inline int32_t entries_offset(void) {
    return (int32_t)(THREAD_COUNTERS + 8 * engine.room.counters);
}

static inline int64_t *view_entries(const struct thread_view *view) {
    return (int64_t *)((char *)view_block(view) + entries_offset());
}

static inline int64_t *entry_counters(const struct thread *t, uint32_t id) {
    return view_entries(t->view) + id;
}

static inline struct context_entry *entry_at(const struct thread *t, uint32_t id) {
    return entry_in(view_entries(t->view), id);
}

/* The bytes that a view needs for its links, which come first, and its index of entries. */
size_t contexts_private_size(void);

/* While the heap is tracked: a word for each entry, 0 at first, for allocations.c. */
uint32_t *contexts_notes(const struct thread *t);

/* Gives the current view an empty table. Its frames must then be reopened. */
void contexts_start(struct thread *t);
/* The entry for these counters in the context that the entry `from` leads to. It is made if it is
 * new. Takes no lock. */
uint32_t contexts_find(struct thread *t, uint32_t from, struct entry_key key, uint32_t width);
/* A helper, which takes no lock: fills the cell or the link that cpu->missed_link describes. */
void contexts_link(struct thread *t);

/* The table asks for the thread's attention when it wants a flush. */
bool contexts_want_flush(const struct thread *t);
/* Hands the entries to the recorder, and starts again with those of the open calls. */
void contexts_flush(struct thread *t);
/* Tells heat.c how often each counter's path ran. */
void contexts_report_heat(const struct thread *t);
