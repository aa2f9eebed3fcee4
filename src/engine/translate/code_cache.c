#include "engine/translate/code_cache.h"

#include <sys/mman.h>

enum {
    USUAL_SIZE = 224 * MIB,
    SMALLEST_SIZE = 3584 * KIB, /* fits under a non-PIE program that fills the rest of 2 GiB */
    ALIGNMENT = 64 * KIB,
    /* Short programs stay within small pages at the start of each area. */
    SMALL_PAGES = 256 * KIB,
    ONE_RUN = 96 * KIB, /* the most that one run of the translator adds to an area */
};

struct area {
    uint8_t *start, *end;
    struct emitter *next;
    unsigned fourteenths[2]; /* without probes, and with them */
};

CARRIED struct emitter main_code, stub_code;
static CARRIED struct emitter next_data, next_note;

enum { CODE, STUBS, DATA, NOTES, AREAS };
static struct area areas[AREAS] = {
    [CODE] = {.next = &main_code, .fourteenths = {5, 6}},
    [STUBS] = {.next = &stub_code, .fourteenths = {2, 5}},
    [DATA] = {.next = &next_data, .fourteenths = {2, 1}},
    [NOTES] = {.next = &next_note, .fourteenths = {5, 2}},
};

static struct mark *marks;
static CARRIED _Atomic size_t mark_count;
static size_t mark_capacity;

static void prefer_huge_pages(uint8_t *start, const uint8_t *end) {
    uint64_t huge = align_up((uint64_t)start + 1, HUGE_PAGE);
    if (huge < (uint64_t)end)
        SYS(madvise, huge, (uint64_t)end - huge, MADV_HUGEPAGE);
}

static bool has_probes(void) {
    return engine.config.events & EVENTS_CACHE;
}

static void divide(uint8_t *start, size_t size) {
    for (struct area *area = areas; area < areas + AREAS; area++) {
        area->next->at = area->start = start;
        area->end = start += size / 14 * area->fourteenths[has_probes()];
        prefer_huge_pages(area->start, area->end);
    }
    mark_capacity = size / 64;
    uint8_t *pages = pages_map(mark_capacity * sizeof *marks + 2 * HUGE_PAGE);
    marks = (struct mark *)(align_up((uint64_t)pages + SMALL_PAGES, HUGE_PAGE) - SMALL_PAGES);
    prefer_huge_pages((uint8_t *)marks, (uint8_t *)(marks + mark_capacity));
}

bool code_cache_create_at(struct piece place) {
    long mapped = SYS(mmap, place.start, place.size, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    if ((void *)mapped == place.start)
        divide(place.start, place.size);
    else if (!is_error(mapped))
        pages_unmap((void *)mapped, place.size);
    return (void *)mapped == place.start;
}

static bool create_ending_at(int64_t end, size_t size) {
    return code_cache_create_at(
        (struct piece){.start = (void *)MAX(end - (int64_t)size, ALIGNMENT), .size = size});
}

static bool create_of_size(size_t size) {
    if (size <= USUAL_SIZE &&
        create_ending_at(LOW_ROOM_END + HUGE_PAGE - SMALL_PAGES + USUAL_SIZE, size))
        return true;
    for (int64_t end = LOW_ROOM_START - SMALL_PAGES;; end -= USUAL_SIZE / 4) {
        if (create_ending_at(end, size))
            return true;
        if (end - (int64_t)size <= ALIGNMENT)
            return false;
    }
}

void code_cache_create(void) {
    if (marks)
        return;
    size_t size = engine.address_limit / 16 < USUAL_SIZE ? USUAL_SIZE / 4 : USUAL_SIZE;
    size_t larger = size / 2 * 5;
    if (has_probes() && engine.address_limit / 16 >= larger && create_of_size(larger))
        return;
    for (; size >= SMALLEST_SIZE; size /= 2)
        if (create_of_size(size))
            return;
    engine_fail("The profiler cannot map executable memory in the lowest 2 GiB; raise the memory "
                "limit (ulimit -v), or allow writable, executable mappings.");
}

struct piece code_cache_place(void) {
    return (struct piece){.start = areas[0].start,
                          .size = (size_t)(areas[AREAS - 1].end - areas[0].start)};
}

static size_t used_in(const struct area *area) {
    return (size_t)(area->next->at - area->start);
}

size_t code_cache_code_size(void) {
    return used_in(&areas[CODE]);
}

void code_cache_list_pieces(struct piece pieces[CODE_CACHE_PIECES]) {
    _Static_assert(CODE_CACHE_PIECES == AREAS + 1, "the areas and the marks");
    for (int i = 0; i < AREAS; i++)
        pieces[i] = (struct piece){areas[i].start, used_in(&areas[i]), i < DATA, i == CODE};
    pieces[AREAS] = (struct piece){.start = marks, .size = mark_count * sizeof *marks};
}

void code_cache_clear(void) {
    for (struct area *area = areas; area < areas + AREAS; area++) {
        if (area >= areas + DATA)
            memset(area->start, 0, used_in(area));
        area->next->at = area->start;
    }
    mark_count = 0;
}

void code_cache_release(void) {
    SYS(madvise, code_cache_place().start, code_cache_place().size, MADV_DONTNEED);
    SYS(madvise, marks, mark_capacity * sizeof *marks, MADV_DONTNEED);
}

bool code_cache_overlaps(uint64_t start, uint64_t end) {
    return start < (uint64_t)areas[AREAS - 1].end && end > (uint64_t)areas[0].start;
}

bool code_cache_holds(uint64_t address) {
    return address >= (uint64_t)areas[CODE].start && address < (uint64_t)areas[STUBS].end;
}

bool code_cache_is_stub(const void *code) {
    return (const uint8_t *)code >= areas[STUBS].start;
}

uint32_t code_cache_slow_landing(void) {
    return cache_address(areas[CODE].start);
}

/* Threads go on translating until each has noticed, so a quarter is kept in reserve. */
static void check_room(size_t used, size_t capacity) {
    engine.wants_recycle |= used > capacity / 4 * 3 - ONE_RUN;
    if (capacity - used < ONE_RUN)
        engine_fail("The profiler's code cache filled up before it could be recycled.");
}

void code_cache_check_room(void) {
    for (const struct area *area = areas; area < areas + AREAS; area++)
        check_room(used_in(area), (size_t)(area->end - area->start));
    check_room(mark_count * sizeof *marks, mark_capacity * sizeof *marks);
    uint32_t limit = engine.config.code_cache_size;
    engine.wants_recycle |= limit && code_cache_code_size() > MAX(limit, 8 * KIB);
}

static void *take(const struct area *area, size_t size) {
    uint8_t *memory = area->next->at;
    area->next->at += align_up(size, 8);
    if (area->next->at > area->end)
        check_room(1, 1);
    return memory;
}

void *code_cache_alloc_data(size_t size) {
    return take(&areas[DATA], size);
}

bool code_cache_has_room_for_data(size_t size) {
    return (size_t)(areas[DATA].end - next_data.at) / 8 > size;
}

void *code_cache_alloc_note(size_t size) {
    return take(&areas[NOTES], size);
}

size_t code_cache_notes_capacity(void) {
    return (size_t)(areas[NOTES].end - areas[NOTES].start);
}

struct mark *code_cache_add_mark(struct mark mark) {
    size_t count = atomic_load_explicit(&mark_count, memory_order_relaxed);
    marks[count] = mark;
    atomic_store_explicit(&mark_count, count + 1, memory_order_release);
    return &marks[count];
}

struct code_cache_position code_cache_position_of(uint64_t address) {
    size_t count = mark_count;
    if (!count || address < marks[0].address || address >= (uint64_t)areas[CODE].end)
        return (struct code_cache_position){0};
    const struct mark *mark = marks;
    for (; count > 1; count -= count / 2)
        mark += mark[count / 2].address <= address ? count / 2 : 0;
    const struct fragment *fragment = cache_pointer(mark->fragment);
    uint64_t at = mark->address;
    uint8_t index = mark->index;
    while (index < mark->index + mark->verbatim && at + fragment->lengths[index] <= address)
        at += fragment->lengths[index++];
    bool is_safe = at == address && !(mark->flags & MARK_UNSAFE);
    /* A sequence starts by saving its scratch register, so at its very start none is spilled. */
    bool is_spilled = index == mark->index + mark->verbatim && (at < address || !mark->verbatim);
    return (struct code_cache_position){
        fragment, index, mark->mode, mark->flags, is_spilled && !is_safe ? mark->spilled : NO_GPR,
        is_safe};
}

struct call fragment_call(const struct fragment *fragment, uint32_t executed) {
    struct call call = {.caller = fragment->func};
    bool is_call = fragment->ends_in_call && executed == fragment->count;
    if (fragment->stub && !is_call) {
        call.site = fragment->stub->site;
        call.return_pc = fragment->stub->return_pc;
    } else {
        call.site = fragment_address(fragment, executed - 1);
        call.return_pc = is_call ? call.site + fragment->lengths[executed - 1] : 0;
    }
    return call;
}
