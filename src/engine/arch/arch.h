/* All that the portable engine knows of a CPU. A CPU has a folder beside this file, which defines
 * these functions, and whose arch_types.h defines:
 *
 *   struct registers      the program's, while its thread is in the engine
 *   struct instruction    with at least pc, length, kind, bytes, and a direct branch's `address`
 *   struct arch_cpu       what its translated code keeps for each thread
 *   struct arch_writer    what it remembers while it writes one run of code
 *   struct arch_site      the same for one indirect branch
 *   struct arch_carried   its part of a warm start
 *   struct arch_signals   the state of a held signal that is not in the registers
 *   struct arch_aside     all the registers, during a call that the program asked for
 *   struct arch_va_list   the C library's va_list
 *   struct machine_context   the kernel's ucontext, with at least `mask` and `stack`
 *   ARCH_ELF_MACHINE, ARCH_SMALLEST_SIGNAL_STACK, ARCH_ROOT_MODES
 *   ARCH_ADDRESS_BITS     of a program's addresses, unless it asks for more
 *   ARCH_CALL_PUSHES      the bytes by which a call moves the stack pointer
 *   ARCH_JUMP_REACH       of a direct jump
 *   ARCH_UNROLLED_LENGTH  the instructions of a short loop that one counter should serve
 *   ARCH_LOW_ROOM_START and ARCH_LOW_ROOM_END   see linux/placement.h
 *
 * Translated code may keep the engine's values in some of the program's registers. A mode says in
 * which; it is a byte whose bits are the CPU's own. Calls, returns and the engine's ways into
 * translated code use mode 0, and the root of a tree has only the bits of ARCH_ROOT_MODES. */
#pragma once

#include "protocol/events.h"

#include <elf.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

struct action;
struct arc;
struct code_cache_position;
struct located_span;
struct code_symbol;
struct exit;
struct fragment;
struct indirect_link;
struct indirect_site;
struct probe_site;
struct thread;
struct translated_func;
struct writer;

enum instruction_kind {
    /* A fragment runs on through these. */
    KIND_PLAIN,
    KIND_FIRST_OWN_PLAIN, /* a CPU's own kinds, which it has to rewrite, count from here */
    KIND_BRANCH = 8,      /* conditional */
    KIND_FIXED_BRANCH,    /* the same, but its condition cannot be turned round */
    /* These end it. */
    KIND_JUMP,
    KIND_CALL,
    KIND_JUMP_INDIRECT,
    KIND_CALL_INDIRECT,
    KIND_RETURN,
    KIND_SYSCALL,
    KIND_CLIENT_REQUEST,
    KIND_FAULTING,      /* it is there to raise a signal */
    KIND_FIRST_OWN_END, /* a CPU's own kinds, for arch_emit_last(), count from here */
    /* These cannot run. */
    KIND_REFUSED = 32,
    KIND_INVALID,
    KIND_TRUNCATED, /* it runs past the bytes that may be fetched */
};

/* Where code is written. The caller provides the room. */
struct emitter {
    uint8_t *at;
};

#include "arch_types.h"

static inline uint64_t instruction_end(const struct instruction *in) {
    return in->pc + in->length;
}

/* ---- The process and its threads ---- */

/* Learns what the CPU can do, and changes what the auxiliary vector tells the program of it. */
void arch_start(Elf64_auxv_t *auxiliary_vector);
/* Called on a new thread, and whenever its view has changed: lets translated code reach t->cpu. */
void arch_load_view(const struct thread *t);
/* Called on a new thread, before it runs any of the program. */
void arch_begin_thread(struct thread *t);
/* Gives the program what arch_load_view() took, for good. */
void arch_hand_over_thread(const struct thread *t);
struct thread *arch_current_thread(void);
/* For a spin lock. */
void arch_pause(void);
/* A counter that goes up steadily, at a rate of its own, and is read without a system call. */
uint64_t arch_ticks(void);
/* False if the thread has forbidden itself to read it. */
bool arch_has_ticks(void);

void arch_first_registers(struct registers *registers, uint64_t sp);
/* Gives a child of clone() its parent's pc and registers, as they are just after the system call.
 */
void arch_inherit_registers(struct thread *child, const struct thread *parent);
uint64_t arch_sp(const struct registers *registers);
/* What Go's calling convention keeps in a register: the running goroutine's record. */
uint64_t arch_goroutine(const struct registers *registers);
/* Where a return would go, if a call leaves that in a register; otherwise 0. */
uint64_t arch_link(const struct registers *registers);
void arch_set_sp(struct registers *registers, uint64_t sp);
/* Between the saved registers, as translated code has them in `mode`, and the program's. */
void arch_take_registers(struct thread *t, unsigned mode);
void arch_give_registers(struct thread *t, unsigned mode);

/* ---- System calls and client requests ---- */

enum { SYSCALL_INTERRUPTED = -512 }; /* as the kernel's ERESTARTSYS, which no program sees */

/* Yields the result or a negated errno. */
long raw_syscall(long number, long a, long b, long c, long d, long e, long f);
/* Passes the system call at `pc` to syscalls_handle(), and does what else it takes on this CPU. */
void arch_syscall(struct thread *t, uint64_t pc);
uint32_t arch_syscall_number(const struct registers *registers);
uint64_t arch_syscall_argument(const struct registers *registers, int index);
/* Gives the registers what the system call's instruction leaves in them. */
void arch_set_syscall_result(struct thread *t, long result);
/* The handler of a system call that only this CPU has, or NULL. */
typedef long syscall_handler(struct thread *t);
syscall_handler *arch_syscall_handler(uint32_t number);

/* If t->pc is one of the kernel's fixed entry points, does what the kernel would, and is true. */
bool arch_serve_kernel_entry(struct thread *t);

/* The instructions of KIND_CLIENT_REQUEST. The last two are those of a function's wrapper. */
enum request_form { REQUEST_ASKS, REQUEST_GETS_ORIGINAL, REQUEST_CALLS_ORIGINAL };
enum request_form arch_request_form(const struct instruction *in);
/* The address of a client request's words, or of the original that is to be called. */
uint64_t arch_client_request(const struct registers *registers, enum request_form form);
/* The default answer is already in place. */
void arch_answer_client_request(struct registers *registers, uint64_t answer);
void arch_give_original(struct registers *registers, uint64_t address);
/* Does to the registers and the stack what a call does. False if the stack cannot take it. */
bool arch_push_call(struct thread *t, uint64_t return_pc);
/* Keeps all the program's registers, and gives it those for a call with four arguments. The second
 * puts them back, and returns what the function returned. */
void arch_begin_aside(struct thread *t, struct arch_aside *kept, const uint64_t arguments[4]);
uint64_t arch_end_aside(struct thread *t, const struct arch_aside *kept);
/* Takes the next argument from a copy of the program's va_list. False if it cannot be read. */
bool arch_take_argument(struct arch_va_list *list, bool is_double, uint64_t *bits);

/* ---- Decoding ---- */

/* Reads at most `available` bytes at `pc`. The caller holds the engine's lock. */
void arch_decode(struct instruction *in, uint64_t pc, size_t available);
/* What to call an instruction of KIND_REFUSED. */
const char *arch_refusal(const struct instruction *in);
/* Sets the weight of each of EVENTS_WEIGHED: what one run of the instruction adds to it. */
void arch_classify(const struct instruction *in, uint16_t weights[EVENT_KINDS]);
/* As a switch of stacks would, rather than a function's end. */
bool arch_loads_sp(const struct instruction *in);
/* The bytes that an instruction of a PLT stub leaves on the stack. */
uint32_t arch_pushed_bytes(const struct instruction *in);
bool arch_may_store_into_code(const struct instruction *in);
/* Whether a return after it might go somewhere else than one before it. */
bool arch_may_change_return(const struct instruction *in);
bool arch_is_padding(const struct instruction *in);
/* Whether it is sure to go on to the next instruction, though it is not KIND_PLAIN. */
bool arch_goes_on(const struct instruction *in);
/* The memory from which an indirect branch takes its target, if that address is constant; or 0. */
uint64_t arch_target_slot(const struct instruction *in);

/* ---- Writing code: fragments. The writer's place on the path is described in writer.h. ---- */

/* Into an empty cache: the slow landing, which comes first, and what else translations share. */
void arch_emit_routines(void);
/* Just before the code of a root. */
void arch_begin_root(struct writer *w);
/* Before the fragment's instructions. In checked code, leaves by EXIT_STALE if they have changed.
 */
void arch_begin_fragment(struct writer *w, const struct instruction *all);
/* After that, in a root: leaves by EXIT_DISPATCH if a periodic dump is due. */
void arch_emit_block_check(struct writer *w);
/* Before each of them: its registers, and its probes. */
void arch_begin_instruction(struct writer *w, const struct instruction *in, uint32_t index);
/* One that does not branch. */
void arch_emit_instruction(struct writer *w, const struct instruction *in, uint32_t index);
/* Leaves by an EXIT_EDGE if the branch is taken; or, with `when_taken` false, if it is not. */
void arch_emit_branch(struct writer *w, const struct instruction *in, bool when_taken);
/* One of the CPU's own kinds that end a fragment, and what follows it. False, with nothing written,
 * if the engine is to carry it out. */
bool arch_emit_last(struct writer *w, const struct instruction *in);
void arch_emit_mode(struct writer *w, unsigned mode);
/* Whether the way on to `target` may have no counter, as inside an exclusive pair. */
bool arch_must_follow_in_line(const struct writer *w, uint64_t target);
/* Counts the path so far as an exit to `target`, and moves the clocks past it. `span` holds the
 * target if that is sure to run next; otherwise it is NULL. */
void arch_emit_count(struct writer *w, uint64_t target, const struct located_span *span);

/* ---- Jumps and exits ---- */

/* Lets instructions that have just been written be fetched: by any thread that comes to them by a
 * jump that is patched later, or from the engine. */
void arch_flush_code(const uint8_t *start, const uint8_t *end);
/* And by running threads that will load their address from memory. */
void arch_synchronize_threads(void);

void arch_emit_jump(struct emitter *e, const uint8_t *code);
/* Jumps to `code`, which is for `pc`, unless the clock has reached cpu->layout_clock. Writes
 * nothing and returns false where that would be dear. */
bool arch_emit_jump_before_layout(struct writer *w, uint64_t pc, const uint8_t *code);
/* Leaves for the engine. */
void arch_emit_leave(struct emitter *e, const struct exit *exit);
/* A jump that arch_patch() can change while other threads run it. Returns its address. */
uint8_t *arch_emit_patchable_jump(struct emitter *e, const uint8_t *code);
void arch_patch(uint8_t *jump, const uint8_t *code);
/* Whether an unconditional patchable jump is at this address, and ends at `end`. */
bool arch_jump_ends_at(const uint8_t *jump, const uint8_t *end);
/* Replaces the start of a root of checked code, or the head of an indirect branch, by a jump. */
void arch_overwrite_with_jump(uint8_t *at, const uint8_t *code);
/* Makes the instruction at `code` raise SIGSEGV. Returns what the second needs to undo that, which
 * it does unless the place has been written over since. */
uint32_t arch_plant_fault(uint8_t *code);
void arch_remove_fault(uint8_t *code, uint32_t displaced);

/* ---- Calls and returns ---- */

/* Does to the registers and the stack what a direct call does, in mode 0, and notes the stack
 * pointer in the next frame. */
void arch_emit_call_instruction(struct writer *w, const struct instruction *in);
/* Notes the stack pointer for a jump that turns out to be a call. Ends in mode 0. */
void arch_emit_tail_sp(struct writer *w);
/* Within a folded call, the two above and an indirect call note the callee's first stack pointer in
 * cpu->folded_sp instead. This gives the next frame its `sp` from there. */
void arch_emit_late_sp(struct writer *w, unsigned depth);
/* Leaves by EXIT_GUARD unless the callee's next activation has this func's depth. */
void arch_emit_guard(struct writer *w, const struct translated_func *callee, uint64_t target);
/* Moves the clocks past the path that ends in this call. */
void arch_emit_clocks(struct writer *w, struct code_symbol *callee, uint64_t target);
/* Fills the next frame and makes it the top one. Returns what arch_emit_landing() needs. */
uint8_t *arch_emit_open_frame(struct writer *w, const struct arc *arc, uint64_t target);
/* The code that a return jumps to: checks that it is this call's, counts it and pops the frame.
 * The arc's offset in the code cache stands in the four bytes before it. */
const uint8_t *arch_emit_landing(struct writer *w, const struct arc *arc, uint8_t *opening);
/* From a folded tail call that may return elsewhere, leaves by EXIT_UNFOLD unless it gets back to
 * the next frame's stack pointer. */
void arch_emit_return(struct writer *w, const struct instruction *in);
/* The return from a folded call. If `is_checked`, leaves by EXIT_UNFOLD if it goes elsewhere. */
void arch_emit_folded_return(struct writer *w, uint64_t return_pc, bool is_checked);
/* After EXIT_RETURN: finishes the registers, and tells where the return goes. */
uint64_t arch_return_target(struct thread *t, const struct exit *exit);

/* After arch_emit_open_frame(): calls allocations_enter(). The landing of such a call then calls
 * allocations_return(), if the function makes blocks. */
void arch_emit_allocator_entry(struct writer *w);
/* As a C function starts, and as it has returned. */
void arch_call_arguments(const struct registers *registers, uint64_t arguments[4]);
uint64_t arch_call_result(const struct registers *registers);

/* ---- Indirect branches; see translate/indirect.c ---- */

/* Compares a PLT stub's slot with `target` in place, if this CPU can. */
bool arch_emit_bound_stub(struct writer *w, const struct instruction *in, uint64_t target);
/* Finds the target, and does what else a call does. Then comes the head of the site it returns. */
struct indirect_site *arch_emit_indirect(struct writer *w, const struct instruction *in);
bool arch_can_check_in_line(uint64_t target);
/* Goes on if the branch goes to `target`, and otherwise to the site's stub. It may move the site's
 * head to the way there. */
void arch_emit_target_check(struct emitter *e, struct indirect_site *site, uint64_t target);
/* Empties a new table of site->table_size buckets, and jumps to the edges that it has for the
 * target. */
void arch_emit_table_lookup(struct emitter *e, struct indirect_site *site);
/* The check of one more edge in that table. */
void arch_emit_table_edge(struct emitter *e, struct indirect_site *site, uint64_t target,
                          struct indirect_link *link);
/* After either check: gives the program its registers back. */
void arch_emit_target_found(struct emitter *e);
/* Where a branch to this address leads, on a CPU that ignores some of its bits. */
uint64_t arch_plain_target(uint64_t target);
/* After EXIT_INDIRECT. */
uint64_t arch_indirect_target(const struct thread *t);

/* ---- Instructions that the engine carries out or interrupts ---- */

/* After EXIT_SPECIAL, with t->pc past the instruction. */
void arch_carry_out(struct thread *t, const struct instruction *in);
/* After a signal has stopped the thread here, and its path has been counted: undoes a sequence
 * that faulted, and counts what the instruction has done so far. */
void arch_finish_stop(struct thread *t, const struct code_cache_position *stop);

/* A probe's site has met its first miss: lets emitted code see to the later ones, if it can. */
void arch_admit_site(struct probe_site *site);

/* ---- The ways into and out of the engine ---- */

/* Translated code jumps to these, through its `struct cpu`. The first saves the registers and calls
 * dispatch_exit(). The others are helpers, which save less: they call contexts_link(),
 * simulate_site(), and the allocator's functions. */
void switch_enter(void);
void switch_follow_link(void);
void switch_simulate(void);
void switch_follow_allocator(void);

/* Calls `body` on the thread's engine stack, and then resumes: restores the saved registers and
 * jumps to cpu->link. If the thread's attention is wanted by then, it faults at switch_attend. */
_Noreturn void switch_run(struct thread *t, void (*body)(struct thread *t));
extern const uint8_t switch_resume[], switch_attend[];
/* A helper goes back to cpu->link too. From the window on it can be stepped, like translated code;
 * a signal that came earlier makes it fault at switch_helper_attend. */
extern const uint8_t switch_helper_window[], switch_helper_attend[], switch_helper_leave[];
/* Helpers run with whatever the program has set of the CPU's state. This calls `body` as C expects
 * to run, and tells it the flags as they were. */
void switch_plainly(struct thread *t, void (*body)(struct thread *t, uint64_t flags));

/* Makes a system call unless `*attention` is or becomes set first, or the kernel wants a restart:
 * then it returns SYSCALL_INTERRUPTED. */
long switch_syscall(long number, const uint64_t arguments[6], _Atomic uint32_t *attention);
extern const uint8_t switch_syscall_window[], switch_syscall_instruction[], switch_syscall_done[],
    switch_syscall_interrupted[];
/* A system call that makes a thread or a process. The child goes on with switch_run(child, body).
 */
long switch_clone(long number, const uint64_t arguments[6], struct thread *child,
                  void (*body)(struct thread *t));
/* Sets `*is_gone`, and makes the system call (exit or exit_group) without using the stack. */
_Noreturn void switch_exit_thread(long status, _Atomic uint32_t *is_gone, long number);
/* Goes on in the program's own code, at t->pc. */
_Noreturn void switch_leave(struct thread *t);
/* Faults at the second, so that the kernel writes a signal frame. */
void switch_raise(void);
extern const uint8_t switch_raise_fault[];

/* Copies to or from the program's memory. A fault from guest_copy_access up to guest_copy_failed
 * goes on at the second, and it returns false. */
bool guest_copy(void *to, const void *from, size_t size);
extern const uint8_t guest_copy_access[], guest_copy_failed[];

/* ---- Signals, in the engine's handler ---- */

/* The handler's first act. */
void arch_enter_signal_handler(struct machine_context *context);
void switch_handler_restorer(void);
uint64_t *arch_context_pc(struct machine_context *context);
/* Where a system call leaves its result, and translated code its top frame in mode 0. */
uint64_t *arch_context_result(struct machine_context *context);
uint64_t *arch_context_frame(struct machine_context *context);
void arch_context_to_thread(struct thread *t, const struct machine_context *context);
void arch_context_from_thread(struct machine_context *context, const struct thread *t);
/* Makes the context go on with switch_run(t, body). */
void arch_context_run(struct machine_context *context, struct thread *t,
                      void (*body)(struct thread *t));
/* Moves past the instruction that faulted on purpose at switch_raise_fault or switch_helper_attend.
 */
void arch_context_skip_fault(struct machine_context *context);
/* Has translated code come back to the handler, with SIGTRAP, after one more instruction or
 * anywhere up to the next safe position; and ends that. How is each CPU's own affair. */
void arch_step(struct thread *t, struct machine_context *context);
void arch_stop_stepping(struct thread *t, struct machine_context *context);
/* If the fault is in the comparison of checked code, makes that find it stale, and returns true. */
bool arch_check_has_faulted(struct machine_context *context,
                            const struct code_cache_position *position);
/* If the context is about to take the state of a signal frame while attention is wanted, makes
 * arch_leave_handler() give up instead; and likewise for a kind of system call that only this CPU
 * has. */
void arch_interrupt_call(struct machine_context *context);
/* If the kernel has answered such a system call with a fault, makes it fail, and returns true. */
bool arch_call_has_faulted(struct machine_context *context);
/* Keeps the floating-point and vector registers for the held signal. */
void arch_hold_vector_state(struct thread *t, const struct machine_context *context);

/* ---- Signals, for the program's handlers ---- */

/* Makes the held signal's context say what the CPU would of this fault. */
void arch_describe_fault(struct thread *t, int number, int code, uint64_t address);
/* The highest address that a frame may use when a signal comes at this stack pointer. */
uint64_t arch_signal_stack_top(uint64_t sp);
/* Writes the held signal's frame between `low` and `top`. Returns its address, or 0. */
uint64_t arch_write_signal_frame(struct thread *t, const struct action *action, uint64_t low,
                                 uint64_t top);
/* Sets the registers, but for t->pc, as a handler with this frame starts. */
void arch_enter_handler(struct thread *t, const struct action *action, uint64_t frame);
/* Has the kernel take this mask and, in the same step, either put back the held signal's vector
 * state or reset it as it does for a handler. */
void arch_release_signal(struct thread *t, uint64_t mask, bool keeps_vector_state);
/* Reads the frame that sigreturn is called on. False if it cannot be read. */
bool arch_read_signal_frame(const struct thread *t, struct machine_context *saved);
/* Has the kernel take this mask and the frame's vector state. False if attention came first. */
bool arch_leave_handler(struct thread *t, const struct machine_context *saved, uint64_t mask);
/* Takes this mask with the program's own registers in place, so that a core file shows them. */
_Noreturn void arch_die(struct thread *t, uint64_t mask);
