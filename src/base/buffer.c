#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void buffer_append(struct buffer *b, const void *data, size_t size) {
    if (size == 0)
        return;
    VEC_RESERVE(b, b->count + size);
    memcpy(b->items + b->count, data, size);
    b->count += size;
}

void buffer_puts(struct buffer *b, const char *text) {
    buffer_append(b, text, strlen(text));
}

void buffer_printf(struct buffer *b, const char *format, ...) {
    for (size_t needed = 64;;) {
        VEC_RESERVE(b, b->count + needed);
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(b->items + b->count, b->capacity - b->count, format, arguments);
        va_end(arguments);
        needed = (size_t)MAX(length, 0) + 1;
        if (needed <= b->capacity - b->count) {
            b->count += needed - 1;
            return;
        }
    }
}

const char *buffer_text(struct buffer *b) {
    VEC_RESERVE(b, b->count + 1);
    b->items[b->count] = '\0';
    return b->items;
}

void buffer_free(struct buffer *b) {
    VEC_FREE(b);
}
