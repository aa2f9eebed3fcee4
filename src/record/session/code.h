/* What a process image's records say about its translated code, in the code index's terms. A forked
 * child's code is a layer over its parent's, which it shares. */
#pragma once

#include "base/arena.h"
#include "record/naming/code_index.h"

struct loaded_object {
    struct module *module; /* NULL if its code counts as generated */
    uint64_t bias;
};

struct loaded_func {
    uint64_t bias;
    uint32_t key; /* in the code index */
    uint32_t recursion_id;
};

struct loaded_fragment {
    /* Their ids in the code index; and then, if the reader wants either, their
     * fragment_instructions and weights. NULL if it does not, and the ids count up from the first.
     */
    const uint32_t *instructions;
    uint32_t first_instruction, func;
    /* The innermost folded call that it runs in, if any: its arc in the code index, and the
     * fragment that made it. */
    uint32_t folded_arc, folded_from;
    uint32_t entry_edge_plus_one; /* its EDGE_CHILD, unless it is a root */
    uint16_t lead;                /* the instructions on the path from the root of its tree */
    uint8_t count;
    uint8_t folded_calls : 3, ends_calls : 3; /* all that it runs in; and as in its record */
    bool is_stub : 1;
    bool has_folded : 1; /* it, or a fragment before it on its path, runs in a folded call */
};

struct loaded_arc {
    uint32_t arc; /* in the code index; its site is 0 for a root */
    uint32_t counter, landing;
};

enum edge_kind { EDGE_EXIT, EDGE_CALL, EDGE_CHILD, EDGE_COST };

/* A way out of a fragment after `executed` instructions, or a cost of the instruction at that
 * index. An edge comes before all the edges of the fragment that it leads to, so one backward pass
 * carries every count to the root. */
struct path_edge {
    uint32_t counter; /* instead, for EDGE_CHILD the child's id */
    uint32_t detail;  /* CALL: the call; COST: its columns; else a jump, or 0 */
    uint32_t fragment;
    uint16_t executed, kind;
};

/* A run of counters that each context has a copy of. */
struct context_counter {
    uint32_t counter, edge;
    uint32_t arc; /* in the code index, if they are an arc's */
    uint8_t width;
    bool is_path;    /* the first counts the runs of a path */
    bool has_folded; /* they tell of a folded call */
};

/* What each count in the first of those adds to the derived events. */
struct counter_weights {
    uint32_t of[DERIVED_EVENTS];
};

/* The ids below `base` are the parent's. */
#define LAYER(type)                                                                                \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count, capacity, base;                                                              \
    }
#define LAYER_END(layer) ((layer).base + (layer).count)

struct code {
    struct code *parent;
    unsigned references;
    LAYER(struct loaded_object) objects;
    LAYER(struct loaded_func) funcs;
    LAYER(struct loaded_fragment) fragments;
    LAYER(struct loaded_arc) calls;
    LAYER(struct path_edge) edges;
    LAYER(struct context_counter) context_counters; /* by ordinal */
    LAYER(struct counter_weights) counter_weights;  /* likewise, if there are such events */
    size_t counter_count, inherited_counters;       /* in use, and in use by the parent */
    struct arena arena;
    VEC(uint32_t) new_instructions; /* of the fragment being read */
};

/* What reading a record needs besides the code. */
struct code_reader {
    struct code_index *index;
    struct modules *modules;
    uint64_t events; /* that are on */
    bool wants_jumps;
    struct module *generated; /* the image's, for a func that lies in no module */
};

struct code *code_new(void);
struct code *code_fork(struct code *parent);
/* Releases `old`, and returns code that has only its objects and funcs. */
struct code *code_recycle(struct code *old);
void code_release(struct code *c);

/* Adds a record about the code. False if it makes no sense. */
bool code_add_record(struct code *c, const struct code_reader *reader, const struct record *record);

/* The code index's arc for a call between two funcs that the code has. `caller` may be 0. */
uint32_t code_add_arc(const struct code *c, struct code_index *index, uint32_t caller,
                      uint64_t site, uint32_t callee);

#define CODE_ITEM(name, type, layer)                                                               \
    static inline const struct type *code_##name(const struct code *c, size_t id) {                \
        while (id < c->layer.base)                                                                 \
            c = c->parent;                                                                         \
        return &c->layer.items[id - c->layer.base];                                                \
    }
CODE_ITEM(object, loaded_object, objects)
CODE_ITEM(func, loaded_func, funcs)
CODE_ITEM(fragment, loaded_fragment, fragments)
CODE_ITEM(arc, loaded_arc, calls)
CODE_ITEM(edge, path_edge, edges)
CODE_ITEM(context_counter, context_counter, context_counters)
CODE_ITEM(counter_weights, counter_weights, counter_weights)

/* The folded calls that end when so many of its instructions run. */
static inline unsigned fragment_calls_ended(const struct loaded_fragment *f, size_t executed) {
    return executed == f->count ? f->ends_calls : 0;
}

static inline uint32_t fragment_instruction(const struct loaded_fragment *f, size_t index) {
    return f->instructions ? f->instructions[index] : f->first_instruction + (uint32_t)index;
}

/* Only where jumps or weights are wanted. */
static inline const struct fragment_instruction *
fragment_instructions(const struct loaded_fragment *f) {
    return (const void *)(f->instructions + f->count);
}

/* By instruction, and then by weighed event. */
static inline const uint16_t *fragment_weights(const struct loaded_fragment *f) {
    return (const void *)(fragment_instructions(f) + f->count);
}
