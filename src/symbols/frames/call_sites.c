#include "symbols/frames/call_sites.h"

#include "base/alloc.h"
#include "base/io/cursor.h"

#include <elf.h>

/* Instructions are little-endian on all of these, whatever the data is. */
static uint32_t word_at(const uint8_t *code) {
    return (uint32_t)cursor_uint(&(struct cursor){.data = code, .size = 4}, 4);
}

static bool x86_call(const uint8_t *code, int64_t *distance) {
    if (code[0] != 0xe8)
        return false;
    *distance = (int64_t)(int32_t)word_at(code + 1) + 5;
    return true;
}

static bool aarch64_call(const uint8_t *code, int64_t *distance) {
    uint32_t word = word_at(code);
    *distance = (int32_t)(word << 6) / 16;
    return (word & 0x7c000000) == 0x14000000;
}

/* The direct call, or the indirect one (ff /2) in any of its lengths. */
static bool x86_call_ends_at(const uint8_t *end) {
    for (int length = 2; length <= 7; length++)
        if (end[-length] == 0xff && (end[1 - length] & 0x38) == 0x10)
            return true;
    return end[-5] == 0xe8;
}

/* BL, or BLR with or without authentication. */
static bool aarch64_call_ends_at(const uint8_t *end) {
    uint32_t word = word_at(end - 4);
    return (word & 0xfc000000) == 0x94000000 || (word & 0xfefff000) == 0xd63f0000;
}

enum { LONGEST_CALL = 7 };

static const struct call_encoding {
    uint16_t number;
    uint8_t alignment, call_size;
    bool (*decode)(const uint8_t *code, int64_t *distance);
    bool (*call_ends_at)(const uint8_t *end);
} machines[] = {
    {EM_X86_64, 1, 5, x86_call, x86_call_ends_at},
    {EM_386, 1, 5, x86_call, x86_call_ends_at},
    {EM_AARCH64, 4, 4, aarch64_call, aarch64_call_ends_at},
};

static const struct call_encoding *machine_of(const struct binary *b) {
    for (size_t i = 0; i < COUNT_OF(machines); i++)
        if (machines[i].number == binary_info(b)->machine)
            return &machines[i];
    return NULL;
}

bool call_sites_are_known(const struct binary *b) {
    return machine_of(b) != NULL;
}

bool call_site_find(const struct binary *b, uint64_t start, uint64_t end, struct call_site *site) {
    const struct call_encoding *machine = machine_of(b);
    if (!machine)
        return false;
    start += -start % machine->alignment;
    size_t size;
    const uint8_t *code = start < end ? binary_bytes(b, start, &size) : NULL;
    for (size_t at = 0; code && at < end - start && at + machine->call_size <= size;
         at += machine->alignment) {
        int64_t distance;
        if (machine->decode(code + at, &distance)) {
            uint64_t address = start + at;
            *site = (struct call_site){address, address + machine->call_size,
                                       address + (uint64_t)distance};
            return true;
        }
    }
    return false;
}

/* The bytes at `address`, if a call's worth can be read before them; or NULL. */
static const uint8_t *after_possible_call(const struct binary *b, uint64_t address) {
    size_t size;
    const uint8_t *code = machine_of(b) ? binary_bytes(b, address - LONGEST_CALL, &size) : NULL;
    return code && size >= LONGEST_CALL ? code + LONGEST_CALL : NULL;
}

bool call_site_may_return_to(const struct binary *b, uint64_t address) {
    const uint8_t *end = after_possible_call(b, address);
    return end && machine_of(b)->call_ends_at(end);
}

bool call_site_cannot_return_to(const struct binary *b, uint64_t address) {
    return after_possible_call(b, address) && !call_site_may_return_to(b, address);
}
