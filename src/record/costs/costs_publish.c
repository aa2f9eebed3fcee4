/* Cost tables as rows of a profile. */
#include "record/costs/costs.h"

#include "model/teams.h"
#include "symbols/sort.h"

#include <pthread.h>

enum { ROWS_WORTH_A_THREAD = 50 * 1000 };

struct cost_publisher {
    const struct cost_tables *tables;
    const struct row_index *rows;
    struct publication to;
    struct profile *p;
};

struct ranked {
    uint64_t rank;
    uint64_t id;
};

typedef VEC(struct ranked) ranked_list;

/* Near enough to the order of function and address, which makes files small and reports fast. */
static uint64_t rank_of(const struct code_index *index, uint32_t chunk_id) {
    struct code_chunk chunk = code_index_chunk(index, chunk_id);
    uint64_t start = code_index_func(index, chunk.key).address >> CHUNK_BITS;
    return (uint64_t)chunk.key << 12 | (((chunk.address >> CHUNK_BITS) - start) & 0xfff);
}

/* A cost below zero can only be left over from a count taken while its thread ran. */
static bool has_cost(const int64_t *values, size_t count) {
    bool any = false;
    for (size_t i = 0; i < count; i++)
        any |= values[i] > 0;
    return any;
}

static void copy_costs(int64_t *to, const int64_t *from, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] = MAX(from[i], 0);
}

static size_t events_of(const struct cost_publisher *b) {
    return b->tables->of[TABLE_SELF].width;
}

/* The compiler's built-in is a call where popcnt cannot be assumed. */
static uint32_t count_bits(uint32_t bits) {
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

/* Where the rows of a chunk go: from `first` on, one for each bit of `offsets`. */
struct chunk_rows {
    uint32_t first, offsets;
};

static const int64_t *self_costs(const struct cost_publisher *b, uint32_t instruction) {
    uint32_t row = row_index_find(b->rows, TABLE_SELF, instruction);
    return row ? table_values(&b->tables->of[TABLE_SELF], row - 1) : NULL;
}

/* Adds the rows to the profile, unfilled, and returns their places by chunk. */
static struct chunk_rows *place_chunks(const struct cost_publisher *b, size_t instruction_count) {
    struct chunk_rows *placed = xcalloc(b->to.index->chunks.count, sizeof *placed);
    for (uint32_t id = 1; id < instruction_count; id++) {
        const int64_t *costs = self_costs(b, id);
        struct indexed_instruction instruction = b->to.index->instructions.items[id];
        if (costs && has_cost(costs, events_of(b)))
            placed[instruction.chunk].offsets |= 1U << instruction.offset;
    }
    ranked_list order = {0};
    for (uint32_t chunk = 0; chunk < b->to.index->chunks.count; chunk++)
        if (placed[chunk].offsets)
            VEC_PUSH(&order, (struct ranked){rank_of(b->to.index, chunk), chunk});
    VEC_SORT_BY_ADDRESS(&order);
    size_t end = b->p->self.count;
    for (size_t i = 0; i < order.count; i++) {
        /* Once a func is named, its places only read the symbolizer, from any thread. */
        symbolizer_func(b->to.symbolizer,
                        (uint32_t)code_index_chunk(b->to.index, (uint32_t)order.items[i].id).key);
        placed[order.items[i].id].first = (uint32_t)end;
        end += count_bits(placed[order.items[i].id].offsets);
    }
    table_extend(&b->p->self, end - b->p->self.count);
    VEC_FREE(&order);
    return placed;
}

/* The rows of self costs, for a thread to fill in. */
struct self_rows {
    const struct cost_publisher *b;
    struct chunk_rows *placed;
    uint32_t end; /* of the instructions */
};

/* Going through the instructions in their own order, and scattering the rows, misses the CPU's
 * cache far less than gathering them would. */
static void *fill_rows(void *context) {
    const struct self_rows share = *(const struct self_rows *)context;
    const struct cost_publisher *b = share.b;
    const struct table *self = &b->p->self;
    struct self_key *keys = (struct self_key *)(void *)self->keys;
    for (uint32_t id = 1; id < share.end; id++) {
        const int64_t *costs = self_costs(b, id);
        if (!costs || !has_cost(costs, events_of(b)))
            continue;
        struct indexed_instruction instruction = b->to.index->instructions.items[id];
        struct chunk_rows chunk_rows = share.placed[instruction.chunk];
        size_t row =
            chunk_rows.first + count_bits(chunk_rows.offsets & ((1U << instruction.offset) - 1));
        keys[row] = (struct self_key){symbolizer_place(b->to.symbolizer, id), b->to.unit, {0}};
        if (events_of(b) < self->width)
            memset(table_values(self, row), 0, self->width * sizeof *costs);
        copy_costs(table_values(self, row) + b->to.first_event, costs, events_of(b));
    }
    return NULL;
}

static struct self_rows lay_out_rows(const struct cost_publisher *b) {
    uint32_t end = 0;
    for (size_t row = 0; row < b->tables->of[TABLE_SELF].count; row++)
        end = MAX(end, cost_tables_id(b->tables, TABLE_SELF, row) + 1);
    return (struct self_rows){b, place_chunks(b, end), end};
}

static void publish_arcs(const struct cost_publisher *b) {
    const struct table *arcs = &b->tables->of[TABLE_ARCS];
    ranked_list order = {0};
    for (size_t row = 0; row < arcs->count; row++) {
        uint32_t site =
            code_index_arc(b->to.index, cost_tables_id(b->tables, TABLE_ARCS, row)).site;
        if (site)
            VEC_PUSH(&order,
                     (struct ranked){
                         rank_of(b->to.index, b->to.index->instructions.items[site].chunk), row});
    }
    VEC_SORT_BY_ADDRESS(&order);
    for (size_t i = 0; i < order.count; i++) {
        size_t row = order.items[i].id;
        struct indexed_arc arc =
            code_index_arc(b->to.index, cost_tables_id(b->tables, TABLE_ARCS, row));
        struct arc_key key = {symbolizer_place(b->to.symbolizer, arc.site), b->to.unit,
                              symbolizer_func(b->to.symbolizer, arc.callee)};
        const int64_t *values = table_values(arcs, row);
        if (!has_cost(values, arcs->width))
            continue;
        int64_t *added = table_append_sized(&b->p->arcs, &key, sizeof key);
        added[ARC_CALLS] = MAX(values[ARC_CALLS], 0);
        copy_costs(added + ARC_INCLUSIVE + b->to.first_event, values + ARC_INCLUSIVE, events_of(b));
    }
    VEC_FREE(&order);
}

static void publish_jumps(const struct cost_publisher *b) {
    const struct table *jumps = &b->tables->of[TABLE_JUMPS];
    for (size_t row = 0; row < jumps->count; row++) {
        struct indexed_jump jump =
            code_index_jump(b->to.index, cost_tables_id(b->tables, TABLE_JUMPS, row));
        int64_t taken = *table_values(jumps, row), counts[JUMP_WIDTH] = {taken, taken};
        const int64_t *costs = self_costs(b, jump.from);
        if (jump.is_conditional && costs)
            counts[JUMP_EXECUTED] = costs[0];
        struct jump_key key = {symbolizer_place(b->to.symbolizer, jump.from),
                               symbolizer_place(b->to.symbolizer, jump.to), b->to.unit,
                               jump.is_conditional};
        if (has_cost(counts, JUMP_WIDTH))
            copy_costs(table_append_sized(&b->p->jumps, &key, sizeof key), counts, JUMP_WIDTH);
    }
}

static void publish_origin(const struct cost_publisher *b) {
    for (uint32_t i = 0; i < ORIGIN_CALLS && b->tables->origin[i]; i++)
        table_append(
            &b->p->thread_starts,
            &(struct thread_start){symbolizer_place(b->to.symbolizer, b->tables->origin[i]),
                                   b->to.unit, i + 1});
}

void cost_tables_publish(struct cost_tables *tables, struct publication to, struct row_index *rows,
                         bool empties) {
    /* The contexts go first, so that the other rows can have their memory. */
    context_tree_publish(&tables->contexts, to);
    if (empties)
        context_tree_free(&tables->contexts);
    struct cost_publisher b = {tables, rows, to, symbolizer_settle(to.symbolizer)};
    row_index_open(rows, tables);
    struct self_rows self = lay_out_rows(&b);
    pthread_t helper;
    bool has_helper = tables->of[TABLE_SELF].count > ROWS_WORTH_A_THREAD &&
                      pthread_create(&helper, NULL, fill_rows, &self) == 0;
    if (!has_helper)
        fill_rows(&self);
    publish_arcs(&b);
    publish_jumps(&b);
    publish_origin(&b);
    if (has_helper)
        pthread_join(helper, NULL);
    free(self.placed);
    row_index_close(rows);
    to.first_event += events_of(&b);
    if (tables->heap)
        cost_tables_publish(tables->heap, to, rows, empties);
    if (empties)
        cost_tables_free(tables);
}
