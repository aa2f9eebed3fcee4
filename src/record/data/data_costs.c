#include "record/data/data_costs.h"

#include "model/data.h"
#include "protocol/data.h"
#include "record/session/threads.h"
#include "symbols/variables.h"

#include <assert.h>
#include <unistd.h>

static_assert((int)SHARED_LINE == MOVED_LINE_SIZE && (int)SITE_TRUE_MOVES == MOVES_TRUE &&
                  DATA_D1MR + SITE_DLMW == DATA_DLMW,
              "rows are copied as they are");

struct table data_costs_make(void) {
    return table_make(sizeof(struct data_key), DATA_EVENTS);
}

void data_costs_move(struct table *into, struct table *from) {
    for (size_t row = 0; row < from->count; row++)
        add_saturating(table_values(into, table_intern(into, table_key(from, row))),
                       table_values(from, row), DATA_EVENTS);
    table_free(from);
}

void data_seen_free(struct data_seen *seen) {
    VEC_FREE(&seen->named_accesses);
    VEC_FREE(&seen->heap_accesses);
    VEC_FREE(&seen->rows);
    VEC_FREE(&seen->heap_calls);
}

/* ---- Harvesting ---- */

struct data_harvest {
    struct recorder *r;
    struct process *p;
    struct recorded_thread *thread;
    struct table *into;
};

static void read_part(const struct data_harvest *h, size_t offset, void *to, size_t size) {
    session_read(&h->r->file, h->thread->block, THREAD_DATA + offset, to, size);
}

static size_t named_ids(const struct recorder *r) {
    return FIRST_GLOBAL_ID + r->modules.globals.all.count;
}

/* The row of `heap_calls`, plus 1, for one of the process's stacks. A thread itself has none. */
static uint32_t find_heap_call(const struct data_harvest *h, uint32_t stack) {
    const struct heap_call *calls = h->p->heap.calls.items;
    int64_t *known = count_list_extend(&h->thread->data_seen.heap_calls, h->p->heap.calls.count);
    id_list unknown = {0};
    for (; stack && !known[stack]; stack = calls[stack].parent)
        VEC_PUSH(&unknown, stack);
    uint32_t call = (uint32_t)known[stack];
    while (unknown.count) {
        stack = unknown.items[--unknown.count];
        struct heap_call_key key = {call, code_index_arc(&h->r->index, calls[stack].arc).site};
        known[stack] = call = table_intern(&h->r->heap_calls, &key) + 1;
    }
    VEC_FREE(&unknown);
    return call;
}

/* The session's number for one of the process's data. False if that is not known, or not yet. */
static bool find_datum(const struct data_harvest *h, uint32_t *datum) {
    if (*datum <= FIRST_HEAP_ID || *datum - FIRST_HEAP_ID >= h->p->heap.calls.count)
        return *datum < named_ids(h->r);
    *datum = FIRST_HEAP_ID + find_heap_call(h, *datum - FIRST_HEAP_ID) - 1;
    return true;
}

/* Adds the growth of some counts from `first` on, and brings `seen` up to date. */
static void take_counts(const struct data_harvest *h, const struct data_key *key, size_t first,
                        const int64_t *now, int64_t *seen, size_t count) {
    const int64_t beyond_any_run = (int64_t)1 << 48;
    for (size_t i = 0; i < count; i++) {
        if (now[i] > beyond_any_run || now[i] < 0) {
            process_note_damage(h->r, h->p, DAMAGE_COUNTS, "counters");
        } else if (now[i] > seen[i]) {
            table_values(h->into, table_intern(h->into, key))[first + i] += now[i] - seen[i];
            seen[i] = now[i];
        }
    }
}

static void take_accesses(const struct data_harvest *h, uint32_t first, size_t count,
                          count_list *seen) {
    int64_t(*now)[2] = xreallocarray(NULL, count, sizeof(struct datum_accesses));
    read_part(h, offsetof(struct data_block, accesses) + first * sizeof *now, now,
              count * sizeof *now);
    for (size_t i = 0; i < count; i++) {
        struct data_key key = {.datum = first + (uint32_t)i};
        if ((now[i][0] || now[i][1]) && find_datum(h, &key.datum))
            take_counts(h, &key, DATA_DR, now[i], count_list_extend(seen, 2 * i + 2) + 2 * i, 2);
    }
    free(now);
}

/* False if the row refers to what the recorder has not heard of. */
static bool find_key(const struct data_harvest *h, const struct data_row *row,
                     struct data_key *key) {
    const struct data_site *site = &row->site;
    *key = (struct data_key){site->address,
                             row->offset,
                             0,
                             site->datum,
                             (uint16_t)site->size,
                             site->is_write != 0,
                             site->size ? h->thread->number : 0};
    if (!site->func || site->func >= LAYER_END(h->p->code->funcs) || site->size > SHARED_LINE ||
        !find_datum(h, &key->datum))
        return false;
    const struct loaded_func *func = code_func(h->p->code, site->func);
    key->instruction = code_index_add_instruction(&h->r->index, func->key, site->pc - func->bias);
    return true;
}

static void take_rows(const struct data_harvest *h) {
    uint32_t count = 0;
    read_part(h, offsetof(struct data_block, row_count), &count, sizeof count);
    count = MIN(count, MOST_DATA_ROWS);
    struct data_row *rows = xreallocarray(NULL, count, sizeof *rows);
    read_part(h, offsetof(struct data_block, rows), rows, count * sizeof *rows);
    int64_t *seen = count_list_extend(&h->thread->data_seen.rows, (size_t)count * SITE_COUNTS);
    for (uint32_t id = 0; id < count; id++, seen += SITE_COUNTS) {
        struct data_key key = {.size = id == ROW_OF_OTHER_MOVES};
        if (memcmp(seen, rows[id].counts, sizeof rows[id].counts) == 0 ||
            (id >= FIRST_DATA_ROW && !find_key(h, &rows[id], &key)))
            continue;
        take_counts(h, &key, key.size ? MOVES_FALSE : DATA_D1MR, rows[id].counts, seen,
                    key.size ? MOVE_KINDS : SITE_COUNTS);
        if (id == ROW_OF_OTHER_MISSES)
            process_warn(h->r, h->p,
                         "A thread missed on too many pairs of an instruction and a datum, so its "
                         "later ones count as other memory.");
    }
    free(rows);
}

void data_costs_harvest(struct recorder *r, struct process *p, struct recorded_thread *thread,
                        struct table *into) {
    const struct engine_config *config = &r->recording->engine;
    struct data_harvest h = {r, p, thread, into};
    if (!config->counts_data && !config->finds_sharing)
        return;
    long line = config->finds_sharing ? sysconf(_SC_LEVEL1_DCACHE_LINESIZE) : 0;
    if (line > SHARED_LINE)
        process_warn(r, p,
                     "This processor's cache lines have %ld bytes, but sharing is judged for lines "
                     "of %d. Some false sharing may be missed, and padding must be to %ld.",
                     line, SHARED_LINE, line);
    process_follow_heap(r, p);
    if (config->counts_data) {
        take_accesses(&h, 0, named_ids(r), &thread->data_seen.named_accesses);
        take_accesses(&h, FIRST_HEAP_ID, p->heap.calls.count, &thread->data_seen.heap_accesses);
    }
    take_rows(&h);
}

/* ---- Publishing ---- */

struct data_publisher {
    struct recorder *r;
    struct profile *p;
    unit_id unit;
    struct table known; /* a datum as in struct data_key: its id in the profile, plus 1 */
};

static data_call_id publish_calls(const struct data_publisher *b, uint32_t innermost) {
    struct table *calls = &b->r->heap_calls; /* the value is its id, once it is in the profile */
    VEC(uint32_t) new_rows = {0};
    uint32_t next = innermost + 1;
    for (; next && !*table_values(calls, next - 1);
         next = ((const struct heap_call_key *)table_key(calls, next - 1))->caller_plus_one)
        VEC_PUSH(&new_rows, next - 1);
    data_call_id id = {next ? (uint32_t)*table_values(calls, next - 1) : 0};
    while (new_rows.count--) {
        uint32_t row = new_rows.items[new_rows.count];
        const struct heap_call_key *key = table_key(calls, row);
        if (key->instruction)
            id = profile_add_data_call(
                b->p,
                &(struct data_call){symbolizer_place(b->r->symbolizer, key->instruction), id, 0});
        *table_values(calls, row) = id.index;
    }
    VEC_FREE(&new_rows);
    return id;
}

static struct datum describe_datum(const struct data_publisher *b, uint32_t id) {
    if (id >= FIRST_HEAP_ID)
        return (struct datum){.kind = DATUM_HEAP, .call = publish_calls(b, id - FIRST_HEAP_ID)};
    if (id < FIRST_GLOBAL_ID)
        return id ? (struct datum){.kind = DATUM_STACK, .thread = id - FIRST_STACK_ID}
                  : (struct datum){0};
    const struct global *global = &b->r->modules.globals.all.items[id - FIRST_GLOBAL_ID];
    char *name = variable_name(global->name);
    struct datum datum = {
        global->address, global->size, global->is_section ? DATUM_SECTION : DATUM_GLOBAL,
        profile_string(b->p, name), .object = symbolizer_object(b->r->symbolizer, global->module)};
    free(name);
    return datum;
}

static datum_id publish_datum(struct data_publisher *b, uint32_t id) {
    uint32_t row = table_intern(&b->known, &id);
    if (!*table_values(&b->known, row)) {
        struct datum datum = describe_datum(b, id);
        *table_values(&b->known, row) = profile_add_datum(b->p, &datum).index + 1;
    }
    return (datum_id){(uint32_t)*table_values(&b->known, row) - 1};
}

static void publish_row(struct data_publisher *b, const struct data_key *key,
                        const int64_t *values) {
    struct place place = {0};
    if (key->instruction)
        place = symbolizer_place(b->r->symbolizer, key->instruction);
    datum_id datum = publish_datum(b, key->datum);
    struct table *table = key->size ? &b->p->line_moves : &b->p->data_costs;
    uint32_t row =
        key->size ? table_append(table, &(struct line_move_key){place, key->address, key->offset,
                                                                b->unit, datum, key->thread,
                                                                key->size, key->is_write, 0})
                  : table_append(table, &(struct data_cost_key){place, b->unit, datum});
    profile_add_values(b->p, table, row, 0, values, table->width);
}

/* Accesses through the stack pointer have no probes, being all that the others leave. */
static void publish_stack(struct data_publisher *b, const struct cost_tables *tables) {
    int64_t totals[EVENT_KINDS] = {0}, rest[DATA_EVENTS] = {0};
    cost_tables_sum(tables, totals);
    for (int event = DATA_DR; event <= DATA_DW; event++) {
        rest[event] = totals[event_column(b->r->recording->engine.events, EVENT_DR + event)];
        for (size_t row = 0; row < tables->data.count; row++)
            if (!((const struct data_key *)table_key(&tables->data, row))->size)
                rest[event] = MAX(rest[event] - table_values(&tables->data, row)[event], 0);
    }
    publish_row(
        b, &(struct data_key){.datum = FIRST_STACK_ID + profile_unit(b->p, b->unit)->thread}, rest);
}

void data_costs_publish(struct recorder *r, const struct cost_tables *tables, unit_id unit) {
    struct data_publisher b = {r, symbolizer_settle(r->symbolizer), unit,
                               table_make(sizeof(uint32_t), 1)};
    for (size_t row = 0; row < tables->data.count; row++)
        publish_row(&b, table_key(&tables->data, row), table_values(&tables->data, row));
    if (r->recording->engine.counts_data)
        publish_stack(&b, tables);
    table_free(&b.known);
}
