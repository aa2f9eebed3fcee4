#include "engine/count/contexts.h"

#include "engine/count/calls.h"
#include "engine/count/pinned.h"
#include "engine/runtime/channel.h"
#include "engine/runtime/invariants.h"
#include "engine/translate/layout/heat.h"

#include <sys/mman.h>

enum {
    /* A larger table is flushed less often, and fits the processor's caches less well. */
    USUAL_ENTRIES = 128 << 10,
    /* A search tries a few of the NEAR_WORDS of its context, and then goes on among more. */
    NEAR_WORDS = 16,
    NEAR_TRIES = 3,
    INDEX_SPREAD = 1 << 10,
    PREFETCHED_WORDS = 64,
    ID_BITS = 24, /* a word of the index holds an entry's id, and above that some of its hash */
};

static struct context_table *table_of(const struct thread *t) {
    return &t->view->contexts;
}

static size_t links_size(size_t ordinals) {
    return (LINK_ROWS + NEAR_COLUMNS + align_up(ordinals + 1, FAR_SPREAD)) *
           sizeof(struct context_link);
}

static size_t links_room(void) {
    return align_up(links_size(engine.room.ordinals), HUGE_PAGE);
}

/* An entry has at least three words, so the index is under two thirds full. */
static size_t index_size(void) {
    return engine.room.entry_words / 2;
}

size_t contexts_private_size(void) {
    size_t notes = engine.config.tracks_heap ? engine.room.entry_words : 0;
    return has_contexts() ? links_room() + (index_size() + notes) * sizeof(uint32_t) : 0;
}

/* Funcs start at different groups, so that all groups fill alike. */
uint32_t contexts_take_slot(struct translated_func *func, uint64_t pc) {
    const uint32_t near_links = LINK_GROUPS * GROUP_LINKS;
    bool is_cold = heat_at(pc) == HEAT_UNKNOWN && heat_at(func->symbol->start) != HEAT_UNKNOWN;
    if (func_has_cells(func) && func->cells_taken < CELLS && !is_cold)
        return ++func->cells_taken;
    if (func->links_taken == near_links)
        return 0;
    return CELLS + 1 + (func->id % LINK_GROUPS * GROUP_LINKS + func->links_taken++) % near_links;
}

static struct context_link *links_of(const struct thread *t) {
    return (struct context_link *)t->view->start;
}

static uint32_t *index_of(const struct thread *t) {
    return (uint32_t *)(t->view->start + links_room());
}

uint32_t *contexts_notes(const struct thread *t) {
    return index_of(t) + index_size();
}

static uint32_t next_entry(const struct thread *t, uint32_t id) {
    uint32_t end = id + entry_size(entry_at(t, id)) - ENTRY_HEADER_WORDS;
    return (end == pinned_gap_start() ? pinned_gap_end() : end) + ENTRY_HEADER_WORDS;
}

/* Searches for the entries of a context start here. So the index has
 * them near those of the contexts that were made at about the same time. */
static uint32_t index_window(uint32_t context) {
    return context / 2;
}

/* The entries that will soon be made, and their words of the index, have not been
 * touched since the last flush. */
static void prefetch_room(const struct thread *t, uint32_t coming_id) {
    __builtin_prefetch(entry_counters(t, coming_id), 1);
    __builtin_prefetch(index_of(t) + index_window(coming_id) + NEAR_WORDS, 1);
}

static uint32_t append(struct thread *t, struct context_entry header) {
    struct context_table *table = table_of(t);
    uint32_t id = table->end + ENTRY_HEADER_WORDS;
    uint32_t words = entry_size(&header) - ENTRY_HEADER_WORDS;
    if (id + words > engine.room.entry_words)
        engine_fail("The program's calls are nested too deeply for the profiler.");
    header.context = header.context ? header.context : id;
    *entry_at(t, id) = header;
    for (uint32_t i = 0; i < words; i++) /* a helper may not call memset() */
        ((volatile int64_t *)entry_counters(t, id))[i] = 0;
    table->end = id + words;
    prefetch_room(t, id + PREFETCHED_WORDS);
    atomic_store_explicit(&thread_view_block(t)->entry_words, table->end, memory_order_release);
    if ((++table->count >= table->flush_count || id >= table->flush_words) && !table->is_full) {
        table->is_full = true;
        t->shared->attention |= ATTENTION_CONTROL;
    }
    return id;
}

void contexts_start(struct thread *t) {
    if (!has_contexts())
        return;
    struct context_table *table = table_of(t);
    struct thread_block *block = thread_view_block(t);
    size_t links = links_size(carried.ordinals_taken), index = table->index_used * sizeof(uint32_t);
    if (engine.config.tracks_heap && table->end)
        pages_zero(contexts_notes(t), align_up(table->end * sizeof(uint32_t), page_size));
    if (table->is_large) {
        memset(links_of(t), 0, links);
        memset(index_of(t), 0, index);
    } else if (table->end) {
        pages_zero(links_of(t), links);
        pages_zero(index_of(t), align_up(index, page_size));
    }
    if (table->count >= USUAL_ENTRIES &&
        !table->is_large) { /* now huge pages pay for their memory */
        SYS(madvise, links_of(t), contexts_private_size(), MADV_HUGEPAGE);
        table->is_large = true;
    }
    pinned_copy_entries(t);
    *table = (struct context_table){.end = pinned_gap_end(),
                                    .is_large = table->is_large,
                                    .flush_count = engine.config.context_entries
                                                       ? engine.config.context_entries
                                                       : USUAL_ENTRIES,
                                    .flush_words = (uint32_t)engine.room.entry_words / 2};
    block->entries_start = (uint32_t)engine.room.counters;
    block->entry_words = table->end;
    block->epoch++;
}

/* The index has the first entry of each call from a context under that call, and the others under
 * their own ordinals. */
struct index_search {
    uint32_t *word; /* that has the entry, or is free for it */
    uint32_t tag, id;
};

static inline struct index_search search(const struct thread *t, uint32_t parent,
                                         struct entry_key key, bool is_by_call) {
    uint64_t number = is_by_call ? key.call << 1 : key.ordinal << 1 | 1;
    uint32_t hash = (uint32_t)((number << ID_BITS | parent) * 0x9e3779b97f4a7c15U >> 32);
    uint32_t *index = index_of(t), at = index_window(parent) + hash % NEAR_WORDS,
             tag = hash >> ID_BITS << ID_BITS;
    for (uint32_t step = 1; index[at &= index_size() - 1]; step++) {
        uint32_t id = index[at] ^ tag;
        const struct context_entry *entry = entry_at(t, id);
        if (!(id >> ID_BITS) && entry->parent == parent &&
            (is_by_call ? entry->key.call == key.call : entry->key.ordinal == key.ordinal))
            return (struct index_search){index + at, tag, id};
        at += step == NEAR_TRIES ? hash / NEAR_WORDS % INDEX_SPREAD : step;
    }
    return (struct index_search){index + at, tag, 0};
}

uint32_t contexts_find(struct thread *t, uint32_t from, struct entry_key key, uint32_t width) {
    uint32_t parent = entry_at(t, from)->context;
    struct index_search found = search(t, parent, key, true);
    uint32_t context =
        found.id ? entry_at(t, found.id)->context
                 : context_of_recursion(view_entries(t->view), parent, key.recursive_callee);
    if (found.id && entry_at(t, found.id)->key.ordinal != key.ordinal)
        found = search(t, parent, key, false);
    if (found.id)
        return found.id;
    uint32_t id = append(t, (struct context_entry){key, parent, width, context});
    *found.word = found.tag | id;
    table_of(t)->index_used =
        MAX(table_of(t)->index_used, (uint32_t)(found.word - index_of(t)) + 1);
    return id;
}

void contexts_link(struct thread *t) {
    struct entry_key key = t->cpu->missed_link.key;
    uint32_t from = t->cpu->frame->entry,
             to = contexts_find(t, from, key, t->cpu->missed_link.width);
    ENGINE_ASSERT(!key_has_cell(key) || entry_at(t, from)->key.has_cells);
    if (key_has_cell(key))
        ((uint32_t *)(entry_counters(t, from) + arc_width()))[key.slot - 1] = to;
    else
        links_of(t)[from % LINK_ROWS + link_column(key)] = (struct context_link){from, to};
}

bool contexts_want_flush(const struct thread *t) {
    return table_of(t)->is_full;
}

void contexts_report_heat(const struct thread *t) {
    if (!has_contexts())
        return;
    for (uint32_t id = next_entry(t, ROOT_ENTRY); id < table_of(t)->end; id = next_entry(t, id))
        heat_add_runs(entry_at(t, id)->key.ordinal, *entry_counters(t, id));
}

void contexts_flush(struct thread *t) {
    simulation_settle(t, true);
    calls_set_aside(t);
    if (thread_is_counted(t)) {
        thread_begin_record(RECORD_FLUSH, t);
        channel_request();
    }
    contexts_report_heat(t);
    contexts_start(t);
    calls_take_up(t);
    /* A stack so deep that it fills the table by itself must not be flushed over and over. */
    struct context_table *table = table_of(t);
    table->flush_count = MAX(table->flush_count, 2 * table->count);
    table->flush_words = MAX(table->flush_words, 2 * table->end);
    table->is_full = false;
}
