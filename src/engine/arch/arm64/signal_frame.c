#include "engine/arch/arm64/signal_frame.h"

#include "engine/arch/arm64/assembly.h"
#include "engine/arch/arm64/vectors.h"
#include "engine/linux/loader.h"
#include "engine/runtime/thread.h"

#include <sys/mman.h>

/* A list of records follows the context. If it outgrows the room that every frame has, an extra
 * record points at a second list, which starts just after the first. */
enum {
    USUAL_ROOM = 4096,
    RECORD_SIMD = 0x46508001,
    RECORD_SYNDROME = 0x45535201,
    RECORD_EXTRA = 0x45585401,
    RECORD_SCALABLE = 0x53564501,
    TERMINATOR_SIZE = 16,
};

struct state_record {
    uint32_t magic, size;
};

struct extra_record {
    struct state_record head;
    uint64_t list;
    uint32_t list_size, unused[3];
};

struct scalable_record {
    struct state_record head;
    uint16_t vector_size, is_streaming, unused[2];
};

struct signal_frame {
    siginfo_t info;
    struct machine_context context;
};

struct whole_frame {
    _Alignas(16) struct signal_frame head;
    uint8_t records[MAX_VECTOR_STATE];
};

_Static_assert(offsetof(struct signal_frame, context.gpr[SP]) == SIGNAL_FRAME_SP &&
                   sizeof(struct signal_frame) == 592,
               "the kernel's layout");

/* switch.S. The first has the kernel take the signal mask and the vector registers from a frame, in
 * one step, and is false if `*attention` came first. The second has it take all. */
bool switch_sigreturn(struct whole_frame *frame, _Atomic uint32_t *attention);
_Noreturn void switch_take_frame(struct whole_frame *frame);

/* In the first list; NULL if it has none. */
static void *find_record(const uint8_t *records, uint32_t magic) {
    for (size_t at = 0; at + sizeof(struct extra_record) <= USUAL_ROOM;) {
        struct state_record *record = (struct state_record *)(records + at);
        if (record->magic == magic)
            return record;
        if (!record->size || record->size % 16)
            break;
        at += record->size;
    }
    return NULL;
}

static size_t second_list_offset(const uint8_t *records, const struct extra_record *extra) {
    return (size_t)((const uint8_t *)(extra + 1) - records) + TERMINATOR_SIZE;
}

/* Of both lists. Only the usual room need be there to tell. */
static size_t records_size(const uint8_t *records) {
    const struct extra_record *extra = find_record(records, RECORD_EXTRA);
    size_t size = extra ? second_list_offset(records, extra) + extra->list_size : 0;
    return align_up(MAX(size, USUAL_ROOM), 16);
}

static void move_records(uint8_t *records, uint64_t new_address) {
    struct extra_record *extra = find_record(records, RECORD_EXTRA);
    if (extra)
        extra->list = new_address + second_list_offset(records, extra);
}

/* A signal that comes in one of the engine's own system calls finds SVE's registers wiped. */
void arch_hold_vector_state(struct thread *t, const struct machine_context *context) {
    struct arch_signals *s = &t->signals.arch;
    const uint8_t *records = (const uint8_t *)(context + 1);
    size_t size = records_size(records);
    if (size > sizeof s->records)
        engine_fail("This CPU has more vector state than the profiler can pass to a handler.");
    memcpy(s->records, records, s->records_size = (uint32_t)size);
    s->is_stale = carried.arch.has_scalable_state && !code_cache_holds(context->pc);
}

static uint8_t *held_records(struct thread *t) {
    if (t->signals.arch.is_stale)
        switch_show_vectors();
    t->signals.arch.is_stale = false;
    return t->signals.arch.records;
}

void arch_describe_fault(struct thread *t, int number, int code, uint64_t address) {
    enum { CLASS_SHIFT = 26, FETCH_ABORT = 0x20, MISALIGNED_PC = 0x22, LONG_INSTRUCTION = 1 << 25 };
    enum { NOT_MAPPED = 0x07, NOT_PERMITTED = 0x0f };
    bool is_misaligned = number == SIGBUS && code == BUS_ADRALN;
    bool is_abort = (number == SIGSEGV || number == SIGBUS) && !is_misaligned;
    t->signals.held_context.fault_address = is_abort ? address : 0;
    uint64_t *record = find_record(held_records(t), RECORD_SYNDROME);
    if (record && is_abort)
        record[1] = (uint64_t)FETCH_ABORT << CLASS_SHIFT | LONG_INSTRUCTION |
                    (number == SIGSEGV && code == SEGV_ACCERR ? NOT_PERMITTED : NOT_MAPPED);
    else if (record)
        record[1] = is_misaligned ? (uint64_t)MISALIGNED_PC << CLASS_SHIFT | LONG_INSTRUCTION : 0;
}

uint64_t arch_signal_stack_top(uint64_t sp) {
    return sp;
}

/* Above the records, the interrupted x29 and x30 continue the chain of frame pointers. */
uint64_t arch_write_signal_frame(struct thread *t, const struct action *action, uint64_t low,
                                 uint64_t top) {
    (void)action;
    const struct signal_state *s = &t->signals;
    uint8_t *records = held_records(t);
    uint64_t chain = align_down(top - 16, 16), records_at = chain - s->arch.records_size;
    uint64_t address = records_at - sizeof(struct signal_frame);
    if (address < low)
        return 0;
    struct signal_frame frame = {s->held, s->held_context};
    arch_context_from_thread(&frame.context, t);
    frame.context.stack = s->alternate_stack;
    frame.context.mask = s->mask;
    move_records(records, records_at);
    bool is_written = guest_write(chain, &t->registers.gpr[X29], 16) &&
                      guest_write(records_at, records, s->arch.records_size) &&
                      guest_write(address, &frame, sizeof frame);
    return is_written ? address : 0;
}

static uint64_t vdso_address;

void signal_frame_start(uint64_t vdso) {
    vdso_address = vdso;
}

/* Where a handler returns to, unless it names a place of its own. Unwinders know that code by its
 * two instructions. It is in the vdso, which --repeatable has hidden and an emulator may lack. */
static uint64_t usual_restorer(void) {
    static const uint32_t code[] = {0xd2801168, 0xd4000001}; /* mov x8, SYS_rt_sigreturn; svc 0 */
    static uint64_t restorer;
    if (restorer)
        return restorer;
    if (vdso_address && !code_map_overlaps(vdso_address, vdso_address + 1))
        loader_add_vdso(vdso_address);
    for (uint64_t at = vdso_address; at && code_map_is_executable(at, at + sizeof code); at += 4)
        if (memcmp((const void *)at, code, sizeof code) == 0)
            return restorer = at;
    restorer = (uint64_t)memcpy(pages_map(page_size), code, sizeof code);
    code_map_protect(restorer, restorer + page_size, PROT_READ | PROT_EXEC);
    return restorer;
}

void arch_enter_handler(struct thread *t, const struct action *action, uint64_t frame) {
    uint64_t *gpr = t->registers.gpr;
    gpr[SP] = frame;
    gpr[X0] = (uint64_t)t->signals.held.si_signo;
    if (action->flags & SA_SIGINFO) {
        gpr[X1] = frame + offsetof(struct signal_frame, info);
        gpr[X2] = frame + offsetof(struct signal_frame, context);
    }
    gpr[X29] = frame + sizeof(struct signal_frame) + t->signals.arch.records_size;
    gpr[X30] = (action->flags & ACTION_RESTORER) ? action->restorer : usual_restorer();
}

/* The vector registers are the program's already, and a handler starts with them as they are. */
void arch_release_signal(struct thread *t, uint64_t mask, bool keeps_vector_state) {
    (void)t;
    if (!keeps_vector_state)
        vectors_stop_streaming();
    SYS(rt_sigprocmask, SIG_SETMASK, &mask, NULL, 8);
}

static bool read_records(const struct thread *t, struct whole_frame *frame) {
    uint64_t address = thread_sp(t) + sizeof frame->head;
    uint8_t *records = frame->records;
    if (!guest_read(records, address, USUAL_ROOM) || !find_record(records, RECORD_SIMD))
        return false;
    size_t size = records_size(records);
    return size <= sizeof frame->records &&
           guest_read(records + USUAL_ROOM, address + USUAL_ROOM, size - USUAL_ROOM);
}

bool arch_read_signal_frame(const struct thread *t, struct machine_context *saved) {
    struct whole_frame frame;
    return thread_sp(t) % 16 == 0 && read_records(t, &frame) &&
           guest_read(saved, thread_sp(t) + offsetof(struct signal_frame, context), sizeof *saved);
}

/* Its records are there already. */
static struct machine_context *start_frame(struct whole_frame *frame, stack_t stack,
                                           uint64_t mask) {
    move_records(frame->records, (uint64_t)frame->records);
    frame->head.context = (struct machine_context){.stack = stack, .mask = mask};
    return &frame->head.context;
}

bool arch_leave_handler(struct thread *t, const struct machine_context *saved, uint64_t mask) {
    struct whole_frame frame;
    if (!read_records(t, &frame))
        return false;
    start_frame(&frame, t->signals.engine_stack, mask)->pstate = saved->pstate & PSTATE_SETTINGS;
    return switch_sigreturn(&frame, &t->shared->attention);
}

/* The kernel is not asked for them, since the engine may have no handler left. */
static void describe_vector_registers(uint8_t *records) {
    memset(records, 0, MAX_VECTOR_STATE);
    struct state_record *simd = (struct state_record *)records;
    *simd = (struct state_record){RECORD_SIMD, sizeof *simd + sizeof(struct simd_state)};
    simd_save((struct simd_state *)(simd + 1));
    struct scalable_state state;
    scalable_save(&state);
    if (!state.vector_size)
        return;
    uint32_t registers_size = 32U * state.vector_size + 17U * state.vector_size / 8;
    uint32_t size = (uint32_t)align_up(sizeof(struct scalable_record) + registers_size, 16);
    struct extra_record *extra = (struct extra_record *)(records + simd->size);
    *extra =
        (struct extra_record){{RECORD_EXTRA, sizeof *extra}, .list_size = size + TERMINATOR_SIZE};
    struct scalable_record *scalable = (void *)(records + second_list_offset(records, extra));
    *scalable = (struct scalable_record){
        {RECORD_SCALABLE, size}, state.vector_size, .is_streaming = state.is_streaming};
    memcpy(scalable + 1, state.registers, registers_size);
}

static _Noreturn void load_all_registers(const struct thread *t, stack_t stack, uint64_t mask) {
    struct whole_frame frame;
    describe_vector_registers(frame.records);
    arch_context_from_thread(start_frame(&frame, stack, mask), t);
    switch_take_frame(&frame);
}

void arch_die(struct thread *t, uint64_t mask) {
    arch_hand_over_thread(t);
    load_all_registers(t, t->signals.engine_stack, mask);
}

/* No jump could do this, for it would need a register. */
void switch_leave(struct thread *t) {
    load_all_registers(t, t->signals.alternate_stack, t->signals.mask);
}
