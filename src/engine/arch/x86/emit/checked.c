/* Code that can change with no system call to announce it is compared with its translation's
 * original each time, just before it runs. A fragment of it ends at every store that might hit it.
 */
#include "engine/arch/x86/emit/emit.h"

#include <sys/ucontext.h>

static bool starts_by_killing_flags(const struct instruction *in, uint32_t count) {
    for (; count-- && in->kind == KIND_PLAIN && !(in->form.flags & FORM_READS_FLAGS); in++)
        if (in->form.flags & FORM_KILLS_CARRY)
            return true;
    return false;
}

static void emit_compare_bytes(struct emitter *e, struct x64_mem code, const uint8_t *bytes,
                               int32_t size, const uint8_t *stale, bool must_align) {
    bool is_bytewise = size < 4 || must_align;
    for (int32_t at = 0; at < size; at += is_bytewise ? 1 : 4) {
        if (is_bytewise) {
            x64_compare8_immediate(e, x64_offset(code, at), bytes[at]);
        } else {
            uint32_t word;
            at = MIN(at, size - 4); /* overlap, rather than look at data that follows */
            memcpy(&word, bytes + at, sizeof word);
            x64_compare32_immediate(e, x64_offset(code, at), word);
        }
        x64_jump_if(e, IF_NOT_EQUAL, stale);
    }
}

void emit_check(struct writer *w, const struct instruction *instructions) {
    struct emitter *e = w->e;
    const struct fragment *fragment = w->fragment;
    uint8_t bytes[MAX_FRAGMENT * CLIENT_REQUEST_LENGTH];
    int32_t size = 0;
    for (uint32_t i = 0; i < fragment->count; size += instructions[i++].length)
        memcpy(bytes + size, instructions[i].bytes, instructions[i].length);

    const uint8_t *stale = stub_code.at;
    emit_release_flags(&stub_code);
    x64_load(&stub_code, RCX, CPU(arch.spill));
    exit_stub(exit_create(w, EXIT_STALE, fragment->pc, sizeof(struct exit)));

    x64_store(e, CPU(arch.spill),
              RCX); /* first, and long enough for translate_discard() to overwrite */
    emit_hold_flags(e);
    for (uint64_t page = align_down(fragment->pc, page_size); page < fragment->pc + size;
         page += page_size) {
        int32_t token = low_address(code_map_page_token(page));
        x64_compare8_immediate(e, x64_at(NO_GPR, token), 0);
        x64_jump_if(e, IF_NOT_EQUAL, stale);
    }
    x64_move_immediate(e, RCX, fragment->pc);
    emit_compare_bytes(e, x64_at(RCX, 0), bytes, size, stale,
                       w->thread->registers.flags & FLAG_ALIGNMENT);
    if (!starts_by_killing_flags(instructions, fragment->count))
        x64_flags_from_ax(e);
    x64_load(e, RAX, CPU(arch.spill_rax));
    x64_load(e, RCX, CPU(arch.spill));
    emit_mark(w, 0, 0);
}

bool arch_check_has_faulted(struct machine_context *context,
                            const struct code_cache_position *position) {
    if (!position->fragment->is_checked || position->is_safe ||
        position->spilled != NOTHING_SPILLED)
        return false;
    struct instruction in;
    decode(&in, context->registers[REG_RIP], sizeof in.bytes);
    if (in.map != 0 || (in.opcode | 1) != 0x81 || in.base != RCX)
        return false;
    context->registers[REG_RIP] += in.length;
    context->registers[REG_EFL] &= ~(uint64_t)FLAG_ZERO;
    return true;
}
