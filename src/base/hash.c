#include "base/hash.h"

#include "base/alloc.h"

static void place(struct hash_index *index, struct hash_slot slot) {
    size_t position = slot.hash & index->mask;
    while (index->slots[position].id_plus_one)
        position = (position + 1) & index->mask;
    index->slots[position] = slot;
}

static void grow(struct hash_index *index) {
    struct hash_slot *old = index->slots;
    size_t old_size = old ? index->mask + 1 : 0, size = MAX(2 * old_size, 16);
    /* Not calloc(): each of its fresh pages would fault once when read, and again when written. */
    index->slots = memset(xreallocarray(NULL, size, sizeof *old), 0, size * sizeof *old);
    index->mask = size - 1;
    for (size_t i = 0; i < old_size; i++)
        if (old[i].id_plus_one)
            place(index, old[i]);
    free(old);
}

void hash_insert(struct hash_index *index, uint64_t hash, uint32_t id) {
    if (3 * ++index->count > 2 * index->mask)
        grow(index);
    place(index, (struct hash_slot){(uint32_t)hash, id + 1});
}

void hash_free(struct hash_index *index) {
    free(index->slots);
    *index = (struct hash_index){0};
}

void hash_free_each(struct hash_index *indexes, size_t count) {
    for (size_t i = 0; i < count; i++)
        hash_free(&indexes[i]);
}
