#include "record/costs/costs.h"

#include "symbols/sort.h"

#include <pthread.h>

enum { ROWS_WORTH_A_THREAD = 50 * 1000 };

struct ledger ledger_make(size_t columns) {
    return (struct ledger){
        .pages = {[PAGE_SELF] = table_make(sizeof(uint32_t), columns),
                  [PAGE_ARCS] = table_make(sizeof(uint32_t), ARC_INCLUSIVE + columns),
                  [PAGE_JUMPS] = table_make(sizeof(uint32_t), 1)},
        .stack_self = table_make(sizeof(struct stack_line), columns),
        .stack_calls = table_make(sizeof(context_id), 1),
    };
}

void ledger_free(struct ledger *ledger) {
    for (int page = 0; page < PAGE_KINDS; page++)
        table_free(&ledger->pages[page]);
    table_free(&ledger->stack_self);
    table_free(&ledger->stack_calls);
}

size_t ledger_rows(const struct ledger *ledger) {
    size_t rows = ledger->stack_self.count + ledger->stack_calls.count;
    for (int page = 0; page < PAGE_KINDS; page++)
        rows += ledger->pages[page].count;
    return rows;
}

void ledger_sum(const struct ledger *ledger, int64_t *totals) {
    const struct table *self = &ledger->pages[PAGE_SELF];
    for (size_t row = 0; row < self->count; row++)
        add_saturating(totals, table_values(self, row), self->width);
}

static void set_row(struct pen *pen, enum ledger_page page, uint32_t id, uint32_t value) {
    size_t known = pen->rows[page].count;
    if (id >= known) {
        size_t needed = (size_t)id + 1024;
        VEC_RESERVE(&pen->rows[page], needed);
        memset(pen->rows[page].items + known, 0, (needed - known) * sizeof(uint32_t));
        pen->rows[page].count = needed;
    }
    pen->rows[page].items[id] = value;
}

void pen_open(struct pen *pen, struct ledger *ledger) {
    pen->ledger = ledger;
    for (int page = 0; page < PAGE_KINDS; page++)
        for (uint32_t row = 0; row < ledger->pages[page].count; row++)
            set_row(pen, page, ledger_id(ledger, page, row), row + 1);
}

void pen_close(struct pen *pen) {
    for (int page = 0; page < PAGE_KINDS; page++)
        for (size_t row = 0; row < pen->ledger->pages[page].count; row++)
            pen->rows[page].items[ledger_id(pen->ledger, page, row)] = 0;
    pen->ledger = NULL;
}

void pen_free(struct pen *pen) {
    for (int page = 0; page < PAGE_KINDS; page++)
        VEC_FREE(&pen->rows[page]);
}

uint32_t pen_add_row(struct pen *pen, enum ledger_page page, uint32_t id) {
    uint32_t row = table_append(&pen->ledger->pages[page], &id);
    set_row(pen, page, id, row + 1);
    return row + 1;
}

static void add_table(struct table *into, const struct table *from) {
    for (size_t row = 0; row < from->count; row++) {
        uint32_t sum = table_intern(into, table_key(from, row));
        add_saturating(table_values(into, sum), table_values(from, row), from->width);
    }
}

void ledger_move(struct ledger *into, struct ledger *from, struct pen *pen) {
    if (!ledger_rows(from))
        return;
    if (!ledger_rows(into)) {
        struct ledger empty = *into;
        *into = *from;
        *from = empty;
        return;
    }
    pen_open(pen, into);
    for (int page = 0; page < PAGE_KINDS; page++)
        for (size_t row = 0; row < from->pages[page].count; row++)
            add_saturating(pen_row(pen, page, ledger_id(from, page, row)),
                           table_values(&from->pages[page], row), from->pages[page].width);
    pen_close(pen);
    add_table(&into->stack_self, &from->stack_self);
    add_table(&into->stack_calls, &from->stack_calls);
    ledger_free(from);
}

struct publisher {
    const struct ledger *ledger;
    const struct atlas *atlas;
    const struct pen *pen;
    struct namer *namer;
    struct profile *p;
    unit_id unit;
};

struct ranked {
    uint64_t rank;
    uint64_t id;
};

typedef VEC(struct ranked) ranked_list;

/* Near enough to the order of function and address, which makes files small and reports fast. */
static uint64_t rank_of(const struct atlas *atlas, uint32_t stretch_id) {
    struct stretch stretch = atlas_stretch(atlas, stretch_id);
    uint64_t start = atlas_routine(atlas, stretch.routine).address >> STRETCH_BITS;
    return (uint64_t)stretch.routine << 12 | (((stretch.address >> STRETCH_BITS) - start) & 0xfff);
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

static void append(struct table *table, const void *key, const int64_t *values) {
    if (has_cost(values, table->width))
        copy_costs(table_values(table, table_append(table, key)), values, table->width);
}

/* The compiler's built-in is a call where popcnt cannot be assumed. */
static uint32_t count_bits(uint32_t bits) {
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

/* Where the rows of a stretch go: from `first` on, one for each bit of `offsets`. */
struct berth {
    uint32_t first, offsets;
};

static const int64_t *self_costs(const struct publisher *b, uint32_t spot) {
    uint32_t row = pen_find(b->pen, PAGE_SELF, spot);
    return row ? table_values(&b->ledger->pages[PAGE_SELF], row - 1) : NULL;
}

/* Adds the rows to the profile, unfilled, and returns their berths by stretch. */
static struct berth *make_berths(const struct publisher *b, size_t spot_count) {
    struct berth *berths = xcalloc(b->atlas->stretches.count, sizeof *berths);
    for (uint32_t id = 1; id < spot_count; id++) {
        const int64_t *costs = self_costs(b, id);
        struct spot spot = b->atlas->spots.items[id];
        if (costs && has_cost(costs, b->p->self.width))
            berths[spot.stretch].offsets |= 1U << spot.offset;
    }
    ranked_list order = {0};
    for (uint32_t stretch = 0; stretch < b->atlas->stretches.count; stretch++)
        if (berths[stretch].offsets)
            VEC_PUSH(&order, (struct ranked){rank_of(b->atlas, stretch), stretch});
    VEC_SORT_BY_ADDRESS(&order);
    size_t end = b->p->self.count;
    for (size_t i = 0; i < order.count; i++) {
        /* Once a routine is named, its places only read the namer, from any thread. */
        namer_func(b->namer,
                   (uint32_t)atlas_stretch(b->atlas, (uint32_t)order.items[i].id).routine);
        berths[order.items[i].id].first = (uint32_t)end;
        end += count_bits(berths[order.items[i].id].offsets);
    }
    table_extend(&b->p->self, end - b->p->self.count);
    VEC_FREE(&order);
    return berths;
}

/* The rows of self costs, for a thread to fill in. */
struct share {
    const struct publisher *b;
    struct berth *berths;
    uint32_t end; /* of the spots */
};

/* Going through the spots in their own order, and scattering the rows, misses the CPU's cache far
 * less than gathering them would. */
static void *fill_rows(void *context) {
    const struct share share = *(const struct share *)context;
    const struct publisher *b = share.b;
    const struct table *self = &b->p->self;
    struct self_key *keys = (struct self_key *)(void *)self->keys;
    for (uint32_t id = 1; id < share.end; id++) {
        const int64_t *costs = self_costs(b, id);
        if (!costs || !has_cost(costs, self->width))
            continue;
        struct spot spot = b->atlas->spots.items[id];
        struct berth berth = share.berths[spot.stretch];
        size_t row = berth.first + count_bits(berth.offsets & ((1U << spot.offset) - 1));
        keys[row] = (struct self_key){namer_place(b->namer, id), b->unit, {0}};
        copy_costs(table_values(self, row), costs, self->width);
    }
    return NULL;
}

static struct share lay_out_rows(const struct publisher *b) {
    uint32_t end = 0;
    for (size_t row = 0; row < b->ledger->pages[PAGE_SELF].count; row++)
        end = MAX(end, ledger_id(b->ledger, PAGE_SELF, row) + 1);
    return (struct share){b, make_berths(b, end), end};
}

static void publish_arcs(const struct publisher *b) {
    const struct table *arcs = &b->ledger->pages[PAGE_ARCS];
    ranked_list order = {0};
    for (size_t row = 0; row < arcs->count; row++) {
        uint32_t site = atlas_arc(b->atlas, ledger_id(b->ledger, PAGE_ARCS, row)).site;
        if (site)
            VEC_PUSH(&order,
                     (struct ranked){rank_of(b->atlas, b->atlas->spots.items[site].stretch), row});
    }
    VEC_SORT_BY_ADDRESS(&order);
    for (size_t i = 0; i < order.count; i++) {
        size_t row = order.items[i].id;
        struct atlas_arc arc = atlas_arc(b->atlas, ledger_id(b->ledger, PAGE_ARCS, row));
        struct arc_key key = {namer_place(b->namer, arc.site), b->unit,
                              namer_func(b->namer, arc.callee)};
        append(&b->p->arcs, &key, table_values(arcs, row));
    }
    VEC_FREE(&order);
}

static void publish_jumps(const struct publisher *b) {
    const struct table *jumps = &b->ledger->pages[PAGE_JUMPS];
    for (size_t row = 0; row < jumps->count; row++) {
        struct atlas_jump jump = atlas_jump(b->atlas, ledger_id(b->ledger, PAGE_JUMPS, row));
        int64_t taken = *table_values(jumps, row), counts[JUMP_WIDTH] = {taken, taken};
        const int64_t *costs = self_costs(b, jump.from);
        if (jump.is_conditional && costs)
            counts[JUMP_EXECUTED] = costs[0];
        struct jump_key key = {namer_place(b->namer, jump.from), namer_place(b->namer, jump.to),
                               b->unit, jump.is_conditional};
        append(&b->p->jumps, &key, counts);
    }
}

static void publish_stacks(const struct publisher *b) {
    const struct table *self = &b->ledger->stack_self, *calls = &b->ledger->stack_calls;
    for (size_t row = 0; row < self->count; row++) {
        const struct stack_line *line = table_key(self, row);
        struct self_key key = {namer_place(b->namer, line->spot), b->unit, line->context};
        key.place.address = 0;
        key.place.func = profile_context(b->p, line->context)->func;
        append(&b->p->stack_self, &key, table_values(self, row));
    }
    for (size_t row = 0; row < calls->count; row++) {
        struct stack_calls_key key = {b->unit, *(const context_id *)table_key(calls, row)};
        append(&b->p->stack_calls, &key, table_values(calls, row));
    }
}

void ledger_publish(struct ledger *ledger, unit_id unit, const struct atlas *atlas,
                    struct namer *namer, struct pen *pen) {
    struct publisher b = {ledger, atlas, pen, namer, namer_settle(namer), unit};
    pen_open(pen, ledger);
    struct share self = lay_out_rows(&b);
    pthread_t helper;
    bool has_helper = ledger->pages[PAGE_SELF].count > ROWS_WORTH_A_THREAD &&
                      pthread_create(&helper, NULL, fill_rows, &self) == 0;
    if (!has_helper)
        fill_rows(&self);
    publish_arcs(&b);
    publish_jumps(&b);
    publish_stacks(&b);
    if (has_helper)
        pthread_join(helper, NULL);
    free(self.berths);
    pen_close(pen);
}
