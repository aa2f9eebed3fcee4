#include "base/intern.h"

void strings_init(struct strings *strings) {
    *strings = (struct strings){0};
    strings_intern(strings, "", 0);
}

void strings_free(struct strings *strings) {
    arena_free(&strings->arena);
    VEC_FREE(&strings->texts);
    hash_free(&strings->index);
}

str_id strings_intern(struct strings *strings, const char *text, size_t length) {
    length = strnlen(text, length);
    uint64_t hash = hash_bytes(text, length);
    struct hash_probe probe = hash_probe(&strings->index, hash);
    for (uint32_t id; hash_next(&strings->index, &probe, &id);) {
        const char *known = strings->texts.items[id];
        if (strncmp(known, text, length) == 0 && known[length] == '\0')
            return (str_id){id};
    }
    uint32_t id = (uint32_t)strings->texts.count;
    VEC_PUSH(&strings->texts, arena_strndup(&strings->arena, text, length));
    hash_insert(&strings->index, hash, id);
    return (str_id){id};
}
