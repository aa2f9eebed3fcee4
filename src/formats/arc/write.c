#include "formats/arc.h"

#include "base/buffer.h"
#include "base/io/output.h"
#include "formats/arc/layout.h"

#include <zlib.h>
#include <zstd.h>

/* A section this long stays in the CPU's cache between encoding and packing. */
enum { SECTION_TARGET = 128 << 10, SMALLEST_PACKED = 256, ZSTD_LEVEL = 1, MAX_VARINT = 10 };

struct arc_writer {
    const struct profile *p;
    FILE *stream;
    uint32_t checksum;
    struct buffer section, packed;
    ZSTD_CCtx *zstd;
};

static void put_bytes(struct arc_writer *w, const void *data, size_t size) {
    if (!size)
        return;
    w->checksum = (uint32_t)crc32_z(w->checksum, data, size);
    fwrite(data, 1, size, w->stream);
}

static void put_u32(struct arc_writer *w, size_t value) {
    const uint8_t bytes[] = {value, value >> 8, value >> 16, value >> 24};
    put_bytes(w, bytes, sizeof bytes);
}

/* Writes what w->section holds, packed if that makes it shorter. */
static void put_section(struct arc_writer *w, const char *tag) {
    const struct buffer *stored = &w->section;
    size_t size = w->section.count;
    if (size >= SMALLEST_PACKED && (w->zstd || (w->zstd = ZSTD_createCCtx()))) {
        VEC_RESERVE(&w->packed, size);
        w->packed.count = ZSTD_compressCCtx(w->zstd, w->packed.items, size - 1, w->section.items,
                                            size, ZSTD_LEVEL);
        if (!ZSTD_isError(w->packed.count))
            stored = &w->packed;
    }
    put_bytes(w, tag, ARC_TAG_SIZE);
    put_u32(w, stored->count);
    put_u32(w, size);
    put_bytes(w, stored->items, stored->count);
    /* A CRC that took in its own value would start each section from one same state. */
    uint32_t checksum = w->checksum;
    put_u32(w, checksum);
    w->checksum = checksum;
    w->section.count = 0;
}

static void put_strings(struct arc_writer *w) {
    const struct strings *strings = &w->p->strings;
    for (size_t i = 1; i < strings->texts.count; i++) {
        buffer_append(&w->section, strings->texts.items[i], strlen(strings->texts.items[i]) + 1);
        if (w->section.count >= SECTION_TARGET || i + 1 == strings->texts.count)
            put_section(w, "STRS");
    }
}

static void put_head(struct arc_writer *w) {
    const struct profile *p = w->p;
    struct buffer *b = &w->section;
    buffer_varint(b, p->flags);
    buffer_varint(b, p->event_count);
    for (const struct event *event = p->events; event < p->events + p->event_count; event++) {
        const uint64_t fields[] = {event->name.index,    event->description.index,
                                   event->formula.index, event->self,
                                   event->inclusive,     (uint64_t)event->period};
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            buffer_varint(b, fields[i]);
    }
    buffer_varint(b, p->facts.count);
    for (size_t i = 0; i < p->facts.count; i++) {
        buffer_varint(b, p->facts.items[i].key.index);
        buffer_varint(b, p->facts.items[i].value.index);
    }
    buffer_varint(b, p->warnings.count);
    for (size_t i = 0; i < p->warnings.count; i++)
        buffer_varint(b, p->warnings.items[i].index);
    put_section(w, "HEAD");
}

static inline uint8_t *put_varint(uint8_t *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

static inline uint32_t field_of(const char *key, size_t offset) {
    uint32_t field;
    memcpy(&field, key + offset, sizeof field);
    return field;
}

/* Up to eight fields: a byte that says which have changed, and by how much each has. */
static inline uint8_t *put_fields(uint8_t *at, const uint8_t *fields, size_t count, const char *key,
                                  const char *previous) {
    uint8_t *mask_at = at++;
    unsigned mask = 0;
#pragma GCC unroll 8 /* gives each field a branch of its own, which most then never take */
    for (size_t i = 0; i < count; i++) {
        uint32_t step = field_of(key, fields[i]) - field_of(previous, fields[i]);
        if (step) {
            mask |= 1U << i;
            at = put_varint(at, step << 1 ^ -(step >> 31));
        }
    }
    *mask_at = (uint8_t)mask;
    return at;
}

static inline uint8_t *put_key(uint8_t *at, const uint8_t *fields, size_t count, const char *key,
                               const char *previous) {
    for (; count >= 8; count -= 8, fields += 8)
        at = put_fields(at, fields, 8, key, previous);
    return count ? put_fields(at, fields, count, key, previous) : at;
}

static void put_table(struct arc_writer *w, const struct arc_table *layout) {
    static const int64_t zeros[2 * PROFILE_MAX_EVENTS];
    const struct table table =
        *(const struct table *)(const void *)((const char *)w->p + layout->offset);
    const uint8_t *fields = layout->fields;
    size_t field_count = layout->field_count;
    size_t longest_row = (field_count + table.width) * MAX_VARINT;
    for (size_t row = layout->first_row; row < table.count;) {
        size_t target = MIN(SECTION_TARGET, (table.count - row) * longest_row);
        buffer_varint(&w->section, field_count);
        buffer_varint(&w->section, table.width);
        VEC_RESERVE(&w->section, w->section.count + target + longest_row);
        uint8_t *start = (uint8_t *)w->section.items, *at = start + w->section.count;
        const char *previous_key = (const char *)zeros;
        const int64_t *previous = zeros;
        for (const uint8_t *end = at + target; row < table.count && at < end; row++) {
            const int64_t *values = table_values(&table, row);
            at = put_key(at, fields, field_count, table_key(&table, row), previous_key);
            for (size_t i = 0; i < table.width; i++)
                at = put_varint(at, zigzag((int64_t)((uint64_t)values[i] - (uint64_t)previous[i])));
            previous_key = table_key(&table, row);
            previous = values;
        }
        w->section.count = (size_t)(at - start);
        put_section(w, layout->tag);
    }
}

void arc_write_stream(const struct profile *p, FILE *stream) {
    struct arc_writer w = {.p = p, .stream = stream};
    put_bytes(&w, ARC_MAGIC, ARC_MAGIC_SIZE);
    put_u32(&w, ARC_VERSION);
    put_strings(&w);
    put_head(&w);
    for (size_t i = 0; i < arc_table_count; i++)
        put_table(&w, &arc_tables[i]);
    put_section(&w, "DONE");
    buffer_free(&w.section);
    buffer_free(&w.packed);
    ZSTD_freeCCtx(w.zstd);
}

bool arc_write(const struct profile *p, const char *path, struct error *err) {
    struct output out;
    if (!output_open(&out, path, 0666, err))
        return false;
    arc_write_stream(p, out.stream);
    return output_commit(&out, err);
}
