/* A hash index over an array that the caller owns: it maps a hash to the ids stored under it, and
 * the caller compares the items. All zero is empty.
 *
 *     struct hash_probe probe = hash_probe(&index, hash);
 *     for (uint32_t id; hash_next(&index, &probe, &id);)
 *         if (same(&items[id], key))
 *             return id;
 *     hash_insert(&index, hash, new_id);
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct hash_slot {
    uint32_t hash, id_plus_one;
};

struct hash_index {
    struct hash_slot *slots;
    size_t mask, count;
};

struct hash_probe {
    uint32_t hash;
    size_t position;
};

static inline uint64_t hash_mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 32);
}

static inline uint64_t hash_bytes(const void *data, size_t size) {
    const char *bytes = data;
    uint64_t hash = size, word;
    for (; size >= 8; size -= 8, bytes += 8) {
        memcpy(&word, bytes, 8);
        hash = hash_mix(hash, word);
    }
    for (word = 0; size; size--)
        word = word << 8 | (uint8_t)bytes[size - 1];
    return hash_mix(hash_mix(hash, word), 0);
}

static inline struct hash_probe hash_probe(const struct hash_index *index, uint64_t hash) {
    return (struct hash_probe){(uint32_t)hash, (uint32_t)hash & index->mask};
}

static inline bool hash_next(const struct hash_index *index, struct hash_probe *probe,
                             uint32_t *id) {
    while (index->slots && index->slots[probe->position].id_plus_one) {
        struct hash_slot slot = index->slots[probe->position];
        probe->position = (probe->position + 1) & index->mask;
        if (slot.hash == probe->hash) {
            *id = slot.id_plus_one - 1;
            return true;
        }
    }
    return false;
}

void hash_insert(struct hash_index *index, uint64_t hash, uint32_t id);
void hash_free(struct hash_index *index);
/* Frees what each of `count` indexes holds, and not the array. */
void hash_free_each(struct hash_index *indexes, size_t count);
