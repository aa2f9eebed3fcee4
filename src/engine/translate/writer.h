/* What the parts of the translator share while they write one run of code. */
#pragma once

#include "engine/translate/layout/heat.h"
#include "engine/translate/translate.h"

enum { MAX_FRAGMENT = 48, HOT_BUDGET = 300 /* more, for code that is known to be hot */ };

enum next_step { NEXT_NOTHING, NEXT_ROOT, NEXT_CHILD };

struct writer {
    struct emitter *e; /* main_code */
    struct thread *thread;
    struct translated_func *func;
    /* The place on the path: after `executed` instructions of `fragment`, which is in `span`. */
    struct fragment *fragment;
    uint32_t executed, mode;
    struct located_span span;
    struct position_mark *mark;
    uint8_t mark_flags; /* for all marks from here on */
    struct arch_writer arch;

    /* The thread stands at the edge being written, so its stack can be consulted. Anything later in
     * the run is written ahead of need, while the budget of instructions lasts. */
    bool is_live;
    int budget;
    bool saves_room; /* only code that is known to be hot is unrolled, or written ahead of need */
    struct {
        const struct fragment *root; /* written in this run */
        uint32_t side_exits, turn_length;
    } loop;

    /* What follows in line. */
    enum next_step next;
    uint64_t next_pc;
    const struct stub *next_stub;
    struct fold *next_fold;
};

static inline bool instruction_is_branch(const struct instruction *in) {
    return in->kind == KIND_BRANCH || in->kind == KIND_FIXED_BRANCH;
}

static inline bool is_worth_writing_ahead(const struct writer *w, uint64_t pc) {
    return w->budget > 0 || (w->budget > -HOT_BUDGET && heat_at(pc) != HEAT_UNKNOWN);
}

static inline void follow_in_line(struct writer *w, uint64_t target, const struct stub *stub) {
    w->next = NEXT_CHILD;
    w->next_pc = target;
    w->next_stub = stub;
    w->next_fold = w->fragment->fold;
}

/* ---- roots.c: the code for (address, func, mode) ---- */

/* Code to jump to, or NULL. For checked code that was discarded, it leads to its replacement. */
const uint8_t *roots_find(const struct translated_func *func, uint64_t pc, unsigned mode);
/* Whether another path may have a copy of its own of the code here, rather than a counter and a
 * jump to a root. Takes one from the allowance. */
bool roots_allow_copy(struct translated_func *func, uint64_t pc, unsigned mode);
void roots_add(struct fragment *root);

/* ---- exits.c: marks, counters and ways out, at the writer's place ---- */

void emit_mark(struct writer *w, uint32_t index, uint8_t flags);
/* The counter of the path that ends after `executed` instructions of the fragment. */
counter_id path_counter(const struct writer *w, uint32_t executed, uint64_t target);
/* How translated code finds such a counter in the current context, if it is kept by context. */
struct entry_key path_counter_key(const struct writer *w, counter_id counter);
/* `size` lets the note be a larger struct. */
struct exit *exit_create(const struct writer *w, enum exit_kind kind, uint64_t target, size_t size);
/* Just before the return that is the writer's last instruction. */
struct exit *exit_create_unfold(const struct writer *w);
const uint8_t *exit_stub(const struct exit *exit);
/* A jump to a new exit, which can be patched later. */
struct exit *emit_exit(struct writer *w, enum exit_kind kind, uint64_t target);
/* Leaves for the engine at once, having counted the path. */
void emit_counted_exit(struct writer *w, enum exit_kind kind, uint64_t target);

/* ---- edges.c: where a branch or a call goes ---- */

/* Writes the way from the writer's place to `target`, and says what follows in line. A call's
 * instruction has done its part by now. */
void emit_edge(struct writer *w, uint64_t target);
/* Goes on at the root for `pc`, which follows in line if it is new and `may_inline`. */
void emit_goto_root(struct writer *w, struct translated_func *func, uint64_t pc, bool may_inline);

/* The same where a loop or a recursion may close. A program that runs only there would never come
 * to the engine, so until that code is hot, it also leaves when it is time for a layout. */
void emit_go_round(struct writer *w, struct translated_func *func, uint64_t pc, bool may_inline);

/* ---- call.c ---- */

/* The func that the call enters. Leaves by EXIT_GUARD whenever it is another. */
struct translated_func *emit_choose_func(struct writer *w, struct code_symbol *callee,
                                         uint64_t target);
/* The frame, the jump to `target`, the landing, and what follows the call. */
void emit_call(struct writer *w, struct code_symbol *callee, uint64_t target);
/* The same once the func has been chosen. */
void emit_call_to(struct writer *w, struct translated_func *func, uint64_t target);
/* The same for a folded call and those around it, whose path has been counted, and which goes on at
 * `target`. */
void emit_late_calls(struct writer *w, const struct fold *fold, uint64_t target);

/* ---- fold.c ---- */

/* Goes on in the callee, which is in `span`, if that pays. */
bool fold_call(struct writer *w, const struct located_span *span, struct code_symbol *callee,
               uint64_t target);
/* Whether the instruction may run without frames for so many calls. */
bool fold_takes(const struct located_span *span, const struct instruction *in, unsigned depth);
/* A step within the callee. The second gives it its frame in any case. */
void fold_edge(struct writer *w, uint64_t target);
void fold_leave(struct writer *w, uint64_t target);
void fold_return(struct writer *w, const struct instruction *in);
/* By a return from it: more than one, after tail calls. */
uint32_t fold_calls_ended(const struct fold *fold);
/* Whether the thread, which stands at a jump, may be ending a folded call with it. */
bool fold_is_left_by(const struct writer *w, uint64_t target);

/* ---- indirect.c ---- */

struct indirect_site {
    struct exit exit;
    uint8_t *head;       /* an instruction to overwrite when the way of finding edges changes */
    const uint8_t *stub; /* of the exit */
    uint32_t *table;
    uint32_t table_size, targets;
    struct arch_site arch;
};

enum { SMALL_TABLE = 256, LARGE_TABLE = 65536 };

/* What makes a new edge reachable, once its run is complete. */
struct indirect_link {
    uint8_t *head; /* to be overwritten with a jump to `dispatch`, or NULL */
    const uint8_t *dispatch, *entry;
    uint32_t *bucket; /* to be pointed at `entry`, or NULL */
    uint32_t bucket_value;
    uint8_t *chain; /* a jump to be pointed at `entry`, or NULL */
};

struct indirect_site *indirect_create_site(const struct writer *w);
/* Where it is likely to go, or 0 if there is no telling. */
uint64_t indirect_usual_target(const struct instruction *in);
void emit_indirect(struct writer *w, const struct instruction *in);
/* Starts the code for one more target of an EXIT_INDIRECT, and returns where the thread goes on. */
const uint8_t *indirect_add_target(struct writer *w, struct exit *exit, struct indirect_link *link);
void indirect_publish(const struct indirect_link *link);

/* ---- fragment.c ---- */

/* Notes and announces the fragment that the writer has next. */
struct fragment *fragment_create(const struct writer *w, const struct instruction *all,
                                 uint32_t count);
/* Writes what the writer has next. */
void emit_fragment(struct writer *w);

/* ---- translate.c ---- */

/* If the cache ends with this jump, and no other thread can be at it, takes it back, so that the
 * code it leads to follows in line. */
bool translate_take_back_jump(uint8_t *jump);
