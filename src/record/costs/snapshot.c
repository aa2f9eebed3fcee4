#include "record/costs/snapshot.h"

#include "record/costs/costs.h"
#include "record/costs/derived.h"

enum { FIRST_FRAMES = 64, MOST_ENTRY_WORDS = 1 << 24 };
_Static_assert(ARC_COUNTER_EVENTS + EVENT_KINDS < 1 << 6, "a listed entry has its width");

int64_t *count_list_extend(count_list *values, size_t count) {
    if (count > values->count) {
        VEC_RESERVE(values, count);
        memset(values->items + values->count, 0, (count - values->count) * sizeof *values->items);
        values->count = count;
    }
    return values->items;
}

static struct frame *frame_at(const struct snapshot *s, size_t index) {
    return (struct frame *)(s->frames.items + index * s->frame_words);
}

static size_t frame_count(const struct snapshot *s) {
    return s->frames.count / s->frame_words;
}

static void read_frames(struct snapshot *s, const struct snapshot_source *from) {
    s->frames.count = 0;
    for (size_t piece = FIRST_FRAMES * s->frame_words;; piece = MIN(2 * piece, s->frames.count)) {
        size_t end = s->frames.count + piece;
        VEC_RESERVE(&s->frames, end);
        session_read(from->file, from->block, THREAD_FRAMES + 8 * s->frames.count,
                     s->frames.items + s->frames.count, 8 * piece);
        for (; s->frames.count < end; s->frames.count += s->frame_words)
            if (!s->frames.items[s->frames.count])
                return;
    }
}

/* A call that returned while the counters were copied may be in them already. */
static void keep_lasting_frames(struct snapshot *s, const struct snapshot_source *from) {
    uint64_t *now = xreallocarray(NULL, s->frames.count, 8);
    session_read(from->file, from->block, THREAD_FRAMES, now, 8 * s->frames.count);
    size_t same = 0;
    while (same < s->frames.count && now[same] == s->frames.items[same])
        same++;
    s->frames.count = same - same % s->frame_words;
    free(now);
}

/* Of an entry that has been listed. */
static bool is_context(const struct snapshot *s, uint32_t id, uint32_t below) {
    if (id < ROOT_ENTRY || id >= below)
        return false;
    uint32_t number = snapshot_entry(s, id)->context;
    return number < s->contexts.count && s->contexts.items[number] == id;
}

static bool is_in_gap(const struct snapshot *s, uint32_t id) {
    return id > s->gap_start && id <= s->gap_end;
}

static bool names_context(const struct snapshot *s, uint32_t id, uint32_t below) {
    return !is_in_gap(s, id) && is_context(s, id, below);
}

/* False if the entries must end before it. Those of its stretch of the table lie under `end`. */
static bool list_entry(struct snapshot *s, const struct code *code, uint32_t id, uint32_t end) {
    struct context_entry *entry = snapshot_entry(s, id);
    if (entry->key.ordinal >= LAYER_END(code->context_counters))
        return false; /* its record may still be on its way */
    const struct context_counter *counter = code_context_counter(code, entry->key.ordinal);
    bool is_first = entry->context == id;
    if (!entry->key.ordinal || entry->width != counter->width ||
        id + entry_size(entry) - ENTRY_HEADER_WORDS > end || !names_context(s, entry->parent, id) ||
        (!is_first && counter->arc &&
         (entry->context == ROOT_ENTRY || !names_context(s, entry->context, id)))) {
        /* So may that of a pinned entry that it refers to. */
        s->is_damaged |= !is_in_gap(s, entry->parent) && !is_in_gap(s, entry->context);
        return false;
    }
    s->listed.items[s->listed.count++] =
        (struct listed_entry){id,
                              entry->width,
                              counter->is_path,
                              counter->has_folded,
                              snapshot_entry(s, entry->parent)->context,
                              counter->counter,
                              counter->arc};
    if (!counter->arc) {
        entry->context = 0;
    } else if (is_first) {
        entry->context = (uint32_t)s->contexts.count;
        s->contexts.items[s->contexts.count++] = id;
    } else {
        entry->context = snapshot_entry(s, entry->context)->context;
    }
    return true;
}

/* Returns where the last one that was listed ends. */
static uint32_t list_stretch(struct snapshot *s, const struct code *code, uint32_t start,
                             uint32_t end) {
    while (start + ENTRY_HEADER_WORDS < end && list_entry(s, code, start + ENTRY_HEADER_WORDS, end))
        start += entry_size(snapshot_entry(s, start + ENTRY_HEADER_WORDS));
    return start;
}

static void read_entries(struct snapshot *s, const struct snapshot_source *from) {
    size_t count = from->config->contexts == CONTEXTS_NONE ? 0 : s->thread.entry_words;
    s->entries.count = 0;
    s->gap_start = s->thread.gap_start;
    s->gap_end = s->thread.gap_end;
    bool is_sound = !count || (count <= MOST_ENTRY_WORDS && s->gap_start >= ROOT_ENTRY &&
                               s->gap_start <= s->gap_end && s->gap_end <= count);
    s->is_damaged |= !is_sound;
    if (!is_sound || count < ENTRY_HEADER_WORDS || s->thread.epoch == from->flushed->epoch)
        return;
    VEC_RESERVE(&s->entries, count);
    s->entries.count = count;
    uint64_t start = THREAD_COUNTERS + 8 * (uint64_t)s->thread.entries_start;
    session_read(from->file, from->block, start, s->entries.items, 8 * (size_t)s->gap_start);
    session_read(from->file, from->block, start + 8 * (uint64_t)s->gap_end,
                 s->entries.items + s->gap_end, 8 * (count - s->gap_end));
}

static void list_entries(struct snapshot *s, const struct code *code) {
    s->listed.count = s->contexts.count = 0;
    if (!s->entries.count)
        return;
    size_t most = (s->entries.count - (s->gap_end - s->gap_start)) / (ENTRY_HEADER_WORDS + 1) + 1;
    VEC_RESERVE(&s->listed, most);
    VEC_RESERVE(&s->contexts, most);
    *snapshot_entry(s, ROOT_ENTRY) = (struct context_entry){0};
    VEC_PUSH(&s->contexts, ROOT_ENTRY);
    /* Where the pinned entries are cut short, those after the gap are no newer for that. */
    s->gap_start = list_stretch(s, code, ROOT_ENTRY, s->gap_start);
    list_stretch(s, code, s->gap_end, (uint32_t)s->entries.count);
}

static void add_entries(const struct snapshot *s, int64_t *counters) {
    for (size_t i = 0; i < s->listed.count; i++) {
        const struct listed_entry *entry = &s->listed.items[i];
        add_saturating(counters + entry->counter, s->entries.items + entry->id, entry->width);
    }
}

static void read_header(struct snapshot *s, const struct snapshot_source *from) {
    struct thread_block *thread = &s->thread;
    session_read(from->file, from->block, 0, thread, sizeof *thread);
    uint32_t seal = thread->seal;
    s->is_exact = seal == SEAL_STOPPED ? from->is_stopped : seal == SEAL_RESTING && from->has_ended;
    s->is_damaged = (seal != SEAL_OPEN && seal != SEAL_RESTING && seal != SEAL_STOPPED) ||
                    (thread->is_collecting | thread->is_unbalanced) > 1 ||
                    thread->profiler_ns > (uint64_t)from->largest_count;
    if (s->is_damaged)
        thread->lifetimes = thread->profiler_ns = 0;
}

/* Sets those to zero that no run so short can have reached. Only a call's costs can be any larger.
 */
static void bound_counters(struct snapshot *s, const struct snapshot_source *from,
                           const struct path_edge *edge, int64_t *counters) {
    size_t count = edge->kind == EDGE_COST ? events_count(edge->detail) : 1;
    for (size_t i = 0; i < count; i++) {
        if (counters[i] > from->largest_count || counters[i] < -from->largest_count) {
            counters[i] = 0;
            s->is_damaged = true;
        }
    }
}

static void read_block(struct snapshot *s, const struct snapshot_source *from) {
    s->frame_words = frame_size(from->config) / 8;
    read_frames(s, from);
    read_header(s, from);
    s->counters.count = from->code->counter_count;
    VEC_RESERVE(&s->counters, s->counters.count);
    session_read(from->file, from->block, THREAD_COUNTERS, s->counters.items,
                 8 * s->counters.count);
    read_entries(s, from);
    keep_lasting_frames(s, from);
}

static void identify_calls(struct snapshot *s, const struct code *code) {
    struct table landings = table_make(sizeof(uint32_t), 1);
    uint64_t filter[64] = {0}; /* spares most calls the look-up */
    for (size_t i = 0; i < frame_count(s); i++) {
        uint32_t landing = (uint32_t)frame_at(s, i)->landing;
        VEC_PUSH(&s->open, (struct open_call){table_intern(&landings, &landing), 0, NO_COUNTER});
        filter[landing / 64 % 64] |= 1ULL << landing % 64;
    }
    for (size_t id = 1; s->open.count && id < LAYER_END(code->calls); id++) {
        uint32_t landing = code_arc(code, id)->landing, row;
        if (filter[landing / 64 % 64] >> landing % 64 & 1 && table_find(&landings, &landing, &row))
            *table_values(&landings, row) = (int64_t)id;
    }
    for (size_t i = 0; i < s->open.count; i++) {
        const struct frame *frame = frame_at(s, i);
        uint32_t *call = &s->open.items[i].call;
        *call = frame_is_slow(frame) ? frame->arc : (uint32_t)*table_values(&landings, *call);
        if (*call >= LAYER_END(code->calls))
            *call = 0;
    }
    table_free(&landings);
}

static int compare_id(const void *id, const void *entry) {
    return COMPARE(*(const uint32_t *)id, (uint32_t)((const struct listed_entry *)entry)->id);
}

/* The frame's entry, if it is listed and has that counter; or 0. */
static uint32_t entry_of_frame(const struct snapshot *s, const struct frame *frame,
                               size_t counter) {
    const struct listed_entry *entry =
        s->listed.count
            ? bsearch(&frame->entry, s->listed.items, s->listed.count, sizeof *entry, compare_id)
            : NULL;
    return entry && entry->arc && entry->counter == counter ? entry->id : 0;
}

/* In their entries, or else straight in the counters. */
static void count_open_calls(struct snapshot *s, const struct code *code) {
    for (size_t i = 0; i < s->open.count; i++) {
        struct open_call *open = &s->open.items[i];
        if (!open->call)
            continue;
        const int64_t one = 1;
        open->counter = code_arc(code, open->call)->counter;
        open->entry = entry_of_frame(s, frame_at(s, i), open->counter);
        int64_t *counters =
            open->entry ? s->entries.items + open->entry : s->counters.items + open->counter;
        add_saturating(counters + ARC_COUNTER_CALLS, &one, 1);
        if (!code_arc(code, open->call)->landing)
            add_saturating(&s->thread.slow_calls, &one, 1);
    }
}

struct counter_totals {
    uint64_t instructions, slow_calls;
};

/* Also bounds the counters. */
static struct counter_totals add_up(struct snapshot *s, const struct snapshot_source *from) {
    const struct code *code = from->code;
    struct counter_totals sum = {0};
    for (size_t id = 0; id < LAYER_END(code->edges); id++) {
        const struct path_edge *edge = code_edge(code, id);
        bool has_counter = edge->kind != EDGE_CHILD;
        if (has_counter)
            bound_counters(s, from, edge, s->counters.items + edge->counter);
        uint64_t count = has_counter ? (uint64_t)s->counters.items[edge->counter] : 0;
        if (count && edge->kind != EDGE_COST)
            sum.instructions +=
                count * (code_fragment(code, edge->fragment)->lead + edge->executed);
        else if (count && edge->detail & 1U << EVENT_IR)
            sum.instructions += count;
        if (edge->kind == EDGE_CALL && !code_arc(code, edge->detail)->landing)
            sum.slow_calls += count;
    }
    return sum;
}

static void cost_open_calls(struct snapshot *s, const struct snapshot_source *from,
                            uint64_t instructions) {
    size_t clocked = events_count(from->config->events & EVENTS_CLOCKED);
    uint64_t totals[EVENT_KINDS];
    memcpy(totals, s->thread.totals, sizeof totals);
    totals[0] = (uint64_t)s->thread.clock_offset + instructions;
    for (size_t i = s->open.count; i--;) {
        struct frame *frame = frame_at(s, i);
        const struct open_call *open = &s->open.items[i];
        uint32_t weight = frame_is_slow(frame) ? frame->weight : 1;
        if (frame_is_slow(frame) && !frame->arc)
            memcpy(totals, frame->start, clocked * sizeof *totals);
        for (size_t column = 0; column < clocked; column++) {
            int64_t *cost = &frame->start[column];
            /* A system call that the last recycling counted may have been undone by a signal. */
            int64_t least = s->is_exact && !column ? -1 : 0;
            int64_t elapsed = MAX((int64_t)(totals[column] - (uint64_t)*cost), least);
            *cost = 0;
            inclusive_add(cost, weight, elapsed);
            if (open->counter != NO_COUNTER)
                inclusive_add(s->counters.items + open->counter + ARC_COUNTER_EVENTS + column,
                              weight, elapsed);
            if (open->entry)
                inclusive_add(s->entries.items + open->entry + ARC_COUNTER_EVENTS + column, weight,
                              elapsed);
        }
    }
}

void snapshot_take(struct snapshot *s, const struct snapshot_source *from) {
    const count_list *flushed = &from->flushed->counters;
    s->open.count = 0;
    read_block(s, from);
    list_entries(s, from->code);
    add_saturating(s->counters.items, flushed->items, MIN(flushed->count, s->counters.count));
    identify_calls(s, from->code);
    if (s->thread.is_collecting)
        count_open_calls(s, from->code);
    derive_call_costs(s, from);
    add_entries(s, s->counters.items);
    struct counter_totals sum = add_up(s, from);
    s->is_damaged |= s->is_exact && (sum.instructions != (uint64_t)s->thread.instructions ||
                                     sum.slow_calls != (uint64_t)s->thread.slow_calls);
    if (s->thread.is_collecting)
        cost_open_calls(s, from, sum.instructions);
}

void snapshot_take_entries(struct snapshot *s, const struct snapshot_source *from) {
    s->open.count = 0;
    read_header(s, from);
    read_entries(s, from);
}

void snapshot_note_flush(struct snapshot *s, const struct snapshot_source *from) {
    list_entries(s, from->code);
    derive_call_costs(s, from);
    add_entries(s, count_list_extend(&from->flushed->counters, from->code->counter_count));
    from->flushed->epoch = s->thread.epoch;
}

void snapshot_free(struct snapshot *s) {
    VEC_FREE(&s->counters);
    VEC_FREE(&s->entries);
    VEC_FREE(&s->listed);
    VEC_FREE(&s->contexts);
    VEC_FREE(&s->open);
    VEC_FREE(&s->frames);
}

const int64_t *snapshot_cost(const struct snapshot *s, size_t open_call) {
    return frame_at(s, open_call)->start;
}
