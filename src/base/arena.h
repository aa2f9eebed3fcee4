/* Memory with one lifetime, released at once. All zero is an empty arena. Not thread-safe. */
#pragma once

#include "base/error.h"

#include <stddef.h>

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left, block_size;
};

/* Zeroed memory for `count` items, aligned to 8 bytes. It never moves. */
void *arena_alloc(struct arena *arena, size_t count, size_t size);
char *arena_strndup(struct arena *arena, const char *text, size_t length);
char *arena_strdup(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
void arena_free(struct arena *arena);
