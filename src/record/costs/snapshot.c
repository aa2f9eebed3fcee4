#include "record/costs/snapshot.h"

#include "record/costs/costs.h"

enum { NODE_COUNTERS = (sizeof(struct context_node) + 7) / 8, FIRST_FRAMES = 64 };

struct source {
    const struct session_file *file;
    uint64_t block;
    const struct code *code;
    const struct engine_config *config;
};

static struct frame *frame_at(const struct snapshot *s, size_t index) {
    return (struct frame *)(s->frames.items + index * s->frame_words);
}

static size_t frame_count(const struct snapshot *s) {
    return s->frames.count / s->frame_words;
}

static void read_frames(struct snapshot *s, const struct source *from) {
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
static void keep_lasting_frames(struct snapshot *s, const struct source *from) {
    uint64_t *now = xreallocarray(NULL, s->frames.count, 8);
    session_read(from->file, from->block, THREAD_FRAMES, now, 8 * s->frames.count);
    size_t same = 0;
    while (same < s->frames.count && now[same] == s->frames.items[same])
        same++;
    s->frames.count = same - same % s->frame_words;
    free(now);
}

static void read_block(struct snapshot *s, const struct source *from) {
    s->frame_words = frame_size(from->config) / 8;
    read_frames(s, from);
    session_read(from->file, from->block, 0, &s->thread, sizeof s->thread);
    s->counters.count = from->code->counter_count;
    if (from->config->context_limit) {
        /* A chunk or a node may end in a page that was never touched. */
        uint64_t end = session_extent(from->file, from->block, THREAD_SIMULATION);
        s->counters.count = MAX(end, THREAD_COUNTERS) / 8;
    }
    VEC_RESERVE(&s->counters, s->counters.count);
    session_read(from->file, from->block, THREAD_COUNTERS, s->counters.items,
                 8 * s->counters.count);
    keep_lasting_frames(s, from);
}

void snapshot_list_layers(struct snapshot *s, const struct code *code) {
    for (size_t end = LAYER_END(code->edges); code; end = code->edges.base, code = code->parent)
        VEC_PUSH(&s->banks, (struct bank){code->edges.items, end - code->edges.base, NULL});
}

static uint32_t func_of(const struct code *code, const struct path_edge *edge) {
    return edge->kind == EDGE_CALL ? code_arc(code, edge->detail)->caller
                                   : code_fragment(code, edge->fragment)->func;
}

/* Returns where each func's steps start in s->steps; they end where the next one's start. */
static size_t *group_edges(struct snapshot *s, const struct code *code) {
    size_t count = LAYER_END(code->edges), funcs = LAYER_END(code->funcs);
    size_t *starts = xcalloc(funcs + 2, sizeof *starts);
    for (size_t i = 0; i < count; i++)
        starts[func_of(code, code_edge(code, i)) + 2]++;
    for (size_t i = 1; i < funcs + 2; i++)
        starts[i] += starts[i - 1];
    VEC_RESERVE(&s->edges, count + 1);
    for (size_t i = 0; i < count; i++)
        s->edges.items[starts[func_of(code, code_edge(code, i)) + 1]++] = *code_edge(code, i);
    return starts;
}

static struct context_node *node_at(const struct snapshot *s, uint64_t context) {
    bool is_inside = context && context + NODE_COUNTERS <= s->counters.count;
    return is_inside ? (struct context_node *)(s->counters.items + context) : NULL;
}

/* In the copy, each node's `previous` becomes its position among the banks. */
static void list_contexts(struct snapshot *s, const struct code *code) {
    size_t *starts = group_edges(s, code), count = 0;
    const struct context_node *node = node_at(s, s->thread.last_context);
    for (; node && count < s->counters.count / NODE_COUNTERS; node = node_at(s, node->previous))
        count++;
    VEC_RESERVE(&s->banks, count);
    s->banks.count = count;
    for (uint32_t context = s->thread.last_context; count--;) {
        struct context_node *listed = node_at(s, context);
        struct bank *bank = &s->banks.items[count];
        if (!listed) { /* the list ran in a circle */
            s->banks.count = 0;
            break;
        }
        *bank = (struct bank){.node = listed};
        if (listed->func < LAYER_END(code->funcs)) {
            bank->edges = s->edges.items + starts[listed->func];
            bank->edge_count = starts[listed->func + 1] - starts[listed->func];
        }
        context = listed->previous;
        listed->previous = (uint32_t)count;
    }
    free(starts);
}

size_t snapshot_bank_of(const struct snapshot *s, uint64_t context) {
    const struct context_node *node = node_at(s, context);
    bool is_listed =
        node && node->previous < s->banks.count && s->banks.items[node->previous].node == node;
    return is_listed ? node->previous : NO_COUNTER;
}

static void identify_calls(struct snapshot *s, const struct code *code) {
    struct table landings = table_make(sizeof(uint32_t), 1);
    uint64_t filter[64] = {0}; /* spares most calls the look-up */
    for (size_t i = 0; i < frame_count(s); i++) {
        uint32_t landing = (uint32_t)frame_at(s, i)->landing;
        VEC_PUSH(&s->open, (struct open_call){table_intern(&landings, &landing), NO_COUNTER});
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

static void count_open_calls(struct snapshot *s, const struct source *from) {
    size_t width = ARC_COUNTER_EVENTS + event_column(from->config->events, EVENT_KINDS);
    for (size_t i = 0; i < s->open.count; i++) {
        struct open_call *open = &s->open.items[i];
        size_t bank = 0;
        if (from->config->context_limit)
            bank = snapshot_bank_of(s, (uint32_t)s->frames.items[(i + 1) * s->frame_words - 1]);
        if (!open->call || bank == NO_COUNTER)
            continue;
        uint32_t counter = code_arc(from->code, open->call)->counter;
        open->counter = snapshot_counter(s, &s->banks.items[bank], counter, width);
        if (open->counter != NO_COUNTER)
            s->counters.items[open->counter + ARC_COUNTER_CALLS]++;
    }
}

static uint64_t instructions_in(const struct snapshot *s, const struct code *code,
                                const struct bank *bank) {
    uint64_t sum = 0;
    for (const struct path_edge *edge = bank->edges; edge < bank->edges + bank->edge_count;
         edge++) {
        bool has_counter = edge->kind != EDGE_CHILD && edge->kind != EDGE_FOLDED;
        size_t counter = !has_counter ? NO_COUNTER : snapshot_counter(s, bank, edge->counter, 1);
        uint64_t count = counter == NO_COUNTER ? 0 : (uint64_t)s->counters.items[counter];
        if (count && edge->kind != EDGE_COST)
            sum += count * (code_fragment(code, edge->fragment)->lead + edge->executed);
        else if (count && edge->detail & 1U << EVENT_IR)
            sum += count;
    }
    return sum;
}

static void cost_open_calls(struct snapshot *s, const struct source *from) {
    size_t clocked = event_column(from->config->events, EVENT_FIRST_RARE);
    uint64_t totals[EVENT_FIRST_RARE];
    memcpy(totals, s->thread.totals, sizeof totals);
    totals[0] = (uint64_t)s->thread.clock_offset;
    for (size_t i = 0; i < s->banks.count; i++)
        totals[0] += instructions_in(s, from->code, &s->banks.items[i]);
    for (size_t i = s->open.count; i--;) {
        struct frame *frame = frame_at(s, i);
        int64_t weight = frame_is_slow(frame) ? frame->weight : 1;
        if (frame_is_slow(frame) && !frame->arc)
            memcpy(totals, frame->start, clocked * sizeof *totals);
        for (size_t column = 0; column < clocked; column++) {
            int64_t *cost = &frame->start[column];
            int64_t elapsed = (int64_t)(totals[column] - (uint64_t)*cost);
            if (__builtin_mul_overflow(MAX(elapsed, 0), weight, cost))
                *cost = INT64_MAX;
        }
        if (s->open.items[i].counter != NO_COUNTER)
            add_saturating(s->counters.items + s->open.items[i].counter + ARC_COUNTER_EVENTS,
                           frame->start, clocked);
    }
}

void snapshot_take(struct snapshot *s, const struct session_file *file, uint64_t block,
                   const struct code *code, const struct engine_config *config) {
    struct source from = {file, block, code, config};
    s->banks.count = s->open.count = 0;
    read_block(s, &from);
    if (config->context_limit)
        list_contexts(s, code);
    else
        snapshot_list_layers(s, code);
    identify_calls(s, code);
    if (s->open.count && s->thread.is_collecting) {
        count_open_calls(s, &from);
        cost_open_calls(s, &from);
    }
}

void snapshot_free(struct snapshot *s) {
    VEC_FREE(&s->counters);
    VEC_FREE(&s->banks);
    VEC_FREE(&s->open);
    VEC_FREE(&s->frames);
    VEC_FREE(&s->edges);
}

const int64_t *snapshot_cost(const struct snapshot *s, size_t open_call) {
    return frame_at(s, open_call)->start;
}
