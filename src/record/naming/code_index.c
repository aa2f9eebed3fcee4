#include "record/naming/code_index.h"

#include <assert.h>

enum { NEAR_CHUNKS = 4096 };

struct far_key {
    uint64_t address, key;
};

struct crowded_key {
    uint32_t from, to, is_jump;
};

void code_index_init(struct code_index *a) {
    *a = (struct code_index){.funcs = table_make(sizeof(struct func_key), 0),
                             .far_chunks = table_make(sizeof(struct far_key), 1),
                             .crowded = table_make(sizeof(struct crowded_key), 1)};
    code_index_add_func(a, (struct func_key){0});
    VEC_PUSH(&a->chunks, (struct code_chunk){0});
    VEC_PUSH(&a->instructions, (struct indexed_instruction){0});
    VEC_PUSH(&a->arcs, (struct indexed_arc){0});
    VEC_PUSH(&a->jumps, (struct indexed_jump){0});
}

void code_index_free(struct code_index *a) {
    for (size_t i = 0; i < a->directories.count; i++)
        VEC_FREE(&a->directories.items[i]);
    VEC_FREE(&a->directories);
    table_free(&a->funcs);
    table_free(&a->far_chunks);
    table_free(&a->crowded);
    VEC_FREE(&a->chunks);
    VEC_FREE(&a->instructions);
    VEC_FREE(&a->arcs);
    VEC_FREE(&a->jumps);
}

uint32_t code_index_add_func(struct code_index *a, struct func_key key) {
    uint32_t id = table_intern(&a->funcs, &key);
    if (id == a->directories.count)
        VEC_PUSH(&a->directories, (chunk_directory){0});
    return id;
}

static uint32_t new_chunk(struct code_index *a, uint32_t key, uint64_t address) {
    assert(a->chunks.count < 1U << (32 - CHUNK_BITS));
    VEC_PUSH(&a->chunks, (struct code_chunk){.address = address, .key = key});
    return (uint32_t)a->chunks.count - 1;
}

static uint32_t add_chunk(struct code_index *a, uint32_t key, uint64_t address) {
    uint64_t index = (address >> CHUNK_BITS) - (code_index_func(a, key).address >> CHUNK_BITS);
    chunk_directory *directory = &a->directories.items[key];
    if (index >= NEAR_CHUNKS) {
        uint32_t row = table_intern(&a->far_chunks, &(struct far_key){address, key});
        int64_t *id = table_values(&a->far_chunks, row);
        return (uint32_t)(*id ? *id : (*id = new_chunk(a, key, address)));
    }
    while (directory->count <= index)
        VEC_PUSH(directory, 0);
    uint32_t *id = &directory->items[index];
    return *id ? *id : (*id = new_chunk(a, key, address));
}

uint32_t code_index_add_instruction(struct code_index *a, uint32_t key, uint64_t address) {
    VEC_RESERVE(&a->instructions, a->instructions.count + 1);
    struct indexed_instruction *instructions = a->instructions.items,
                               *last = &instructions[a->last_instruction];
    uint32_t offset = address & ((1 << CHUNK_BITS) - 1), chunk = last->chunk;
    struct code_chunk near = code_index_chunk(a, chunk);
    bool is_near = chunk && near.address == address - offset && near.key == key;
    if (!is_near)
        chunk = add_chunk(a, key, address - offset);
    uint32_t *link =
        is_near && last->offset < offset ? &last->next : &a->chunks.items[chunk].first_instruction;
    while (*link && instructions[*link].offset < offset)
        link = &instructions[*link].next;
    if (!*link || instructions[*link].offset != offset) {
        instructions[a->instructions.count] = (struct indexed_instruction){*link, chunk, offset};
        *link = (uint32_t)a->instructions.count++;
    }
    return a->last_instruction = *link;
}

static struct code_chunk *chunk_of(const struct code_index *a, uint32_t instruction) {
    return &a->chunks.items[a->instructions.items[instruction].chunk];
}

/* An interpreter's one indirect call can have thousands of targets, and roots have no site at all.
 * Past the first few, a chunk's arcs and jumps are found by hashing. */
enum { MAX_LISTED = 12 };

static uint32_t crowded_id(struct code_index *a, struct crowded_key key, size_t next_id) {
    uint32_t row = table_intern(&a->crowded, &key);
    int64_t *id = table_values(&a->crowded, row);
    return (uint32_t)(*id ? *id : (*id = (int64_t)next_id));
}

uint32_t code_index_add_arc(struct code_index *a, struct indexed_arc arc) {
    uint32_t *first = &chunk_of(a, arc.site)->first_arc, listed = 0, id;
    for (id = *first; id; id = a->arcs.items[id].next, listed++)
        if (a->arcs.items[id].site == arc.site && a->arcs.items[id].callee == arc.callee)
            return id;
    arc.next = *first;
    id = listed < MAX_LISTED
             ? (*first = (uint32_t)a->arcs.count)
             : crowded_id(a, (struct crowded_key){arc.site, arc.callee, false}, a->arcs.count);
    if (id == a->arcs.count)
        VEC_PUSH(&a->arcs, arc);
    return id;
}

uint32_t code_index_add_jump(struct code_index *a, struct indexed_jump jump) {
    uint32_t *first = &chunk_of(a, jump.from)->first_jump, listed = 0, id;
    for (id = *first; id; id = a->jumps.items[id].next, listed++)
        if (a->jumps.items[id].from == jump.from && a->jumps.items[id].to == jump.to)
            return id;
    jump.next = *first;
    id = listed < MAX_LISTED
             ? (*first = (uint32_t)a->jumps.count)
             : crowded_id(a, (struct crowded_key){jump.from, jump.to, true}, a->jumps.count);
    if (id == a->jumps.count)
        VEC_PUSH(&a->jumps, jump);
    return id;
}
