#include "engine/translate/memory/code_map.h"

#include "engine/runtime/recycle.h"
#include "engine/translate/code_cache.h"

#include <sys/mman.h>

/* Sorted and disjoint. Part of an object stays listed while it is not executable, to keep its
 * names for when it is again. */
struct code_region {
    uint64_t start, end;
    struct mapped_object *object;
    bool is_executable, is_checked, is_translated;
    bool is_no_copy; /* of an object; see find_region() */
};

static struct map page_tokens;
static bool has_met_checked_code;

static size_t first_ending_after(uint64_t address) {
    size_t low = 0, high = carried.regions.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (carried.regions.items[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void narrow_to_range(struct located_span *span, uint64_t pc) {
    const struct mapped_object *object = span->object;
    uint64_t address = pc - object->bias;
    if (address < object->ranges[0].address) {
        span->end = MIN(span->end, object->ranges[0].address + object->bias);
        return;
    }
    uint64_t step = (address - object->ranges[0].address) >> object->step_log2;
    const struct function_range *last = object->ranges + object->range_count - 1;
    const struct function_range *range =
        address >= last->address ? last : object->ranges + object->index[step];
    while (range < last && range[1].address <= address)
        range++;
    span->range = (uint32_t)(range - object->ranges);
    span->flags = range->flags;
    span->start = range->address + object->bias;
    if (span->range + 1 < object->range_count)
        span->end = MIN(span->end, range[1].address + object->bias);
}

static size_t split_at(uint64_t address);

/* Code that a program has copied to other memory at the same address keeps its names. */
static size_t find_region(uint64_t pc) {
    size_t i = first_ending_after(pc);
    struct code_region *region = carried.regions.items + i;
    bool is_new = i < carried.regions.count && region->start <= pc && region->is_executable &&
                  !region->object && !region->is_no_copy;
    struct mapped_object *original = is_new ? objects_find_original(pc) : NULL;
    if (original) {
        split_at(MAX(region->start, original->mapping.start));
        split_at(original->mapping.end);
        carried.regions.items[i = first_ending_after(pc)].object = original;
    } else if (is_new) {
        region->is_no_copy = true;
    }
    return i;
}

struct located_span code_map_locate(uint64_t pc) {
    size_t i = find_region(pc);
    struct code_region *region = carried.regions.items + i;
    if (i == carried.regions.count || region->start > pc || !region->is_executable)
        return (struct located_span){0};
    region->is_translated = true;
    has_met_checked_code |= region->is_checked;
    struct located_span span = {
        .is_executable = true,
        .is_checked = region->is_checked,
        .flags = RANGE_FILLER,
        .object = region->object,
        .start = region->start,
        .end = region->end,
        .fetch_end = region->end,
    };
    if (i + 1 < carried.regions.count && region[1].start == region->end &&
        region[1].is_executable) {
        span.fetch_end = region[1].end; /* an instruction may lie across the two */
        region[1].is_translated = true;
    }
    if (span.object)
        narrow_to_range(&span, pc);
    if (span.is_checked)
        span.flags &= ~(uint32_t)RANGE_STUB;
    return span;
}

size_t span_fetchable(const struct located_span *span, uint64_t pc) {
    uint64_t next_page = align_down(pc, page_size) + page_size, end = span->fetch_end;
    uint8_t byte;
    if (!span->is_checked)
        return end - pc;
    if (!guest_read(&byte, pc, 1))
        return 0;
    bool is_near_end = next_page - pc < 32 && next_page < end; /* the decoder reads ahead */
    return (is_near_end && !guest_read(&byte, next_page, 1) ? next_page : end) - pc;
}

static void insert(size_t i, struct code_region region) {
    VECTOR_PUSH(&carried.regions, region);
    memmove(carried.regions.items + i + 1, carried.regions.items + i,
            (carried.regions.count - 1 - i) * sizeof region);
    carried.regions.items[i] = region;
}

static void erase(size_t i) {
    carried.regions.count--;
    memmove(carried.regions.items + i, carried.regions.items + i + 1,
            (carried.regions.count - i) * sizeof *carried.regions.items);
}

/* Returns the first region at or after `address`, splitting one that lies across it. */
static size_t split_at(uint64_t address) {
    size_t i = first_ending_after(address);
    if (i == carried.regions.count || carried.regions.items[i].start >= address)
        return i;
    insert(i, carried.regions.items[i]);
    carried.regions.items[i].end = carried.regions.items[i + 1].start = address;
    return i + 1;
}

static void join_neighbours(void) {
    for (size_t i = carried.regions.count; i-- > 1;) {
        struct code_region *left = &carried.regions.items[i - 1], *right = left + 1;
        if (left->end != right->start || left->object != right->object ||
            left->is_executable != right->is_executable || left->is_checked != right->is_checked)
            continue;
        left->end = right->end;
        left->is_no_copy &= right->is_no_copy;
        left->is_translated |= right->is_translated;
        erase(i);
    }
}

const uint8_t *code_map_page_token(uint64_t address) {
    uint32_t *token = map_at(&page_tokens, address / page_size, 0);
    if (!*token)
        *token = code_cache_offset(code_cache_alloc_data(1));
    return code_cache_at(*token);
}

static void set_tokens(uint64_t start, uint64_t end, bool is_executable) {
    for (uint64_t page = start; page_tokens.count && page < end; page += page_size) {
        uint8_t *token = code_cache_at(map_get(&page_tokens, page / page_size, 0));
        if (token)
            *token = !is_executable;
    }
}

void code_map_forget_translations(void) {
    map_free(&page_tokens);
    objects_forget_translations();
    carried.assumed_regions.count = 0;
    for (size_t i = 0; i < carried.regions.count; i++)
        carried.regions.items[i].is_translated = false;
}

bool code_map_can_be_carried(void) {
    return !has_met_checked_code && objects_are_settled();
}

/* Translations may be older than the mapping that they are for: they came with a warm start, or the
 * file has been unloaded. Finds any that take these addresses for other code than that of `except`.
 */
static const struct code_region *find_assumed(uint64_t start, uint64_t end,
                                              const struct mapped_object *except) {
    for (const struct code_region *each = carried.assumed_regions.items;
         each < carried.assumed_regions.items + carried.assumed_regions.count; each++)
        if (each->start < end && each->end > start && each->object != except)
            return each;
    return NULL;
}

static void check_assumed(uint64_t start, uint64_t end, const struct mapped_object *object) {
    const struct code_region *wrong = find_assumed(start, end, object);
    if (wrong)
        recycle_ask(wrong->object->is_unloaded ? RECYCLE_CODE_CHANGED : RECYCLE_WARM_START_WRONG);
}

void code_map_start_warm(void) {
    for (size_t i = 0; i < carried.regions.count; i++)
        if (carried.regions.items[i].is_translated)
            VECTOR_PUSH(&carried.assumed_regions, carried.regions.items[i]);
    carried.regions.count = 0;
    objects_expect();
}

/* Makes sure that what was translated from a region does not run unchecked again. */
static void distrust(struct code_region *region) {
    if (region->is_checked)
        set_tokens(region->start, region->end, false);
    else if (region->is_translated || find_assumed(region->start, region->end, NULL))
        recycle_ask(RECYCLE_CODE_CHANGED);
}

static bool is_all_of_its_object(const struct code_region *region) {
    const struct mapped_object *object = region->object;
    for (size_t i = first_ending_after(object->mapping.start);
         i < carried.regions.count && carried.regions.items[i].start < object->mapping.end; i++)
        if (carried.regions.items[i].object == object && &carried.regions.items[i] != region)
            return false;
    return true;
}

static void unload(const struct code_region *region) {
    const struct code_region *known = find_assumed(region->start, region->end, NULL);
    if (!known || known->start > region->start || known->end < region->end)
        VECTOR_PUSH(&carried.assumed_regions, *region);
    objects_unload(region->object);
}

void code_map_remove(uint64_t start, uint64_t end) {
    size_t i = split_at(start);
    /* These were distrusted as they ceased to be executable, like the hole before a library's data.
     */
    for (size_t each = split_at(end); each-- > i;)
        if (!carried.regions.items[each].is_executable)
            erase(each);
    for (size_t count = split_at(end) - i; count; count--) {
        struct code_region *region = &carried.regions.items[i];
        if (!region->is_checked && is_all_of_its_object(region))
            unload(region);
        else
            distrust(region);
        erase(i);
    }
}

static void add_region(uint64_t start, uint64_t end, struct mapped_object *object,
                       bool is_checked) {
    check_assumed(start, end, is_checked ? NULL : object);
    insert(first_ending_after(start),
           (struct code_region){start, end, object, true, is_checked, false, false});
    set_tokens(start, end, true);
}

bool code_map_overlaps(uint64_t start, uint64_t end) {
    size_t i = first_ending_after(start);
    return i < carried.regions.count && carried.regions.items[i].start < end;
}

bool code_map_is_executable(uint64_t start, uint64_t end) {
    for (size_t i = first_ending_after(start); start < end; start = carried.regions.items[i++].end)
        if (i == carried.regions.count || carried.regions.items[i].start > start ||
            !carried.regions.items[i].is_executable)
            return false;
    return true;
}

void code_map_protect(uint64_t start, uint64_t end, int protection) {
    size_t i = split_at(start);
    split_at(end);
    for (uint64_t at = start; at < end; at = carried.regions.items[i++].end) {
        uint64_t next = i < carried.regions.count ? MIN(carried.regions.items[i].start, end) : end;
        if (next > at) {
            check_assumed(at, next, NULL);
            insert(i, (struct code_region){.start = at, .end = next, .is_checked = true});
        }
        struct code_region *region = &carried.regions.items[i];
        bool is_executable = protection & PROT_EXEC, is_writable = protection & PROT_WRITE;
        if (region->is_executable && (!is_executable || (is_writable && !region->is_checked)))
            distrust(region);
        if (is_executable && (is_writable || !region->is_executable))
            set_tokens(region->start, region->end, true);
        region->is_checked |= is_writable;
        region->is_executable = is_executable;
    }
    for (; i-- > 0 && carried.regions.items[i].start >= start;)
        if (!carried.regions.items[i].is_executable && !carried.regions.items[i].object)
            erase(i);
    join_neighbours();
}

/* A loader may map code a second time, to change its protection: glibc's does so for BTI. */
static bool is_mapped_already(uint64_t start, uint64_t end, int fd, uint64_t file_offset) {
    size_t i = first_ending_after(start);
    const struct code_region *region = carried.regions.items + i;
    return i < carried.regions.count && region->start <= start && region->end >= end &&
           region->is_executable && !region->is_checked &&
           objects_is_mapping(region->object, start, fd, file_offset);
}

void code_map_add(uint64_t start, uint64_t end, int protection, bool is_shared, int fd,
                  uint64_t file_offset) {
    bool is_steady = fd >= 0 && !is_shared && !(protection & PROT_WRITE);
    if (is_steady && (protection & PROT_EXEC) && is_mapped_already(start, end, fd, file_offset))
        return;
    code_map_remove(start, end);
    if (!(protection & PROT_EXEC))
        return;
    struct mapped_object *object = fd >= 0 ? objects_map(start, end, fd, file_offset) : NULL;
    add_region(start, end, object, !object || !is_steady);
    join_neighbours();
}

void code_map_add_vdso(uint64_t start, uint64_t end) {
    add_region(start, end, objects_map(start, end, -1, 0), false);
}
