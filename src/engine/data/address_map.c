#include "engine/data/address_map.h"

#include "engine/runtime/thread.h"

#include <sys/mman.h>

#define STARTS_BLOCK 0x80000000U
#define MAP_CELLS ((uint64_t)1 << 32)

enum { MANY_PAGES = 1 << 16 };

struct address_map address_map;

static struct lock lock;
static uint64_t address_end; /* a power of two */
static uint64_t cells_taken = DATUM_IDS;
static uint32_t spare_cells[SCALE_BYTE + 1]; /* by scale: lists, linked through their first cells */

static void *map_sparse(size_t size) {
    void *memory = pages_map(size);
    SYS(madvise, memory, size, MADV_NOHUGEPAGE);
    SYS(madvise, memory, size, MADV_DONTDUMP);
    return memory;
}

/* Some kernels for AArch64 give a process 39 bits of addresses, which a map of 48 would fill. */
static uint64_t find_address_end(void) {
    const uint64_t narrow_end = (uint64_t)1 << 39;
    long page = pages_try_to_map(2 * narrow_end, page_size, PROT_NONE);
    if (!is_error(page))
        pages_unmap((void *)page, page_size);
    return (uint64_t)page < narrow_end ? narrow_end : (uint64_t)1 << MAP_ADDRESS_BITS;
}

void address_map_create(void) {
    address_end = find_address_end();
    address_map.pages = map_sparse(address_end / MAP_PAGE * sizeof(struct map_page));
    address_map.cells = map_sparse(MAP_CELLS * sizeof(uint32_t));
}

static _Atomic struct map_page *page_at(uint64_t address) {
    return &address_map.pages[(address & (address_end - 1)) >> MAP_PAGE_BITS];
}

static struct map_page read_page(uint64_t address) {
    return atomic_load_explicit(page_at(address), memory_order_acquire);
}

static uint32_t *cell_at(struct map_page page, uint64_t address) {
    return &address_map.cells[page.first + address % MAP_PAGE * page.scale / 8];
}

static uint64_t bytes_in_cell(struct map_page page) {
    return page.scale == SCALE_WORD ? 8 : page.scale ? 1 : MAP_PAGE;
}

static void fill(volatile uint32_t *first, const uint32_t *last, uint32_t id) {
    while (first <= last) /* a helper may not call memset() */
        *first++ = id;
}

static void set_whole_page(uint64_t address, uint32_t id) {
    struct map_page old = read_page(address);
    if (!old.scale && old.first == id)
        return;
    address_map.cells[id] = id;
    atomic_store_explicit(page_at(address), ((struct map_page){id, SCALE_PAGE}),
                          memory_order_release);
    if (old.scale) {
        address_map.cells[old.first] = spare_cells[old.scale] / (MAP_PAGE / 8);
        spare_cells[old.scale] = old.first;
    }
}

static struct map_page give_cells(uint64_t address, enum map_scale scale) {
    struct map_page old = read_page(address), page = {spare_cells[scale], scale};
    if (old.scale)
        return old;
    if (page.first) { /* a link is kept small, for a thread that still reads it as an id */
        spare_cells[scale] = address_map.cells[page.first] * (MAP_PAGE / 8);
    } else {
        page.first = (uint32_t)cells_taken;
        if ((cells_taken += MAP_PAGE / 8 * scale) > MAP_CELLS)
            engine_fail("The program has over 32 GB of small blocks, which is more than --data "
                        "and --sharing can tell apart.");
    }
    fill(cell_at(page, 0), cell_at(page, MAP_PAGE - 1), old.first);
    atomic_store_explicit(page_at(address), page, memory_order_release);
    return page;
}

/* Reserved addresses may be terabytes, which is too long a walk. Returns where it stopped. */
static uint64_t clear_many_pages(uint64_t start, uint64_t end) {
    uint64_t step = page_size / sizeof(struct map_page) * MAP_PAGE, last = align_down(end, step);
    if (start % step || last < start + (uint64_t)MANY_PAGES * MAP_PAGE)
        return start;
    pages_zero((void *)page_at(start), (last - start) / MAP_PAGE * sizeof(struct map_page));
    return last;
}

static void set_range(uint64_t at, uint64_t end, uint32_t id, enum map_scale scale) {
    end = MIN(end, address_end);
    while ((at = id ? at : clear_many_pages(at, end)) < end) {
        uint64_t next = MIN(align_down(at, MAP_PAGE) + MAP_PAGE, end);
        struct map_page page = read_page(at);
        if (next - at == MAP_PAGE) {
            set_whole_page(at, id);
        } else if (page.scale || page.first != id) {
            page = give_cells(at, scale);
            fill(cell_at(page, at), cell_at(page, next - 1), id);
        }
        at = next;
    }
}

/* A lone thread stays alone until it starts another. */
static bool lock_if_shared(void) {
    bool is_shared = engine.threads_started > 1 || (engine.threads && engine.threads->next);
    if (is_shared)
        lock_take(&lock);
    return is_shared;
}

void address_map_set(uint64_t start, uint64_t end, uint32_t id, enum map_scale scale) {
    bool is_locked = lock_if_shared();
    set_range(start, end, id, scale);
    if (is_locked)
        lock_release(&lock);
}

void address_map_set_block(uint64_t start, uint64_t end, uint32_t id) {
    bool is_locked = lock_if_shared();
    set_range(start, end, id, SCALE_WORD);
    if (start < end)
        *cell_at(give_cells(start, SCALE_WORD), start) = id | STARTS_BLOCK;
    if (is_locked)
        lock_release(&lock);
}

void address_map_clear(uint64_t start, uint64_t end, uint32_t id) {
    bool is_locked = lock_if_shared();
    for (uint64_t at = start, next; at < end; at = next) {
        struct map_page page = read_page(at);
        next = MIN(align_down(at, MAP_PAGE) + MAP_PAGE, end);
        if (!page.scale && page.first == id)
            set_range(at, next, DATUM_NONE, SCALE_WORD);
        for (uint32_t *cell = cell_at(page, at); page.scale && cell <= cell_at(page, next - 1);
             cell++)
            *cell = (*cell & ~STARTS_BLOCK) == id ? DATUM_NONE : *cell;
    }
    if (is_locked)
        lock_release(&lock);
}

uint32_t address_map_get(uint64_t address) {
    return *cell_at(read_page(address), address) & ~STARTS_BLOCK;
}

uint64_t address_map_span(uint64_t address) {
    uint64_t size = bytes_in_cell(read_page(address));
    return size - (address & (size - 1));
}

uint64_t address_map_start(uint64_t address) {
    for (uint32_t id = address_map_get(address);; address--) {
        struct map_page page = read_page(address);
        address = align_down(address, bytes_in_cell(page));
        if (!id || (*cell_at(page, address) & STARTS_BLOCK) || address_map_get(address - 1) != id)
            return address;
    }
}
