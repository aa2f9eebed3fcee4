#include "base/arena.h"

#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Blocks grow, so that an arena which holds little costs little. */
enum { FIRST_BLOCK_SIZE = 512, BLOCK_SIZE = 64 * 1024 };

struct arena_block {
    struct arena_block *next;
    char data[];
};

static char *add_block(struct arena *arena, size_t size) {
    struct arena_block *block = xcalloc(1, sizeof *block + size);
    block->next = arena->blocks;
    arena->blocks = block;
    return block->data;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        bytes = SIZE_MAX / 2; /* the allocation fails, and says so */
    bytes = (MAX(bytes, 1) + 7) & ~(size_t)7;
    if (bytes > BLOCK_SIZE / 4)
        return add_block(arena, bytes);
    if (bytes > arena->left) {
        size_t wanted = MAX(MAX(2 * arena->block_size, 4 * bytes), FIRST_BLOCK_SIZE);
        arena->left = arena->block_size = MIN(wanted, BLOCK_SIZE);
        arena->next = add_block(arena, arena->block_size);
    }
    arena->next += bytes;
    arena->left -= bytes;
    return arena->next - bytes;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length) {
    char *copy = arena_alloc(arena, length + 1, 1);
    return length ? memcpy(copy, text, length) : copy;
}

char *arena_strdup(struct arena *arena, const char *text) {
    return arena_strndup(arena, text, strlen(text));
}

char *arena_printf(struct arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_alloc(arena, size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void arena_free(struct arena *arena) {
    while (arena->blocks) {
        struct arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
    *arena = (struct arena){0};
}
