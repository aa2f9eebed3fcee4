/* The engine's own memory: a heap of power-of-two sizes, vectors and hash maps. */
#include "engine/runtime/carried.h"

#include <sys/mman.h>

enum { SMALLEST_CLASS = 4, SLAB_SIZE = 256 * KIB, RESERVE = 32 * MIB };

void heap_reserve(void) {
    carried.heap.reserve = pages_map(RESERVE);
    SYS(madvise, carried.heap.reserve, RESERVE, MADV_NOHUGEPAGE);
}

bool heap_reserve_holds(uint64_t address) {
    return carried.heap.reserve && address - (uint64_t)carried.heap.reserve < RESERVE;
}

struct memory_piece heap_piece(void) {
    return (struct memory_piece){.start = carried.heap.has_outgrown_reserve ? NULL
                                                                            : carried.heap.reserve,
                                 .size = carried.heap.reserve_used};
}

bool heap_move(void *start) {
    if (start == carried.heap.reserve)
        return true;
    long moved = pages_try_to_map((uint64_t)start, RESERVE, PROT_READ | PROT_WRITE);
    if (!is_error(moved))
        pages_unmap(moved == (long)start ? carried.heap.reserve : (void *)moved, RESERVE);
    carried.heap.reserve = moved == (long)start ? start : carried.heap.reserve;
    return carried.heap.reserve == start;
}

static void *take_pages(size_t size) {
    size = align_up(size, page_size);
    if (!carried.heap.reserve || size > RESERVE - carried.heap.reserve_used) {
        carried.heap.has_outgrown_reserve = true;
        return pages_map(size);
    }
    carried.heap.reserve_used += size;
    return carried.heap.reserve + carried.heap.reserve_used - size;
}

static void give_pages_back(void *pages, size_t size) {
    if (heap_reserve_holds((uint64_t)pages))
        SYS(madvise, pages, size, MADV_DONTNEED);
    else
        pages_unmap(pages, size);
}

static unsigned size_class(size_t size) {
    return size <= 1U << SMALLEST_CLASS ? SMALLEST_CLASS : 64 - __builtin_clzl(size - 1);
}

void *heap_alloc(size_t size) {
    unsigned class = size_class(size);
    if (class > LARGEST_HEAP_CLASS)
        return take_pages(size);
    size = (size_t)1 << class;
    void *memory = carried.heap.free[class];
    if (memory) {
        carried.heap.free[class] = *(void **)memory;
        return memset(memory, 0, size);
    }
    if (carried.heap.left < size) {
        carried.heap.next = take_pages(SLAB_SIZE);
        carried.heap.left = SLAB_SIZE;
    }
    carried.heap.next += size;
    carried.heap.left -= size;
    return carried.heap.next - size;
}

void heap_free(void *memory, size_t size) {
    unsigned class = size_class(size);
    if (class > LARGEST_HEAP_CLASS) {
        give_pages_back(memory, size);
    } else if (memory) {
        *(void **)memory = carried.heap.free[class];
        carried.heap.free[class] = memory;
    }
}

void *vector_grow(void *items, size_t *capacity, size_t item_size) {
    size_t old_size = *capacity * item_size;
    *capacity = MAX(2 * *capacity, 16);
    void *grown = heap_alloc(*capacity * item_size);
    if (items)
        memcpy(grown, items, old_size);
    heap_free(items, old_size);
    return grown;
}

struct map_entry {
    uint64_t address_plus_one; /* 0 marks a free entry */
    uint32_t tag, value;
};

static struct map_entry *probe(const struct map *map, uint64_t address, uint32_t tag) {
    for (size_t i = (address + ((uint64_t)tag << 24)) * 0x9e3779b97f4a7c15U >> 36;; i++) {
        struct map_entry *entry = &map->entries[i & map->mask];
        if (!entry->address_plus_one ||
            (entry->address_plus_one == address + 1 && entry->tag == tag))
            return entry;
    }
}

static void grow(struct map *map) {
    size_t old_count = map->entries ? map->mask + 1 : 0, count = MAX(2 * old_count, 4);
    size_t size = count * sizeof(struct map_entry);
    struct map grown = {heap_alloc(size), count - 1, map->count};
    for (size_t i = 0; i < old_count; i++) {
        const struct map_entry *entry = &map->entries[i];
        if (entry->address_plus_one)
            *probe(&grown, entry->address_plus_one - 1, entry->tag) = *entry;
    }
    map_free(map);
    *map = grown;
}

uint32_t *map_at(struct map *map, uint64_t address, uint32_t tag) {
    if (4 * map->count >= 3 * map->mask)
        grow(map);
    struct map_entry *entry = probe(map, address, tag);
    if (!entry->address_plus_one) {
        *entry = (struct map_entry){address + 1, tag, 0};
        map->count++;
    }
    return &entry->value;
}

uint32_t map_get(const struct map *map, uint64_t address, uint32_t tag) {
    return map->entries ? probe(map, address, tag)->value : 0;
}

void map_free(struct map *map) {
    heap_free(map->entries, (map->mask + 1) * sizeof(struct map_entry));
    *map = (struct map){0};
}
