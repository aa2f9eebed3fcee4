/* Numbers for the code of a whole session, so that costs can be kept in flat arrays whichever
 * process ran it and wherever it was loaded. Ids count from 1. Addresses are link-time ones. */
#pragma once

#include "record/naming/modules.h"

/* A function at one recursion depth, and perhaps under certain callers. */
struct func_key {
    struct module *module;
    uint64_t address;
    uint32_t depth;
    str_id callers; /* as in struct func */
};

/* An instruction has an id for each func as part of which it ran. It is found through its chunk, a
 * few bytes of that func, which lists its instructions by ascending address. */
enum { CHUNK_BITS = 5 };

struct indexed_instruction {
    uint32_t next; /* in the chunk */
    uint32_t chunk : 32 - CHUNK_BITS, offset : CHUNK_BITS;
};

/* A chunk also lists the arcs and jumps that start in it. A recording looks up millions of these,
 * nearly always close to the last, and a hash table would miss the CPU's cache every time. */
struct code_chunk {
    uint64_t address;
    uint32_t key; /* its func */
    uint32_t first_instruction, first_arc, first_jump;
};

struct indexed_arc {
    uint32_t site;   /* an instruction */
    uint32_t callee; /* a func */
    uint32_t next;   /* in the chunk */
};

struct indexed_jump {
    uint32_t from, to; /* instructions */
    uint32_t is_conditional;
    uint32_t next; /* in the chunk */
};

typedef VEC(uint32_t) chunk_directory;

struct code_index {
    struct table funcs;               /* keys only */
    VEC(chunk_directory) directories; /* by func: its chunks, from its address on */
    struct table far_chunks;          /* those that lie elsewhere */
    VEC(struct code_chunk) chunks;
    VEC(struct indexed_instruction) instructions;
    VEC(struct indexed_arc) arcs;
    VEC(struct indexed_jump) jumps;
    struct table crowded;   /* the arcs and jumps that their chunk does not list */
    struct table repeating; /* keys only: the instructions that count once for each turn */
    uint32_t last_instruction;
};

void code_index_init(struct code_index *index);
void code_index_free(struct code_index *index);
uint32_t code_index_add_func(struct code_index *index, struct func_key key);
uint32_t code_index_add_instruction(struct code_index *index, uint32_t func, uint64_t address);
uint32_t code_index_add_arc(struct code_index *index, struct indexed_arc arc);
uint32_t code_index_add_jump(struct code_index *index, struct indexed_jump jump);

static inline struct func_key code_index_func(const struct code_index *index, uint32_t id) {
    return ((const struct func_key *)(const void *)index->funcs.keys)[id];
}

/* Whether the costs of its contexts are never kept by line. */
static inline bool code_index_is_one_line(const struct code_index *index, uint32_t func) {
    const struct module *module = code_index_func(index, func).module;
    return module && module->has_one_line_funcs;
}

#define CODE_INDEX_ITEM(name, type, field)                                                         \
    static inline struct type code_index_##name(const struct code_index *index, uint32_t id) {     \
        return index->field.items[id];                                                             \
    }
CODE_INDEX_ITEM(chunk, code_chunk, chunks)
CODE_INDEX_ITEM(arc, indexed_arc, arcs)
CODE_INDEX_ITEM(jump, indexed_jump, jumps)

static inline uint64_t code_index_instruction_address(const struct code_index *index,
                                                      uint32_t instruction) {
    return code_index_chunk(index, index->instructions.items[instruction].chunk).address +
           index->instructions.items[instruction].offset;
}

static inline uint32_t code_index_instruction_func(const struct code_index *index,
                                                   uint32_t instruction) {
    return code_index_chunk(index, index->instructions.items[instruction].chunk).key;
}
