/* The program can write to all the memory that the engine writes to, and a stray pointer may. These
 * let the reader of a shared word or record tell. They are no defence against a program that means
 * to deceive. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A shared number is stored multiplied by this. Almost any other value, and any small change of
 * that one, then decodes to a number that is far too large. */
#define CODED_ONE 0x9e3779b97f4a7c15U

static inline uint64_t number_encode(uint64_t number) {
    return number * CODED_ONE;
}

static inline uint64_t number_decode(uint64_t coded) {
    return coded * 0xf1de83e19937733dU; /* the inverse, modulo 2^64 */
}

/* The check word of `size` bytes, a multiple of 8, that belong at `position` in a ring. */
static inline uint32_t check_bytes(uint64_t position, const void *bytes, size_t size) {
    uint64_t hash = number_encode(position + 1), word;
    for (size_t at = 0; at < size; at += sizeof word) {
        __builtin_memcpy(&word, (const char *)bytes + at, sizeof word);
        hash = ((hash ^ hash >> 32) + word) * CODED_ONE;
    }
    return (uint32_t)((hash ^ hash >> 32) * CODED_ONE >> 32);
}
