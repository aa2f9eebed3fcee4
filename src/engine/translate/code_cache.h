/* The code cache, and the notes that describe its code. All of it goes at once when it is recycled.
 * What lies in it refers to the rest by offsets, which are half as long as pointers. */
#pragma once

#include "engine/count/arcs.h"
#include "engine/translate/position.h"

/* A call on its way through a PLT stub. */
struct stub {
    uint64_t site, return_pc;
};

/* A call whose callee runs as part of the caller's path; see fold.c. */
struct fold {
    struct call call;
    struct fold *outer; /* the folded call that makes this one, or NULL */
    uint64_t return_pc; /* for a tail call, that of `outer`; 0 if its return ends a frame too */
    uint32_t before;    /* instructions on the path up to the callee's first */
    uint8_t depth;      /* 1 without `outer` */
    uint8_t side_ways;  /* of the outermost: those that are folded besides the usual one */
    bool is_whole;      /* every way through the callee is folded */
};

/* Adjacent instructions, translated for one path through a func; see record_fragment. */
struct fragment {
    uint64_t pc;
    struct translated_func *func;
    const struct stub *stub;
    struct fold *fold;
    struct fragment *root;
    uint32_t id, parent;
    uint32_t before;           /* instructions on the path from the root */
    uint32_t code, trampoline; /* of a root; the second only once checked code has been replaced */
    uint32_t path;             /* what simulation knows of it, or 0 */
    uint8_t count;
    uint8_t mode;        /* at its start */
    uint8_t stub_pushed; /* bytes, by the end of this fragment */
    bool is_checked : 1;
    bool is_unloaded : 1; /* see unload.h */
    bool ends_in_call : 1, ends_indirect : 1, ends_in_jump : 1;
    bool has_set_sp : 1; /* the path has loaded the stack pointer, perhaps with another stack */
    bool has_folded : 1; /* the path has entered a folded call */
    bool may_return_elsewhere : 1; /* in a folded call: it has stored, or moved the stack pointer */
    uint8_t lengths[];
};

static inline uint64_t fragment_address(const struct fragment *fragment, uint32_t index) {
    uint64_t address = fragment->pc;
    for (uint32_t i = 0; i < index; i++)
        address += fragment->lengths[i];
    return address;
}

/* The call that leaving the fragment after `executed` instructions would be, less its callee. */
struct call fragment_call(const struct fragment *fragment, uint32_t executed);

enum exit_kind {
    /* Code is missing. These come before any counting, and happen once. */
    EXIT_EDGE,     /* of a branch or a call */
    EXIT_GUARD,    /* of a call, for another recursion depth */
    EXIT_ENTRY,    /* of a root */
    EXIT_INDIRECT, /* of one more target */
    EXIT_STALE,    /* checked code has changed */
    EXIT_UNFOLD,   /* a folded call is about to return somewhere else */
    /* The engine's work. These come after the path has been counted. */
    EXIT_TRANSFER,
    EXIT_RETURN,
    EXIT_SYSCALL,
    EXIT_SPECIAL,
    EXIT_DISPATCH,
};

/* A way out of translated code. */
struct exit {
    uint64_t target;
    union {
        uint32_t fragment; /* see exit_fragment() */
        uint32_t func;     /* of EXIT_ENTRY: its id */
    };
    uint32_t patch;  /* the jump that leads here */
    uint32_t linked; /* the code that has replaced it */
    uint8_t kind, executed, mode;
};

/* From its offset on, code belongs to instruction `index`. The next `verbatim` instructions have
 * the program's own lengths, so they need no marks. */
struct position_mark {
    uint32_t offset, fragment;
    uint8_t index, verbatim, mode, flags, spilled;
};

#define main_code (carried.areas[AREA_CODE])
#define stub_code (carried.areas[AREA_STUBS]) /* out of the way of hot code */

/* It lies just under the cache, so that offset 0 can stand for NULL. */
extern uint8_t *code_cache_origin;

static inline uint32_t code_cache_offset(const void *pointer) {
    return pointer ? (uint32_t)((const uint8_t *)pointer - code_cache_origin) : 0;
}

static inline void *code_cache_at(uint32_t offset) {
    return offset ? code_cache_origin + offset : NULL;
}

static inline struct fragment *exit_fragment(const struct exit *exit) {
    return code_cache_at(exit->fragment);
}

/* Unless it exists. Unless the program is in the way, the cache lies just above the CPU's low room;
 * or under it, if it is large. */
void code_cache_create(void);
/* False if the addresses are taken. */
bool code_cache_create_at(struct memory_piece place);
struct memory_piece code_cache_place(void);
size_t code_cache_code_size(void);
enum { CODE_CACHE_PIECES = 5 };
/* The parts that are in use. */
void code_cache_list_pieces(struct memory_piece pieces[CODE_CACHE_PIECES]);
void code_cache_clear(void);
/* Gives its memory back, when no thread will run again. */
void code_cache_release(void);
bool code_cache_overlaps(uint64_t start, uint64_t end);
/* Asks for recycling when an area runs low. Each run of the translator starts with this. */
void code_cache_check_room(void);
/* Each ends with this. */
void code_cache_end_run(void);
/* Makes all new code ready to run, before anything leads to it. The end of a run does that. */
void code_cache_flush(void);
/* The main code is to go on from this earlier address. */
void code_cache_take_back(uint8_t *code);
bool code_cache_is_stub(const void *code);
uint64_t code_cache_slow_landing(void);

/* Zeroed. Data is read by translated code; notes only by the engine. */
void *code_cache_alloc_data(size_t size);
bool code_cache_has_room_for_data(size_t size);
void *code_cache_alloc_note(size_t size);
size_t code_cache_notes_capacity(void);

/* Marks come in order of address. The last may grow its `verbatim`. */
struct position_mark *code_cache_add_mark(struct position_mark mark);
