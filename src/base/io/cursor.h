/* Bounds-checked reading of binary input. A failure sticks, with `pos` still at the fault, and
 * every later read yields 0: test `failed` once a record. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *data;
    size_t size, pos;
    bool big_endian, failed;
};

static inline size_t cursor_left(const struct cursor *c) {
    return c->size - c->pos;
}

static inline const uint8_t *cursor_take(struct cursor *c, size_t n) {
    c->failed |= n > cursor_left(c); /* not pos + n, which a huge n from the file would wrap */
    if (c->failed)
        return NULL;
    c->pos += n;
    return c->data + c->pos - n;
}

/* An unsigned integer of 1 to 8 bytes. */
static inline uint64_t cursor_uint(struct cursor *c, size_t width) {
    const uint8_t *bytes = cursor_take(c, width);
    uint64_t value = 0;
    for (size_t i = 0; bytes && i < width; i++)
        value = value << 8 | bytes[c->big_endian ? i : width - 1 - i];
    return value;
}

/* Unsigned LEB128, as in protobuf and DWARF. */
static inline uint64_t cursor_varint(struct cursor *c) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint8_t *byte = cursor_take(c, 1);
        if (!byte)
            return 0;
        value |= (uint64_t)(*byte & 0x7f) << shift;
        if (*byte < 0x80)
            return value;
    }
    c->failed = true;
    return 0;
}

/* Signed LEB128, as in DWARF. */
static inline int64_t cursor_signed_varint(struct cursor *c) {
    size_t start = c->pos;
    uint64_t value = cursor_varint(c);
    size_t bits = 7 * (c->pos - start);
    uint64_t sign = !c->failed && bits < 64 ? 1ULL << (bits - 1) : 0;
    return (int64_t)((value ^ sign) - sign);
}

/* A string that ends in a NUL, or NULL. */
static inline const char *cursor_string(struct cursor *c) {
    size_t left = cursor_left(c);
    return (const char *)cursor_take(c, (left ? strnlen((const char *)c->data + c->pos, left) : 0) +
                                            1);
}
