/* What the parts of the translator share while they write one run of code. */
#pragma once

#include "engine/arch/x86/isa/decode.h"
#include "engine/translate/heat.h"
#include "engine/translate/lookahead.h"
#include "engine/translate/translate.h"

#define CPU(field) x64_gs((int32_t)offsetof(struct cpu, field) - (int32_t)sizeof(struct cpu))
#define FRAME(field) x64_at(FRAME_GPR, (int32_t)offsetof(struct frame, field))
#define NEXT_FRAME(field) x64_offset(FRAME(field), (int32_t)engine.frame_size)

static inline struct x64_mem running_total(uint32_t column) {
    return x64_gs((int32_t)(offsetof(struct thread_block, totals) + 8 * column));
}

enum { MAX_FRAGMENT = 48, HOT_BUDGET = 300 /* more, for code that is known to be hot */ };

enum next_step { NEXT_NOTHING, NEXT_ROOT, NEXT_CHILD };

struct writer {
    struct emitter *e; /* main_code */
    struct thread *thread;
    struct translated_func *func;
    /* The place on the path: after `executed` instructions of `fragment`, which is in `span`. */
    struct fragment *fragment;
    uint32_t executed, mode;
    uint32_t copied; /* registers that are not borrowed, but whose copies are up to date */
    struct code_span span;
    struct mark *mark;
    uint8_t mark_flags; /* for all marks from here on */

    /* The thread stands at the edge being written, so its stack can be consulted. Anything later in
     * the run is written ahead of need, while the budget of instructions lasts. */
    bool is_live;
    int budget;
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

static inline bool is_worth_writing_ahead(const struct writer *w, uint64_t pc) {
    return w->budget > 0 || (w->budget > -HOT_BUDGET && heat_at(pc) != HEAT_UNKNOWN);
}

static inline void follow_in_line(struct writer *w, uint64_t target, const struct stub *stub) {
    w->next = NEXT_CHILD;
    w->next_pc = target;
    w->next_stub = stub;
    w->next_fold = NULL;
}

/* ---- roots.c: the code for (address, func, mode) ---- */

/* Code to jump to, or NULL. For checked code that was discarded, it leads to its replacement. */
const uint8_t *roots_find(const struct translated_func *func, uint64_t pc, unsigned mode);
/* Whether another path may have a copy of its own of the code here, rather than a counter and a
 * jump to a root. Takes one from the allowance. */
bool roots_allow_copy(struct translated_func *func, uint64_t pc, unsigned mode);
void roots_add(struct fragment *root);

/* ---- emit.c: pieces of sequences ---- */

struct routines {
    const uint8_t *enter, *simulate, *save_totals, *charge_totals, *return_miss,
        *add_chunk[CONTEXT_CHUNKS];
};
extern struct routines routines;
void emit_routines(void);

void emit_mark(struct writer *w, uint32_t index, uint8_t flags);
void emit_mode(struct writer *w, unsigned mode);
/* The mode nearest to the writer's in which the instruction finds its registers. */
static inline unsigned mode_for(const struct writer *w, const struct instruction *in) {
    return (w->mode | in->mode) ^ mode_bits_of(borrowed_in(w->mode) & in->named);
}

/* A note and a stub for leaving at the writer's place. `size` lets the note be a larger struct. */
struct exit *exit_create(const struct writer *w, enum exit_kind kind, uint64_t target, size_t size);
const uint8_t *exit_stub(const struct exit *exit);
enum { ALWAYS = 16 };
/* A jump, conditional or ALWAYS, to a new exit, which can be patched later. */
struct exit *emit_exit(struct writer *w, unsigned condition, enum exit_kind kind, uint64_t target);
/* Leaves for the engine at once, having counted the path. */
void emit_counted_exit(struct writer *w, enum exit_kind kind, uint64_t target);

/* Saves rax and the flags, which stay as they are; and restores them. */
void emit_save_flags(struct emitter *e);
void emit_restore_flags(struct emitter *e);
/* The operand for a counter. With contexts it is formed in rcx. */
struct x64_mem emit_counter(struct emitter *e, uint32_t counter);
void emit_add_keeping_flags(struct emitter *e, struct x64_mem sum, int32_t amount,
                            enum gpr scratch);
/* The same when rcx already holds the current context. */
struct x64_mem emit_counter_of_rcx(struct emitter *e, uint32_t counter);
/* The same for a counter that the context is known to have. */
struct x64_mem emit_used_counter_of_rcx(struct emitter *e, uint32_t counter);
enum scratch { RCX_IS_LIVE, RCX_IS_SPILLED };
void emit_increment(struct emitter *e, uint32_t counter, enum dead_flags dead,
                    enum scratch scratch);
/* The counter of the path that ends after `executed` instructions of the fragment. */
uint32_t path_counter(const struct writer *w, uint32_t executed, uint64_t target);
/* Moves the clock past the path so far. */
void emit_clock(struct writer *w, enum dead_flags dead);
/* Counts the path so far as an exit to `target`, and moves the clock. */
void emit_count(struct writer *w, uint64_t target, enum dead_flags dead);

/* Comparing rcx with a constant, without the flags. The first turns an rcx of `value` into the one
 * for which the branches fall through, with rcx 0. After a branch is taken, the last restores rcx.
 */
void emit_rcx_less(struct emitter *e, uint64_t value);
int emit_rcx_match(void);
void emit_short_unless_match(struct emitter *e, const uint8_t *near);
void emit_jump_unless_match(struct emitter *e, const uint8_t *far);
void emit_rcx_plus(struct emitter *e, uint64_t value);

/* ---- rewrite.c: instructions that do not branch ---- */

void emit_instruction(struct writer *w, const struct instruction *in, uint32_t index);
/* Puts the address of the memory operand in `reg`, short of an fs base. Keeps the flags. */
void emit_address(struct emitter *e, const struct instruction *in, enum gpr reg);
void emit_load_target(struct emitter *e, const struct instruction *in);

/* ---- checked.c ---- */

/* Leaves by EXIT_STALE unless the fragment's bytes are still these. */
void emit_check(struct writer *w, const struct instruction *instructions);

/* ---- edges.c: where a branch or a call goes ---- */

/* Writes the way from the writer's place to `target`, and says what follows in line. A call has
 * pushed its return address by now. */
void emit_edge(struct writer *w, uint64_t target);
/* Goes on at the root for `pc`, which follows in line if it is new and `may_inline`. */
void emit_goto_root(struct writer *w, struct translated_func *func, uint64_t pc, bool may_inline);

/* ---- emit_call.c ---- */

void emit_totals_routines(struct emitter *e);
void emit_push_return(struct writer *w, uint64_t return_pc);
/* Notes the stack pointer for a jump that turns out to be a call. */
void emit_tail_sp(struct writer *w);
/* The func that the call enters. Leaves by EXIT_GUARD whenever it is another. */
struct translated_func *emit_choose_func(struct writer *w, struct code_symbol *callee,
                                         uint64_t target);
/* The frame, the jump to `target`, the landing, and what follows the call. Mode 0. */
void emit_call(struct writer *w, struct code_symbol *callee, uint64_t target);
/* The same for a folded call, whose path has been counted, and which goes on at `target`. */
void emit_late_call(struct writer *w, const struct call *call, uint64_t target);
void emit_return(struct writer *w, const struct instruction *in);

/* ---- fold.c ---- */

/* Goes on in the callee, which is in `span`, if that pays. The return address has been pushed. */
bool fold_call(struct writer *w, const struct code_span *span, struct code_symbol *callee,
               uint64_t target);
/* Whether the instruction may run without its function's frame. */
bool fold_takes(const struct code_span *span, const struct instruction *in);
void fold_edge(struct writer *w, uint64_t target);
void fold_return(struct writer *w);
/* For the first fragment in a folded call, and the first after it. */
void fold_announce(const struct fragment *fragment);

/* ---- indirect.c ---- */

void emit_indirect(struct writer *w, const struct instruction *in);
/* Starts the code for one more target of an EXIT_INDIRECT, and returns where the thread goes on.
 * indirect_publish() makes it reachable, once the run is complete. */
struct indirect_link {
    uint8_t *head; /* to be overwritten with a jump to `dispatch`, or NULL */
    const uint8_t *dispatch, *entry;
    uint32_t *bucket; /* to be pointed at `entry`, or NULL */
    uint32_t bucket_value;
    uint8_t *chain; /* a displacement to be pointed at `entry`, or NULL */
};
const uint8_t *indirect_add_target(struct writer *w, struct exit *exit, struct indirect_link *link);
void indirect_publish(const struct indirect_link *link);

/* ---- fragment.c ---- */

/* Notes and announces the fragment that the writer has next. */
struct fragment *fragment_create(const struct writer *w, const struct instruction *all,
                                 uint32_t count);
void fragments_forget(void);
/* Writes what the writer has next. */
void emit_fragment(struct writer *w);

/* ---- translate.c ---- */

/* If the cache ends with this jump, and no other thread can be at it, takes it back, so that the
 * code it leads to follows in line. */
bool translate_take_back_jump(const uint8_t *jump);
