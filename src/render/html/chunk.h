/* A named piece of the page's data: JSON, gzipped, in base64. No text from a profile can act as
 * markup in that form, and the page unpacks only the pieces that it shows. */
#pragma once

#include "base/error.h"
#include "render/json/json.h"

struct chunk {
    struct json json; /* an object is open */
    char *text;
    size_t size;
};

/* The chunk must not move until it ends. */
void chunk_begin(struct chunk *chunk);
void chunk_end(struct chunk *chunk, FILE *out, const char *name_format, ...) PRINTF_LIKE(3, 4);
