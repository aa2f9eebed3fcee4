/* Embeds the instructions that ran in the costliest functions, each with its inlined calls. */
#include "base/heap.h"
#include "render/html/chunk.h"
#include "render/html/document.h"

#include <inttypes.h>

/* A function below this part of the total is left out, so that a small profile makes a small page.
 */
#define LEAST_SHARE 0.00001

struct code_writer {
    struct document *doc;
    const struct analysis *a;
    struct json *json;
    struct table chains; /* struct site: the distinct places, without their addresses */
    size_t count;        /* of the instructions written */
    uint64_t next;       /* the address after the last of them; 0 at the start of a function */
    uint32_t chain;      /* of the last that has a cost */
};

static const struct place *place_of(const struct profile *p, uint32_t row) {
    return &((const struct self_key *)table_key(&p->self, row))->place;
}

static int compare_rows(const void *left, const void *right, void *profile) {
    uint32_t l = *(const uint32_t *)left, r = *(const uint32_t *)right;
    int order = COMPARE(place_of(profile, l)->address, place_of(profile, r)->address);
    return order ? order : COMPARE(l, r);
}

static bool starts_instruction(const struct profile *p, const uint32_t *rows, size_t i) {
    return i == 0 || place_of(p, rows[i])->address != place_of(p, rows[i - 1])->address;
}

static void write_instruction(struct code_writer *w, uint64_t address,
                              const struct instruction *instruction, int64_t chain) {
    char digits[sizeof address * 2 + 1];
    snprintf(digits, sizeof digits, "%" PRIx64, address);
    json_begin_array(w->json, NULL);
    json_string(w->json, NULL, digits);
    json_string(w->json, NULL, instruction->text);
    json_int(w->json, NULL, chain);
    json_bool(w->json, NULL, address != w->next);
    json_end_array(w->json);
    w->next = address + instruction->length;
    w->count++;
}

/* A short stretch without cost is listed too, so that a sampled loop reads whole. */
static void bridge_gap(struct code_writer *w, object_id object, uint64_t address) {
    enum { LONGEST_BRIDGE = 48 };
    const char *why;
    while (w->next && w->next < address && address - w->next <= LONGEST_BRIDGE) {
        struct instruction idle = disassemble(w->doc->options->code, object, w->next, &why);
        if (!idle.length || w->next + idle.length > address)
            return;
        write_instruction(w, w->next, &idle, ~(int64_t)w->chain);
    }
}

/* `rows` are one function's, by address. Its code is written whole or not at all. */
static void write_function(struct code_writer *w, const uint32_t *rows, size_t count,
                           size_t budget) {
    const struct profile *p = w->a->profile;
    const struct machine_code *code = w->doc->options->code;
    object_id object = profile_func(p, place_of(p, rows[0])->func)->object;
    size_t needed = 0, size;
    const char *why;
    for (size_t i = 0; i < count; i++)
        needed += starts_instruction(p, rows, i);
    if (w->count + needed > budget ||
        !code->read(code->context, object, place_of(p, rows[0])->address, &size, &why))
        return;
    w->next = 0;
    for (size_t i = 0; i < count; i++) {
        const struct place *place = place_of(p, rows[i]);
        if (starts_instruction(p, rows, i)) {
            bridge_gap(w, object, place->address);
            struct instruction instruction = disassemble(code, object, place->address, &why);
            struct site site = {place->func, place->frame, place->file, place->line, {0}};
            w->chain = table_intern(&w->chains, &site);
            write_instruction(w, place->address, &instruction, w->chain);
        }
        VEC_PUSH(&w->doc->embedded_costs, (struct embedded_cost){rows[i], (uint32_t)w->count - 1});
    }
}

static void write_instructions(struct code_writer *w, size_t budget) {
    const struct analysis *a = w->a;
    const struct profile *p = a->profile;
    struct arena scratch = {0};
    uint32_t *hosts = arena_alloc(&scratch, p->self.count, sizeof *hosts);
    for (uint32_t row = 0; row < p->self.count; row++)
        hosts[row] = a->node_of_func[place_of(p, row)->func.index];
    struct buckets rows =
        buckets_make(&scratch, hosts, sizeof *hosts, p->self.count, a->nodes.count);
    struct heap costliest = {0};
    size_t event = w->doc->events.items[0].index[SIDE_NOW];
    for (uint32_t node = 0; node < a->nodes.count; node++) {
        int64_t cost = a->nodes.items[node].self_with_inlined[event];
        if (buckets_size(&rows, node) && (double)cost >= LEAST_SHARE * (double)a->totals[event])
            heap_push(&costliest, cost, node);
    }
    json_begin_array(w->json, "instructions");
    while (costliest.count) {
        uint32_t node = heap_pop(&costliest).item, *own = rows.order + rows.first[node];
        qsort_r(own, buckets_size(&rows, node), sizeof *own, compare_rows, (void *)p);
        write_function(w, own, buckets_size(&rows, node), budget);
    }
    json_end_array(w->json);
    VEC_FREE(&costliest);
    arena_free(&scratch);
}

static void write_chains(const struct code_writer *w) {
    json_begin_array(w->json, "chains");
    for (size_t chain = 0; chain < w->chains.count; chain++) {
        struct level levels[MAX_LEVELS];
        size_t count = analysis_levels(w->a, table_key(&w->chains, chain), levels);
        json_begin_array(w->json, NULL);
        for (const struct level *level = levels; level < levels + count; level++) {
            uint32_t func = w->doc->sides[SIDE_NOW].func_of_node[level->node];
            w->doc->funcs.items[func].is_used = true;
            json_begin_array(w->json, NULL);
            json_int(w->json, NULL, func);
            json_int(w->json, NULL, document_path(w->doc, level->file));
            json_int(w->json, NULL, level->line);
            json_end_array(w->json);
        }
        json_end_array(w->json);
    }
    json_end_array(w->json);
}

void code_write(struct document *doc, size_t budget) {
    if (!(doc->sides[SIDE_NOW].profile->flags & PROFILE_HAS_ADDRESSES))
        return;
    struct chunk chunk;
    struct code_writer w = {.doc = doc,
                            .a = doc->sides[SIDE_NOW].whole,
                            .json = &chunk.json,
                            .chains = table_make(sizeof(struct site), 0)};
    chunk_begin(&chunk);
    write_instructions(&w, budget);
    write_chains(&w);
    chunk_end(&chunk, doc->out, "code");
    doc->contents->instructions = w.count;
    table_free(&w.chains);
}

void code_add_costs(struct document *doc, const struct analysis *a, size_t event,
                    struct table *rows) {
    const struct table *self = &a->profile->self;
    for (size_t i = 0; i < doc->embedded_costs.count; i++) {
        struct embedded_cost embedded = doc->embedded_costs.items[i];
        int64_t cost = table_values(self, embedded.row)[event];
        if (cost &&
            analysis_has_unit(a, ((const struct self_key *)table_key(self, embedded.row))->unit))
            rows_add(rows, (struct row_key){.func = embedded.instruction}, SIDE_NOW,
                     (struct row_figures){.self = cost});
    }
}
