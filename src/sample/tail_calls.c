#include "sample/tail_calls.h"

#include "cpu/disassembly.h"
#include "model/runtimes.h"
#include "symbols/frames/call_sites.h"
#include "symbols/functions.h"

struct tail_calls tail_calls_make(const struct code_files *files) {
    return (struct tail_calls){files, table_make(2 * sizeof(uint64_t), 1)};
}

void tail_calls_free(struct tail_calls *t) {
    table_free(&t->answers);
}

static struct binary *binary_of(const struct tail_calls *t, const struct stack_node *frame) {
    return frame->file < 0 ? NULL : t->files->all.items[frame->file]->binary;
}

uint64_t tail_calls_named_callee(const struct tail_calls *t, const struct stack_node *caller) {
    struct binary *b = binary_of(t, caller);
    uint64_t end = caller->address + 1, from = end - MIN(end, host_cpu.call_length);
    for (struct call_site call; b && call_site_find(b, from, end, &call); from = call.address + 1) {
        const struct code_range *range = binary_range_at(b, call.target);
        if (call.return_address == end && range && range->kind == RANGE_FUNCTION &&
            range->start == call.target)
            return call.target;
    }
    return 0;
}

static bool jumps_to(struct binary *b, const struct code_range *range, uint64_t target) {
    for (uint64_t at = range->start; at < range->end;) {
        struct code_bytes code = {.address = at, .elf_machine = binary_info(b)->machine};
        code.bytes = binary_bytes(b, at, &code.size);
        struct instruction_facts instruction = instruction_facts(code);
        if (!instruction.length || instruction.target == target)
            return instruction.length;
        at += instruction.length;
    }
    return false;
}

/* A longer entry may end in a helper that others use too, such as one that releases a lock. */
static uint64_t find_working_entry(struct binary *b, uint64_t target) {
    enum { BARE_JUMP_BYTES = 16 };
    size_t count;
    const struct code_range *ranges = binary_ranges(b, &count);
    for (const struct code_range *range = ranges; range < ranges + count; range++)
        if (range->symbol && range->end - range->start <= BARE_JUMP_BYTES &&
            roles_never_wait(runtime_roles(binary_range_name(b, range), "")) &&
            jumps_to(b, range, target))
            return range->start;
    return 0;
}

uint64_t tail_calls_working_entry(struct tail_calls *t, const struct stack_node *frame) {
    struct binary *b = binary_of(t, frame);
    const struct code_range *range = b ? binary_range_at(b, frame->address) : NULL;
    if (!range || !can_disassemble(binary_info(b)->machine))
        return 0;
    size_t known = t->answers.count;
    uint32_t row = table_intern(&t->answers, (uint64_t[]){(uint64_t)frame->file, range->start});
    if (row == known)
        *table_values(&t->answers, row) = (int64_t)find_working_entry(b, range->start);
    return (uint64_t)*table_values(&t->answers, row);
}
