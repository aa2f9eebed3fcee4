/* What the x86 emitters share. */
#pragma once

#include "engine/arch/x86/isa/decode.h"
#include "engine/arch/x86/isa/encode.h"
#include "engine/translate/writer.h"

#define CPU(field) x64_gs(CPU_OFFSET(field))
#define FRAME(field) x64_at(FRAME_GPR, (int32_t)offsetof(struct frame, field))
#define NEXT_FRAME(field) x64_offset(FRAME(field), (int32_t)engine.frame_size)

enum {
    /* At a string instruction that has run since rep_count was saved; and with ecx as its count. */
    MARK_REP = MARK_FIRST_OWN,
    MARK_REP_32 = 2 * MARK_FIRST_OWN,
    /* The instruction's probes have counted its lanes, or its branch; see probes_undo(). */
    MARK_LANES = 4 * MARK_FIRST_OWN,
    MARK_PREDICTED = 8 * MARK_FIRST_OWN,
    MARK_DATA =
        16 * MARK_FIRST_OWN, /* times the accesses that they have counted by datum, up to 2 */
};

static inline struct x64_mem running_total(uint32_t column) {
    return x64_gs((int32_t)(offsetof(struct thread_block, totals) + 8 * column));
}

/* The code cache lies in the low 2 GiB. */
static inline int32_t low_address(const void *in_code_cache) {
    return (int32_t)(uintptr_t)in_code_cache;
}

static inline unsigned borrowed_in(unsigned mode) {
    return carried.arch.usually_borrowed ^ registers_of_mode(mode);
}

/* ---- flags.c ---- */

/* Which arithmetic flags will be overwritten before anything reads them. */
enum dead_flags { FLAGS_LIVE, FLAGS_DEAD_BUT_CARRY, FLAGS_DEAD };

/* `near` is any located span; it saves a search when it holds `pc`. */
enum dead_flags dead_flags_at(const struct located_span *near, uint64_t pc);
/* The same at `pc` in a function, whose answer for its start is kept. */
enum dead_flags dead_flags_in(struct code_symbol *symbol, uint64_t pc);

/* The flags may be changed between these two, which keep them in ax. */
void emit_hold_flags(struct emitter *e);
void emit_release_flags(struct emitter *e);
/* The same, but rax is free in between. */
void emit_save_flags(struct emitter *e);
void emit_restore_flags(struct emitter *e);

/* Comparing rcx with a constant, without the flags. The first turns an rcx of `value` into the one
 * for which the branches fall through, with rcx 0. After a branch is taken, the last restores rcx.
 */
void emit_rcx_less(struct emitter *e, uint64_t value);
/* The same for a value that is in another register. */
void emit_rcx_less_from(struct emitter *e, enum gpr from, uint64_t value);
int emit_rcx_match(void);
void emit_short_unless_match(struct emitter *e, const uint8_t *near);
void emit_jump_unless_match(struct emitter *e, const uint8_t *far);
void emit_rcx_plus(struct emitter *e, uint64_t value);

/* ---- emit.c ---- */

/* A conditional jump to a new exit, which can be patched later. */
void emit_exit_if(struct writer *w, unsigned condition, enum exit_kind kind, uint64_t target);

/* ---- counters.c ---- */

/* The counters of the context table's entry whose id is in the register. */
struct x64_mem entry_operand(enum gpr reg);
/* Gives the next frame the arc's entry. Changes the clock's register and the flags. The rest of
 * the code for a miss comes with the second, after the next jump. */
void emit_call_link(struct writer *w, const struct arc *arc);
void emit_call_link_miss(struct writer *w, const struct arc *arc);
/* The operand of a counter. One that is kept by context takes rcx and the flags. */
struct x64_mem emit_counter(struct writer *w, counter_id counter);
void emit_add_keeping_flags(struct emitter *e, struct x64_mem sum, int32_t amount,
                            enum gpr scratch);
enum scratch { RCX_IS_LIVE, RCX_IS_SPILLED };
void emit_increment(struct writer *w, counter_id counter, enum dead_flags dead,
                    enum scratch scratch);
/* Moves the clocks past the path so far. */
void emit_clocks(struct writer *w, enum dead_flags dead);
void emit_link_routines(struct emitter *e);

/* ---- rewrite.c ---- */

/* Puts the address of the memory operand in `reg`, short of an fs base. Keeps the flags. */
void emit_address(struct emitter *e, const struct instruction *in, enum gpr reg);
void emit_load_target(struct emitter *e, const struct instruction *in);

/* ---- checked.c ---- */

/* Leaves by EXIT_STALE unless the fragment's bytes are still these. */
void emit_check(struct writer *w, const struct instruction *instructions);

/* ---- allocator.c ---- */

/* In mode 0, with the allocator's frame on top. Keeps the registers and the flags. */
void emit_allocator_hook(struct emitter *e, bool is_return);
/* switch.S calls it. */
struct pushed_registers;
void follow_allocator(struct thread *t, const struct pushed_registers *pushed);

/* ---- calls.c ---- */

void emit_totals_routines(struct emitter *e);
void emit_push_return(struct writer *w, uint64_t return_pc);
