#include "engine/count/pinned.h"

#include "engine/count/contexts.h"
#include "engine/runtime/recycle.h"
#include "engine/translate/layout/heat.h"

enum {
    PINNED_WORDS = 1 << 17,
    LARGEST_ENTRY = ENTRY_HEADER_WORDS + ARC_COUNTER_EVENTS + EVENT_KINDS + CELL_WORDS,
    /* A func's copies compete for the processor's instruction cache. */
    FEWEST_COPIES = 2,
    MOST_COPIES = 24,
    BYTES_OF_COPIES = 8 * KIB,
    MOST_THREADS = 64, /* each has a copy of every pinned entry, used or not */
};

static bool has_room(void) {
    return pinned_gap_start() + LARGEST_ENTRY <= carried.pinned_room;
}

static uint32_t append(struct context_entry header) {
    uint32_t id = pinned_gap_start() + ENTRY_HEADER_WORDS;
    header.context = header.context ? header.context : id;
    for (uint32_t word = 0; word < entry_size(&header); word++)
        VECTOR_PUSH(&carried.pinned_words, 0);
    memcpy(carried.pinned_words.items + id - ENTRY_HEADER_WORDS, &header, sizeof header);
    return id;
}

/* Where a table has filled up, the program has too many contexts for any copies to pay. */
void pinned_forget(const struct thread *t) {
    bool is_laid_out = carried.pinned_room || engine.recycle_reasons >> RECYCLE_HOT_LAYOUT & 1;
    bool pays = has_contexts() && is_laid_out && !t->view->contexts.is_large &&
                engine.threads_alive <= MOST_THREADS;
    carried.pinned_room = pays ? PINNED_WORDS : 0;
    carried.pinned_words.count = 0;
}

static void copy_entries(const struct thread_view *view, uint32_t start) {
    memcpy(view_entries(view) + start, carried.pinned_words.items + start,
           (pinned_gap_start() - start) * sizeof(int64_t));
    atomic_store_explicit(&view_block(view)->gap_start, pinned_gap_start(), memory_order_release);
}

void pinned_copy_entries(const struct thread *t) {
    if (carried.pinned_room && engine.threads_alive > MOST_THREADS)
        recycle_ask(RECYCLE_HOT_LAYOUT);
    if (!pinned_gap_start())
        append((struct context_entry){0});
    copy_entries(t->view, 0);
    thread_view_block(t)->gap_end = pinned_gap_end();
}

static uint32_t add_entry(struct context_entry header) {
    uint32_t start = pinned_gap_start(), id = append(header);
    for (const struct thread *t = engine.threads; t; t = t->next)
        for (const struct thread_view *view = t->views; view < t->views + VIEWS; view++)
            if (view->start)
                copy_entries(view, start);
    return id;
}

/* The context that a call from a pinned func, or from the root, leads back to; or 0. */
static uint32_t recursion_from(const struct translated_func *caller,
                               const struct translated_func *callee) {
    return caller ? context_of_recursion(carried.pinned_words.items, caller->pin.context,
                                         callee->recursion_id)
                  : 0;
}

static uint32_t copies_allowed(const struct code_symbol *symbol) {
    uint64_t fitting =
        heat_is_high(symbol->start) ? BYTES_OF_COPIES / (symbol->end - symbol->start) : 0;
    return (uint32_t)MIN(MAX(fitting, FEWEST_COPIES), MOST_COPIES);
}

struct translated_func *pinned_callee(struct translated_func *caller, uint64_t site,
                                      struct translated_func *general) {
    if (!carried.pinned_room || (caller && !caller->pin.context) || !func_has_cells(general))
        return general;
    uint32_t ancestor = recursion_from(caller, general);
    struct translated_func *copy = general;
    if (ancestor) {
        while (copy && copy->pin.context != ancestor)
            copy = copy->next_copy;
        return copy ? copy : general;
    }
    site = context_site(caller, site);
    for (uint32_t left = copies_allowed(general->symbol); left--;) {
        copy = func_next_copy(copy);
        if (copy->pin.context && copy->pin.caller == caller && copy->pin.site == site)
            return copy;
        if (copy->pin.context)
            continue;
        if (!has_room())
            break;
        copy->pin.caller = caller; /* the arc that comes next gives it its context */
        copy->pin.site = site;
        return copy;
    }
    return general;
}

struct translated_func *pinned_next_func(const struct translated_func *caller,
                                         struct code_symbol *callee) {
    if (!caller->pin.context || callee->last_depth != 1)
        return NULL;
    while (caller && caller->symbol != callee)
        caller = caller->pin.caller;
    return symbol_func(callee, caller && callee->active_id);
}

uint32_t pinned_add_arc(const struct arc *arc) {
    struct translated_func *caller = arc->call.caller, *callee = arc->call.callee;
    uint32_t parent = caller ? caller->pin.context : ROOT_ENTRY;
    if (!parent || !has_room())
        return 0;
    uint32_t ancestor = recursion_from(caller, callee);
    uint32_t id = add_entry((struct context_entry){arc->key, parent, arc_width(),
                                                   ancestor ? ancestor : callee->pin.context});
    if (callee != callee->general && !callee->pin.context)
        callee->pin.context = id;
    return id;
}

counter_id pinned_add_counter(const struct translated_func *func, counter_id counter) {
    if (!counter_is_by_context(counter) || !func->pin.context || !has_room())
        return counter;
    uint32_t id = add_entry((struct context_entry){entry_key_of(counter), func->pin.context, 1, 0});
    return (counter_id){(uint32_t)engine.room.counters + id};
}
