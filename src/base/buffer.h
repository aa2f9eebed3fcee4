/* A growing run of bytes. All zero is empty. */
#pragma once

#include "base/alloc.h"

struct buffer {
    char *items;
    size_t count, capacity;
};

void buffer_append(struct buffer *b, const void *data, size_t size);
void buffer_puts(struct buffer *b, const char *text);
void buffer_printf(struct buffer *b, const char *format, ...) PRINTF_LIKE(2, 3);
/* The contents with a NUL after them; valid until the buffer next changes. */
const char *buffer_text(struct buffer *b);
void buffer_free(struct buffer *b);

/* Unsigned LEB128, which cursor_varint() reads. */
static inline void buffer_varint(struct buffer *b, uint64_t value) {
    VEC_RESERVE(b, b->count + 10);
    char *at = b->items + b->count;
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    b->count = (size_t)(at - b->items);
}
