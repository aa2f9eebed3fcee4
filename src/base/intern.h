/* Interned strings: equal texts get equal ids. Texts never move. */
#pragma once

#include "base/alloc.h"
#include "base/arena.h"
#include "base/hash.h"

typedef struct {
    uint32_t index; /* 0 is the empty string */
} str_id;

struct strings {
    struct arena arena;
    VEC(const char *) texts;
    struct hash_index index;
};

void strings_init(struct strings *strings);
void strings_free(struct strings *strings);
/* The text ends at `length` or at its first NUL, whichever comes first. */
str_id strings_intern(struct strings *strings, const char *text, size_t length);

static inline const char *strings_text(const struct strings *strings, str_id id) {
    return strings->texts.items[id.index];
}
