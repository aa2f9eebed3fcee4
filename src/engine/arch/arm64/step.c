#include "engine/arch/arm64/step.h"

#include "engine/arch/arm64/isa/decode.h"
#include "engine/arch/arm64/isa/encode.h"
#include "engine/runtime/thread.h"

#include <sys/mman.h>

/* A thread has a buffer only while it is stepping. */
enum { BUFFERS = 512, BUFFER_WORDS = 16 };

struct step_buffer {
    uint32_t *code;
    uint64_t origins[BUFFER_WORDS]; /* the address that each word stands for */
    _Atomic uint32_t is_taken;
};

static struct step_buffer buffers[BUFFERS];
static uint32_t (*all_code)[BUFFER_WORDS];

/* Should this fail, so will the code cache, which tells the user why. */
void step_start(void) {
    all_code = (void *)pages_try_to_map(0, align_up(BUFFERS * sizeof *all_code, page_size),
                                        PROT_READ | PROT_WRITE | PROT_EXEC);
}

static struct step_buffer *take_buffer(void) {
    for (;; SYS(sched_yield))
        for (size_t i = 0; i < BUFFERS; i++)
            if (!atomic_exchange(&buffers[i].is_taken, true)) {
                buffers[i].code = all_code[i];
                return &buffers[i];
            }
}

void step_return(const struct thread *t, struct machine_context *context) {
    const struct step_buffer *buffer = t->signals.arch.step;
    uint64_t index = buffer ? (context->pc - (uint64_t)buffer->code) / 4 : UINT64_MAX;
    if (index < BUFFER_WORDS)
        context->pc = buffer->origins[index];
}

static bool is_end_of_steps(uint64_t pc) {
    if (code_cache_holds(pc))
        return code_cache_position_of(pc).is_safe;
    return pc < (uint64_t)switch_helper_window || pc > (uint64_t)switch_helper_leave;
}

static struct instruction instruction_at(uint64_t pc) {
    return decode_word(*(const uint32_t *)pc, pc);
}

/* It knows these in the forms that the engine emits. */
static bool must_be_carried_out(const struct instruction *in) {
    return (in->kind >= KIND_JUMP && in->kind <= KIND_RETURN) ||
           in->operation == OPERATION_ADDRESS || in->operation == OPERATION_LITERAL;
}

static void carry_out(struct machine_context *context, const struct instruction *in) {
    uint64_t *gpr = context->gpr, next = instruction_end(in);
    if (in->operation == OPERATION_ADDRESS)
        gpr[field_rd(in->word)] = in->address;
    else if (in->operation == OPERATION_LITERAL)
        memcpy(&gpr[field_rd(in->word)], (const void *)in->address, sizeof *gpr);
    else if (in->kind == KIND_JUMP || in->kind == KIND_CALL)
        next = in->address;
    else
        next = gpr[field_rn(in->word)];
    if (in->kind == KIND_CALL || in->kind == KIND_CALL_INDIRECT)
        gpr[X30] = instruction_end(in);
    context->pc = next;
}

static void put(struct step_buffer *buffer, size_t *count, uint32_t word, uint64_t origin) {
    buffer->origins[*count] = origin;
    buffer->code[(*count)++] = word;
}

/* Returns the number of words. A conditional branch is the last, with a breakpoint for each way. */
static size_t fill(struct step_buffer *buffer, uint64_t pc) {
    size_t count = 0;
    for (; count < BUFFER_WORDS - 3 && !is_end_of_steps(pc); pc += 4) {
        struct instruction in = instruction_at(pc);
        if (must_be_carried_out(&in))
            break;
        if (in.kind == KIND_BRANCH || in.kind == KIND_FIXED_BRANCH) {
            put(buffer, &count, a64_aimed(in.word, 8), pc);
            put(buffer, &count, A64_BREAKPOINT, instruction_end(&in));
            pc = in.address;
            break;
        }
        put(buffer, &count, in.word, pc);
    }
    put(buffer, &count, A64_BREAKPOINT, pc);
    return count;
}

void arch_step(struct thread *t, struct machine_context *context) {
    while (!is_end_of_steps(context->pc)) {
        struct instruction in = instruction_at(context->pc);
        if (!must_be_carried_out(&in))
            break;
        carry_out(context, &in);
    }
    if (!t->signals.arch.step)
        t->signals.arch.step = take_buffer();
    struct step_buffer *buffer = t->signals.arch.step;
    size_t count = fill(buffer, context->pc);
    arch_flush_code((const uint8_t *)buffer->code, (const uint8_t *)(buffer->code + count));
    context->pc = (uint64_t)buffer->code;
}

void arch_stop_stepping(struct thread *t, struct machine_context *context) {
    (void)context;
    t->signals.arch.step->is_taken = false;
    t->signals.arch.step = NULL;
}
