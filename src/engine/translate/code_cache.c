#include "engine/translate/code_cache.h"

#include "engine/runtime/invariants.h"
#include "engine/runtime/recycle.h"

#include <sys/mman.h>

enum {
    USUAL_SIZE = 224 * MIB,
    SMALLEST_SIZE = 3584 * KIB, /* fits under a non-PIE program that fills the rest of 2 GiB */
    ALIGNMENT = 64 * KIB,
    /* Short programs stay within small pages at the start of the code. */
    SMALL_PAGES = 256 * KIB,
    ONE_RUN = 96 * KIB, /* the most that one run of the translator adds to an area */
};

struct cache_area {
    uint8_t *start, *end;
    struct emitter *next;
    const uint8_t *run_start; /* where the translator's run began */
    const uint8_t *flushed;   /* code is ready to run up to here */
    unsigned fourteenths[2];  /* without probes, and with them */
};

static struct cache_area areas[AREAS] = {
    [AREA_CODE] = {.next = &carried.areas[AREA_CODE], .fourteenths = {5, 6}},
    [AREA_STUBS] = {.next = &carried.areas[AREA_STUBS], .fourteenths = {2, 5}},
    [AREA_DATA] = {.next = &carried.areas[AREA_DATA], .fourteenths = {2, 1}},
    [AREA_NOTES] = {.next = &carried.areas[AREA_NOTES], .fourteenths = {5, 2}},
};

uint8_t *code_cache_origin;
static struct position_mark *marks;
static size_t mark_capacity;
static long refusal; /* the last error in mapping it */

/* Only code is used often enough to pay for them. On a virtual machine that gives its free memory
 * back to the host, they take five times as long to get as small pages. */
static void prefer_huge_pages(const struct cache_area *area) {
    uint64_t huge = align_up((uint64_t)area->start + 1, HUGE_PAGE);
    if (huge < (uint64_t)area->end)
        SYS(madvise, huge, (uint64_t)area->end - huge, MADV_HUGEPAGE);
}

static bool has_probes(void) {
    return engine.config.events & EVENTS_CACHE;
}

static void divide(uint8_t *start, size_t size) {
    code_cache_origin = start - HOST_LINE;
    for (struct cache_area *area = areas; area < areas + AREAS; area++) {
        area->flushed = area->next->at = area->start = start;
        area->end = start += size / 14 * area->fourteenths[has_probes()];
    }
    prefer_huge_pages(&areas[AREA_CODE]);
    mark_capacity = size / 64;
    marks = pages_map(mark_capacity * sizeof *marks);
}

bool code_cache_create_at(struct memory_piece place) {
    long mapped =
        pages_try_to_map((uint64_t)place.start, place.size, PROT_READ | PROT_WRITE | PROT_EXEC);
    if (is_error(mapped))
        refusal = mapped;
    if ((void *)mapped == place.start)
        divide(place.start, place.size);
    else if (!is_error(mapped))
        pages_unmap((void *)mapped, place.size);
    return (void *)mapped == place.start;
}

static bool create_ending_at(int64_t end, size_t size) {
    return code_cache_create_at(
        (struct memory_piece){.start = (void *)MAX(end - (int64_t)size, ALIGNMENT), .size = size});
}

/* Code and stubs jump to each other. */
static size_t within_reach(size_t size) {
    size_t share =
        areas[AREA_CODE].fourteenths[has_probes()] + areas[AREA_STUBS].fourteenths[has_probes()];
    return MIN(size, 14 * align_down(ARCH_JUMP_REACH / share, ALIGNMENT));
}

static bool create_of_size(size_t size) {
    size = within_reach(size);
    if (size <= USUAL_SIZE &&
        create_ending_at(low_room_end() + HUGE_PAGE - SMALL_PAGES + USUAL_SIZE, size))
        return true;
    for (int64_t end = low_room_start() - SMALL_PAGES;; end -= USUAL_SIZE / 4) {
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
    if (refusal == -EACCES || refusal == -EPERM)
        engine_fail("The profiler needs memory that is both writable and executable, which is "
                    "forbidden here, as by PR_SET_MDWE or SELinux; try 'arcprof sample'.");
    if (refusal)
        pages_fail(refusal);
    engine_fail("The program leaves the profiler no room in the lowest 2 GiB; try 'arcprof "
                "sample'.");
}

struct memory_piece code_cache_place(void) {
    return (struct memory_piece){.start = areas[0].start,
                                 .size = (size_t)(areas[AREAS - 1].end - areas[0].start)};
}

static size_t used_in(const struct cache_area *area) {
    return (size_t)(area->next->at - area->start);
}

size_t code_cache_code_size(void) {
    return used_in(&areas[AREA_CODE]);
}

void code_cache_list_pieces(struct memory_piece pieces[CODE_CACHE_PIECES]) {
    _Static_assert(CODE_CACHE_PIECES == AREAS + 1, "the areas and the marks");
    for (int i = 0; i < AREAS; i++)
        pieces[i] = (struct memory_piece){areas[i].start, used_in(&areas[i]), i < AREA_DATA,
                                          i == AREA_CODE};
    pieces[AREAS] =
        (struct memory_piece){.start = marks, .size = carried.mark_count * sizeof *marks};
}

void code_cache_clear(void) {
    for (struct cache_area *area = areas; area < areas + AREAS; area++) {
        if (area >= areas + AREA_DATA)
            memset(area->start, 0, used_in(area));
        area->flushed = area->next->at = area->start;
    }
    carried.mark_count = 0;
}

void code_cache_release(void) {
    SYS(madvise, code_cache_place().start, code_cache_place().size, MADV_DONTNEED);
    SYS(madvise, marks, mark_capacity * sizeof *marks, MADV_DONTNEED);
}

bool code_cache_overlaps(uint64_t start, uint64_t end) {
    return start < (uint64_t)areas[AREAS - 1].end && end > (uint64_t)areas[0].start;
}

bool code_cache_holds(uint64_t address) {
    return address >= (uint64_t)areas[AREA_CODE].start && address < (uint64_t)areas[AREA_STUBS].end;
}

bool code_cache_is_stub(const void *code) {
    return (const uint8_t *)code >= areas[AREA_STUBS].start;
}

uint64_t code_cache_slow_landing(void) {
    return (uint64_t)areas[AREA_CODE].start;
}

/* Threads go on translating until each has noticed, so a quarter is kept in reserve. */
static void check_room(size_t used, size_t capacity) {
    if (used > capacity / 4 * 3 - ONE_RUN)
        recycle_ask(RECYCLE_CODE_CACHE_LOW);
    if (capacity - used < ONE_RUN)
        engine_fail("The profiler's code cache filled up before it could be recycled.");
}

void code_cache_check_room(void) {
    for (struct cache_area *area = areas; area < areas + AREAS; area++) {
        check_room(used_in(area), (size_t)(area->end - area->start));
        area->run_start = area->next->at;
    }
    check_room(carried.mark_count * sizeof *marks, mark_capacity * sizeof *marks);
    uint32_t limit = engine.config.code_cache_size;
    if (limit && code_cache_code_size() > MAX(limit, 8 * KIB))
        recycle_ask(RECYCLE_CODE_CACHE_LOW);
}

void code_cache_flush(void) {
    for (struct cache_area *area = areas; area < areas + AREA_DATA; area++) {
        arch_flush_code(area->flushed, area->next->at);
        area->flushed = area->next->at;
    }
}

void code_cache_take_back(uint8_t *code) {
    main_code.at = code;
    areas[AREA_CODE].flushed = MIN(areas[AREA_CODE].flushed, code);
}

/* Data and notes are checked as they are taken; code is written first. */
void code_cache_end_run(void) {
    ENGINE_ASSERT(main_code.at - areas[AREA_CODE].run_start < ONE_RUN);
    ENGINE_ASSERT(stub_code.at - areas[AREA_STUBS].run_start < ONE_RUN);
    code_cache_flush();
}

static void *take(const struct cache_area *area, size_t size) {
    uint8_t *memory = area->next->at;
    area->next->at += align_up(size, 8);
    if (area->next->at > area->end)
        check_room(1, 1);
    return memory;
}

void *code_cache_alloc_data(size_t size) {
    return take(&areas[AREA_DATA], size);
}

bool code_cache_has_room_for_data(size_t size) {
    return (size_t)(areas[AREA_DATA].end - areas[AREA_DATA].next->at) / 8 > size;
}

void *code_cache_alloc_note(size_t size) {
    return take(&areas[AREA_NOTES], size);
}

size_t code_cache_notes_capacity(void) {
    return (size_t)(areas[AREA_NOTES].end - areas[AREA_NOTES].start);
}

struct position_mark *code_cache_add_mark(struct position_mark mark) {
    size_t count = atomic_load_explicit(&carried.mark_count, memory_order_relaxed);
    ENGINE_ASSERT(count < mark_capacity && (!count || marks[count - 1].offset <= mark.offset));
    marks[count] = mark;
    atomic_store_explicit(&carried.mark_count, count + 1, memory_order_release);
    return &marks[count];
}

struct code_cache_position code_cache_position_of(uint64_t address) {
    size_t count = carried.mark_count;
    uint64_t offset = address - (uint64_t)code_cache_origin;
    if (!count || !code_cache_holds(address) || code_cache_is_stub((const void *)address) ||
        offset < marks[0].offset)
        return (struct code_cache_position){0};
    const struct position_mark *mark = marks;
    for (; count > 1; count -= count / 2)
        mark += mark[count / 2].offset <= offset ? count / 2 : 0;
    const struct fragment *fragment = code_cache_at(mark->fragment);
    uint64_t at = mark->offset;
    uint8_t index = mark->index;
    while (index < mark->index + mark->verbatim && at + fragment->lengths[index] <= offset)
        at += fragment->lengths[index++];
    bool is_safe = at == offset && !(mark->flags & MARK_UNSAFE);
    /* A sequence starts by saving its scratch register, so at its very start none is spilled. */
    bool is_spilled = index == mark->index + mark->verbatim && (at < offset || !mark->verbatim);
    return (struct code_cache_position){fragment,
                                        index,
                                        mark->mode,
                                        mark->flags,
                                        is_spilled && !is_safe ? mark->spilled : NOTHING_SPILLED,
                                        index == mark->index,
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
