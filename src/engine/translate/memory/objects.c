#include "engine/translate/memory/objects.h"

#include "engine/data/data.h"
#include "engine/requests/wrapping.h"
#include "engine/runtime/channel.h"
#include "engine/translate/memory/unload.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

enum { COMPARED_BYTES = 1024 };

static uint32_t expected_count;
static bool has_unsettled;

struct file_identity file_identity_of(int fd) {
    struct stat status;
    if (fd < 0 || SYS(fstat, fd, &status) != 0)
        return (struct file_identity){0};
    return file_identity_from(&status);
}

/* A binary search would miss the CPU's cache at most of its steps. */
static void index_ranges(struct mapped_object *object) {
    const struct function_range *ranges = object->ranges;
    uint64_t span = ranges[object->range_count - 1].address - ranges[0].address;
    while (span >> object->step_log2 > object->range_count)
        object->step_log2++;
    object->index = heap_alloc(((span >> object->step_log2) + 1) * sizeof *object->index);
    for (uint32_t step = 0, range = 0; step <= span >> object->step_log2; step++) {
        uint64_t address = ranges[0].address + ((uint64_t)step << object->step_log2);
        while (range + 1 < object->range_count && ranges[range + 1].address <= address)
            range++;
        object->index[step] = range;
    }
}

static void map_ranges(struct mapped_object *object) {
    static const struct function_range one_filler = {.flags = RANGE_FILLER, .depths = 2};
    size_t size = object->range_count * sizeof(struct function_range);
    object->ranges =
        object->table_block ? channel_map(NULL, object->table_block, 0, size) : &one_filler;
    if (object->table_block) /* every process of the run depends on it */
        SYS(mprotect, object->ranges, size, PROT_READ);
}

static bool request(const struct file_mapping *mapping, int fd) {
    char link[40], path[PROTOCOL_PATH_MAX] = "[vdso]";
    if (fd >= 0) {
        text_format(link, sizeof link, "/proc/thread-self/fd/%d", fd);
        long length = file_read_link(link, path, sizeof path - 1);
        path[MAX(length, 0)] = '\0';
    }
    size_t path_size = strlen(path) + 1, image_size = fd < 0 ? mapping->end - mapping->start : 0;
    struct record_object *record =
        channel_begin(RECORD_OBJECT, sizeof *record + path_size + image_size);
    *record = (struct record_object){record->header,       mapping->start, mapping->end,
                                     mapping->file_offset, mapping->file,  fd,
                                     (uint32_t)image_size};
    memcpy(record->path, path, path_size);
    memcpy(record->path + path_size, (const void *)mapping->start, image_size);
    return channel_request();
}

static struct mapped_object *add_object(const struct file_mapping *mapping, int fd) {
    uint32_t id = ++carried.object_count;
    bool is_answered = request(mapping, fd);
    struct reply reply = is_answered ? process->reply : (struct reply){0};
    if (is_answered && !reply.block)
        return NULL;
    if (reply.wrapping_count)
        wrapping_add(reply.wrappings_block, reply.wrapping_count);
    bool is_settled = file_is_settled(mapping->file, clock_ns(CLOCK_REALTIME));
    has_unsettled |= !is_settled;
    struct mapped_object *object = heap_alloc(sizeof *object);
    *object = (struct mapped_object){.id = id,
                                     .range_count = (uint32_t)MAX(reply.range_count, 1),
                                     .bias = reply.bias,
                                     .mapping = *mapping,
                                     .table_block = reply.block,
                                     .globals = reply.globals,
                                     .may_return = is_settled,
                                     .earlier = carried.latest_object};
    map_ranges(object);
    index_ranges(object);
    data_note_object(object);
    object->symbols = heap_alloc(object->range_count * sizeof *object->symbols);
    return carried.latest_object = object;
}

/* Compares the first `size` bytes of the mappings. */
static struct mapped_object *find_expected(const struct file_mapping *mapping, size_t size) {
    struct mapped_object *object = expected_count ? carried.latest_object : NULL;
    while (object && (!object->is_expected || !object->may_return ||
                      memcmp(&object->mapping, mapping, size) != 0))
        object = object->earlier;
    return object;
}

static void set_expected(struct mapped_object *object, bool is_expected) {
    expected_count += is_expected - object->is_expected;
    object->is_expected = is_expected;
}

/* The recorder takes an address to be that of the object that it last heard of there. */
static void give_up_place(uint64_t start, uint64_t end) {
    for (struct mapped_object *each = expected_count ? carried.latest_object : NULL; each;
         each = each->earlier)
        each->may_return &=
            !(each->is_expected && each->mapping.start < end && each->mapping.end > start);
}

struct mapped_object *objects_map(uint64_t start, uint64_t end, int fd, uint64_t file_offset) {
    struct file_mapping mapping = {file_identity_of(fd), start, end, file_offset};
    struct mapped_object *object = find_expected(&mapping, sizeof mapping);
    if (!object) {
        give_up_place(start, end);
        return add_object(&mapping, fd);
    }
    set_expected(object, false);
    if (!object->is_unloaded)
        map_ranges(object);
    object->is_unloaded = false;
    unload_open_fragments(object);
    data_note_object(object);
    return object;
}

bool objects_is_mapping(const struct mapped_object *object, uint64_t address, int fd,
                        uint64_t file_offset) {
    const struct file_mapping *mapping = &object->mapping;
    if (!object->may_return || address - mapping->start != file_offset - mapping->file_offset)
        return false;
    struct file_identity file = file_identity_of(fd);
    return memcmp(&file, &mapping->file, sizeof file) == 0;
}

void objects_unload(struct mapped_object *object) {
    if (!object->is_unloaded)
        unload_close_fragments(object);
    object->is_unloaded = true;
    set_expected(object, true);
}

void objects_forget_translations(void) {
    for (struct mapped_object *each = carried.latest_object; each; each = each->earlier) {
        unload_forget_fragments(each);
        if (each->is_unloaded)
            set_expected(each, each->may_return = false);
    }
}

struct mapped_object *objects_find_original(uint64_t pc) {
    struct mapped_object *object = carried.latest_object;
    while (object && ((object->is_expected && !object->is_unloaded) || pc < object->mapping.start ||
                      pc >= object->mapping.end))
        object = object->earlier;
    uint8_t bytes[COMPARED_BYTES];
    uint32_t size = (uint32_t)MIN(sizeof bytes, align_down(pc, page_size) + page_size - pc);
    if (!object || !guest_read(bytes, pc, size))
        return NULL;
    struct record_copy *record = channel_begin(RECORD_COPY, sizeof *record + size);
    *record = (struct record_copy){record->header, pc, object->id, size};
    memcpy(record->bytes, bytes, size);
    return channel_request() && process->reply.is_copy ? object : NULL;
}

bool objects_are_settled(void) {
    return !has_unsettled;
}

void objects_expect(void) {
    for (struct mapped_object *object = carried.latest_object; object;
         object = object->earlier, expected_count++) {
        object->is_expected = true;
        object->is_unloaded = false;
    }
}

uint64_t objects_expected_bias(int fd) {
    struct file_mapping mapping = {.file = file_identity_of(expected_count ? fd : -1)};
    const struct mapped_object *object = find_expected(&mapping, sizeof mapping.file);
    return object && mapping.file.size ? object->bias : 0;
}

uint64_t objects_lowest_expected(uint64_t low, uint64_t high) {
    for (const struct mapped_object *each = expected_count ? carried.latest_object : NULL; each;
         each = each->earlier)
        if (each->is_expected && each->bias >= low)
            high = MIN(high, each->bias);
    return high;
}
