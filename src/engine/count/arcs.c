/* Arcs: their counters, their records, and the way from a frame back to one. */
#include "engine/count/arcs.h"

#include "engine/count/contexts.h"
#include "engine/count/pinned.h"
#include "engine/runtime/channel.h"
#include "engine/translate/code_cache.h"

/* An arc whose frames the engine pushes and pops itself. One serves every such call. */
struct slow_arc {
    struct arc arc;
    uint32_t next; /* with the same site and callee */
};

static uint32_t *arcs_by_id; /* never moves: signal handlers read it without the lock */
static size_t index_size(void) {
    return (code_cache_notes_capacity() / sizeof(struct arc) + 1) * sizeof *arcs_by_id;
}

/* Each copy of a path has an arc of its own, but all of them lead to one context. */
static struct entry_key key_of(const struct arc *arc) {
    const struct translated_func *callee = arc->call.callee;
    uint32_t ordinal = counter_ordinal(arc->counter);
    uint32_t *first =
        map_at(&carried.first_ordinals, context_site(arc->call.caller, arc->call.site), callee->id);
    *first = *first ? *first : ordinal;
    return (struct entry_key){ordinal, func_has_cells(callee), callee->recursion_id, *first, 0};
}

struct record_arc arc_number(struct arc *arc, const struct call *call) {
    struct record_arc record = {.site = call->site,
                                .caller = call->caller ? call->caller->id : 0,
                                .callee = call->callee->id};
    *arc = (struct arc){.call = *call,
                        .id = ++carried.arc_count,
                        .counter = counters_take(arc_width(), has_contexts(), &record.counter)};
    if (has_contexts()) {
        arc->key = key_of(arc);
        arc->pinned_entry = pinned_add_arc(arc);
    }
    return record;
}

void arc_announce(const struct record_arc *record) {
    struct record_arc *sent = channel_begin(RECORD_ARC, sizeof *sent);
    struct record header = sent->header;
    *sent = *record;
    sent->header = header;
    channel_commit();
}

static struct arc *find_slow(const struct call *call) {
    uint32_t *first = map_at(&carried.slow_arcs, call->site, call->callee->id);
    struct slow_arc *slow = code_cache_at(*first);
    for (; slow; slow = code_cache_at(slow->next))
        if (slow->arc.call.caller == call->caller && slow->arc.call.return_pc == call->return_pc)
            return &slow->arc;
    slow = code_cache_alloc_note(sizeof *slow);
    slow->next = *first;
    *first = code_cache_offset(slow);
    struct record_arc record = arc_number(&slow->arc, call);
    slow->arc.is_slow = true;
    arc_announce(&record);
    return &slow->arc;
}

struct arc *arc_slow(const struct call *call) {
    struct arc *arc = find_slow(call);
    arc_index(arc); /* a warm start brings the arcs, but not the index */
    return arc;
}

void arc_index(const struct arc *arc) {
    if (!arcs_by_id)
        arcs_by_id = pages_map(index_size());
    arcs_by_id[arc->id] = code_cache_offset(arc);
}

struct arc *frame_arc(const struct frame *frame) {
    if (frame_is_slow(frame))
        return frame->arc ? code_cache_at(arcs_by_id[frame->arc]) : NULL;
    uint32_t offset; /* stands just before the landing */
    memcpy(&offset, (const char *)frame->landing - sizeof offset, sizeof offset);
    return code_cache_at(offset);
}

void arcs_forget(void) {
    carried.arc_count = 0;
    map_free(&carried.slow_arcs);
    map_free(&carried.first_ordinals);
}
