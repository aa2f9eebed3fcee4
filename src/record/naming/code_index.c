#include "record/naming/code_index.h"

#include <assert.h>

enum { NEAR_CHUNKS = 4096 };

struct far_key {
    uint64_t address, func;
};

struct crowded_key {
    uint32_t from, to, is_jump;
};

void code_index_init(struct code_index *index) {
    *index = (struct code_index){.funcs = table_make(sizeof(struct func_key), 0),
                                 .far_chunks = table_make(sizeof(struct far_key), 1),
                                 .repeating = table_make(sizeof(uint32_t), 0),
                                 .crowded = table_make(sizeof(struct crowded_key), 1)};
    code_index_add_func(index, (struct func_key){0});
    VEC_PUSH(&index->chunks, (struct code_chunk){0});
    VEC_PUSH(&index->instructions, (struct indexed_instruction){0});
    VEC_PUSH(&index->arcs, (struct indexed_arc){0});
    VEC_PUSH(&index->jumps, (struct indexed_jump){0});
}

void code_index_free(struct code_index *index) {
    for (size_t i = 0; i < index->directories.count; i++)
        VEC_FREE(&index->directories.items[i]);
    VEC_FREE(&index->directories);
    table_free(&index->funcs);
    table_free(&index->far_chunks);
    table_free(&index->crowded);
    table_free(&index->repeating);
    VEC_FREE(&index->chunks);
    VEC_FREE(&index->instructions);
    VEC_FREE(&index->arcs);
    VEC_FREE(&index->jumps);
}

uint32_t code_index_add_func(struct code_index *index, struct func_key key) {
    uint32_t id = table_intern(&index->funcs, &key);
    if (id == index->directories.count)
        VEC_PUSH(&index->directories, (chunk_directory){0});
    return id;
}

static uint32_t new_chunk(struct code_index *index, uint32_t func, uint64_t address) {
    assert(index->chunks.count < 1U << (32 - CHUNK_BITS));
    VEC_PUSH(&index->chunks, (struct code_chunk){.address = address, .key = func});
    return (uint32_t)index->chunks.count - 1;
}

static uint32_t add_chunk(struct code_index *index, uint32_t func, uint64_t address) {
    uint64_t position =
        (address >> CHUNK_BITS) - (code_index_func(index, func).address >> CHUNK_BITS);
    chunk_directory *directory = &index->directories.items[func];
    if (position >= NEAR_CHUNKS) {
        uint32_t row = table_intern(&index->far_chunks, &(struct far_key){address, func});
        int64_t *id = table_values(&index->far_chunks, row);
        return (uint32_t)(*id ? *id : (*id = new_chunk(index, func, address)));
    }
    while (directory->count <= position)
        VEC_PUSH(directory, 0);
    uint32_t *id = &directory->items[position];
    return *id ? *id : (*id = new_chunk(index, func, address));
}

uint32_t code_index_add_instruction(struct code_index *index, uint32_t func, uint64_t address) {
    VEC_RESERVE(&index->instructions, index->instructions.count + 1);
    struct indexed_instruction *instructions = index->instructions.items,
                               *last = &instructions[index->last_instruction];
    uint32_t offset = address & ((1 << CHUNK_BITS) - 1), chunk = last->chunk;
    struct code_chunk near = code_index_chunk(index, chunk);
    bool is_near = chunk && near.address == address - offset && near.key == func;
    if (!is_near)
        chunk = add_chunk(index, func, address - offset);
    uint32_t *link = is_near && last->offset < offset
                         ? &last->next
                         : &index->chunks.items[chunk].first_instruction;
    while (*link && instructions[*link].offset < offset)
        link = &instructions[*link].next;
    if (!*link || instructions[*link].offset != offset) {
        instructions[index->instructions.count] =
            (struct indexed_instruction){*link, chunk, offset};
        *link = (uint32_t)index->instructions.count++;
    }
    return index->last_instruction = *link;
}

static struct code_chunk *chunk_of(const struct code_index *index, uint32_t instruction) {
    return &index->chunks.items[index->instructions.items[instruction].chunk];
}

/* An interpreter's one indirect call can have thousands of targets, and roots have no site at all.
 * Past the first few, a chunk's arcs and jumps are found by hashing. */
enum { MAX_LISTED = 12 };

static uint32_t crowded_id(struct code_index *index, struct crowded_key key, size_t next_id) {
    uint32_t row = table_intern(&index->crowded, &key);
    int64_t *id = table_values(&index->crowded, row);
    return (uint32_t)(*id ? *id : (*id = (int64_t)next_id));
}

uint32_t code_index_add_arc(struct code_index *index, struct indexed_arc arc) {
    uint32_t *first = &chunk_of(index, arc.site)->first_arc, listed = 0, id;
    for (id = *first; id; id = index->arcs.items[id].next, listed++)
        if (index->arcs.items[id].site == arc.site && index->arcs.items[id].callee == arc.callee)
            return id;
    arc.next = *first;
    id = listed < MAX_LISTED ? (*first = (uint32_t)index->arcs.count)
                             : crowded_id(index, (struct crowded_key){arc.site, arc.callee, false},
                                          index->arcs.count);
    if (id == index->arcs.count)
        VEC_PUSH(&index->arcs, arc);
    return id;
}

uint32_t code_index_add_jump(struct code_index *index, struct indexed_jump jump) {
    uint32_t *first = &chunk_of(index, jump.from)->first_jump, listed = 0, id;
    for (id = *first; id; id = index->jumps.items[id].next, listed++)
        if (index->jumps.items[id].from == jump.from && index->jumps.items[id].to == jump.to)
            return id;
    jump.next = *first;
    id = listed < MAX_LISTED ? (*first = (uint32_t)index->jumps.count)
                             : crowded_id(index, (struct crowded_key){jump.from, jump.to, true},
                                          index->jumps.count);
    if (id == index->jumps.count)
        VEC_PUSH(&index->jumps, jump);
    return id;
}
