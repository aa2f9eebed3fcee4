/* Files of numbered blocks in the user's cache folder. The cache is never needed: whatever is
 * missing, damaged or unwritable is passed over in silence. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cached_block {
    const void *bytes; /* aligned to 8; NULL if absent */
    size_t size;
};

struct cache_file {
    const uint8_t *bytes; /* mapped */
    size_t size, block_count;
};

/* Leaves `file` empty, with no blocks, on failure. */
void cache_open(struct cache_file *file, const char *name);
void cache_close(struct cache_file *file);
/* A block whose checksum is wrong is absent. */
struct cached_block cache_block(const struct cache_file *file, size_t index);
/* Replaces the file atomically, then removes those longest unused if the cache is too large. Sizes
 * are multiples of 8. */
void cache_store(const char *name, const struct cached_block *blocks, size_t count);
