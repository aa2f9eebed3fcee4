/* What the AArch64 emitters share. registers.h names the registers that they work with. */
#pragma once

#include "engine/arch/arm64/assembly.h"
#include "engine/arch/arm64/isa/decode.h"
#include "engine/arch/arm64/isa/encode.h"
#include "engine/translate/writer.h"

/* Near the view's block. */
#define VIEW(offset) ((struct a64_mem){THREAD_GPR, VIEW_BIAS + (offset)})
#define CPU(field) VIEW(CPU_OFFSET(field))
#define FRAME(field) ((struct a64_mem){FRAME_GPR, (int32_t)offsetof(struct frame, field)})
#define NEXT_FRAME(field) a64_offset(FRAME(field), (int32_t)engine.frame_size)

enum { MARK_COMPARING = MARK_FIRST_OWN }; /* checked code with its original */

static inline struct a64_mem running_total(uint32_t column) {
    return VIEW((int32_t)(offsetof(struct thread_block, totals) + 8 * column));
}

/* Anywhere from the view's block. It may go through ADDRESS_GPR. */
static inline struct a64_mem emit_reach_in_view(struct emitter *e, int64_t offset, unsigned size) {
    return a64_reach(e, ADDRESS_GPR, THREAD_GPR, VIEW_BIAS + offset, size);
}

/* ---- modes.c ---- */

/* The program's value of a register that the engine has. */
struct a64_mem guest_value(enum gpr reg);
void emit_mode_change(struct emitter *e, unsigned from, unsigned to);
/* Takes the registers that have these bits of a mode. */
void emit_take(struct writer *w, unsigned bits);
/* The same before instruction `index`, where something may yet fault. */
void emit_take_before(struct writer *w, unsigned bits, uint32_t index);
/* Returns a register that holds the program's value of `reg`: itself, or else `scratch`. */
enum gpr emit_read(struct writer *w, enum gpr reg, enum gpr scratch);

/* ---- jumps.c ---- */

/* A conditional branch to anywhere in the cache. Returns a jump on its way that can be patched. */
uint8_t *emit_far_branch(struct emitter *e, uint32_t branch, const uint8_t *code);
/* The same to a new exit. */
void emit_exit_if(struct writer *w, uint32_t branch, enum exit_kind kind, uint64_t target);
/* Jumps through ADDRESS_GPR to the address that lies there. */
void emit_jump_through(struct emitter *e, struct a64_mem address);
/* Runs a helper of switch.S, or a routine that ends with a jump through cpu->link. Both change
 * ADDRESS_GPR. */
void emit_run_helper(struct emitter *e, struct a64_mem helper);
void emit_run_routine(struct emitter *e, const uint8_t *routine);

/* ---- counters.c ---- */

/* Leaves in VALUE_GPR the entry of the current context for this arc. */
void emit_call_link(struct writer *w, const struct arc *arc);
/* Each of these operands may go through ADDRESS_GPR. */
struct a64_mem emit_entry_operand(struct emitter *e, enum gpr entry);
struct a64_mem emit_fixed_entry_operand(struct emitter *e, uint32_t entry);
/* One that is kept by context changes VALUE_GPR too. */
struct a64_mem emit_counter(struct writer *w, counter_id counter);
/* These change VALUE_GPR, and the second ADDRESS_GPR too. */
void emit_add(struct emitter *e, struct a64_mem sum, int32_t amount);
void emit_increment(struct writer *w, counter_id counter);
/* Moves the clocks past the path so far. Changes VALUE_GPR. */
void emit_clocks(struct writer *w);
void emit_link_routines(struct emitter *e);

/* ---- checked.c ---- */

/* Leaves by EXIT_STALE unless the fragment's instructions from `index` on are still these. */
void emit_check(struct writer *w, const struct instruction *all, uint32_t index);

/* ---- allocator.c ---- */

/* In mode 0, with the allocator's frame on top. Changes the two first scratch registers. */
void emit_allocator_hook(struct emitter *e, bool is_return);
/* As the helpers of switch.S store them. */
struct pushed_registers {
    uint64_t gpr[18]; /* with the flags in place of x16 */
};
void follow_allocator(struct thread *t, const struct pushed_registers *pushed);

/* ---- calls.c ---- */

void emit_totals_routines(struct emitter *e);
/* Sets x30, and notes the stack pointer in the next frame. Changes ADDRESS_GPR. */
void emit_link_register(struct writer *w, uint64_t return_pc);

/* ---- indirect.c ---- */

/* Takes the registers in `bits`, and puts the target of the indirect branch or the return that is
 * the writer's last instruction in `to`. A signed one may fault. */
void emit_load_target(struct writer *w, const struct instruction *in, unsigned bits, enum gpr to);
