/* Arcs: their counters, their records, and the way from a frame back to one. */
#include "engine/count/arcs.h"

#include "engine/count/counters.h"
#include "engine/runtime/channel.h"
#include "engine/translate/code_cache.h"

/* An arc whose frames the engine pushes and pops itself. One serves every such call. */
struct slow_arc {
    struct arc arc;
    uint32_t next; /* with the same site and callee */
};

static CARRIED struct map slow_arcs;
static uint32_t *arcs_by_id; /* never moves: signal handlers read it without the lock */
static CARRIED uint32_t arc_count;

static size_t index_size(void) {
    return (code_cache_notes_capacity() / sizeof(struct arc) + 1) * sizeof *arcs_by_id;
}

static void number(struct arc *arc, const struct call *call) {
    uint32_t counters = ARC_COUNTER_EVENTS + engine.event_count + has_contexts();
    *arc = (struct arc){*call, ++arc_count, counters_take(call->caller, counters)};
}

struct arc *arc_create(const struct call *call) {
    struct arc *arc = code_cache_alloc_note(sizeof *arc);
    number(arc, call);
    return arc;
}

void arc_announce(const struct arc *arc, const struct fragment *fragment, uint32_t executed,
                  uint32_t landing) {
    struct record_arc *record = channel_begin(RECORD_ARC, sizeof *record);
    record->site = arc->call.site;
    record->counter = arc->counter;
    record->fragment = fragment ? fragment->id : 0;
    record->executed = executed;
    record->caller = arc->call.caller ? arc->call.caller->id : 0;
    record->callee = arc->call.callee->id;
    record->landing = landing;
    channel_commit();
}

static struct arc *find_slow(const struct call *call) {
    uint32_t *first = map_at(&slow_arcs, call->site, call->callee->id);
    struct slow_arc *slow = cache_pointer(*first);
    for (; slow; slow = cache_pointer(slow->next))
        if (slow->arc.call.caller == call->caller && slow->arc.call.return_pc == call->return_pc)
            return &slow->arc;
    slow = code_cache_alloc_note(sizeof *slow);
    slow->next = *first;
    *first = cache_address(slow);
    number(&slow->arc, call);
    arc_announce(&slow->arc, NULL, 0, 0);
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
    arcs_by_id[arc->id] = cache_address(arc);
}

struct arc *frame_arc(const struct frame *frame) {
    if (frame_is_slow(frame))
        return frame->arc ? cache_pointer(arcs_by_id[frame->arc]) : NULL;
    uint32_t address; /* stands just before the landing */
    memcpy(&address, (const char *)frame->landing - sizeof address, sizeof address);
    return cache_pointer(address);
}

void arcs_forget(void) {
    arc_count = 0;
    map_free(&slow_arcs);
}
