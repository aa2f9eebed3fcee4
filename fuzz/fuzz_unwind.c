/* Walks stacks by a binary's .eh_frame and .debug_frame, and by the guesses for code without them.
 * The file's own bytes serve as the stack. */
#include "harness.h"

#include "symbols/frames/call_sites.h"
#include "symbols/frames/unwind.h"
#include "symbols/functions.h"

enum { MAX_RANGES = 8, MAX_BYTES = 96, MAX_FRAMES = 4, STACK_ADDRESS = 0x10000 };

static struct unwinder unwinder_on(const uint8_t *stack, size_t size) {
    struct unwinder u = {.stack = {STACK_ADDRESS, stack, size}};
    for (size_t i = 0; i < host_cpu.register_count; i++)
        u.registers[i] = STACK_ADDRESS + size / 16 * 8;
    return u;
}

static void walk_from(struct binary *b, uint64_t address, struct unwinder u) {
    static enum unwind_result (*const guesses[])(struct unwinder *) = {
        unwind_frameless, unwind_by_frame_pointer, unwind_least_frame};
    enum unwind_result result = UNWIND_MOVED;
    for (size_t i = 0; i < MAX_FRAMES && result == UNWIND_MOVED; i++) {
        result = unwind_step(&u, b, address);
        if (result == UNWIND_NO_RULE)
            result = guesses[address % COUNT_OF(guesses)](&u);
        address = u.registers[host_cpu.pc] - u.is_after_call;
        call_site_cannot_return_to(b, u.registers[host_cpu.pc]);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct error err;
    struct binary *b = binary_open_image(data, size, "image", &err);
    size_t count = 0;
    const struct code_range *ranges = b ? binary_ranges(b, &count) : NULL;
    for (size_t i = 0; i < MIN(count, MAX_RANGES); i++)
        for (uint64_t at = 0; at < MIN(ranges[i].end - ranges[i].start, MAX_BYTES); at++)
            walk_from(b, ranges[i].start + at, unwinder_on(data, size));
    binary_close(b);
    return 0;
}
