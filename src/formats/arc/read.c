#include "formats/reader.h"

#include "base/buffer.h"
#include "base/io/cursor.h"
#include "formats/arc/layout.h"

#include <zlib.h>
#include <zstd.h>

struct arc_reader {
    const char *name;
    struct profile *p;
    struct error *err;
    struct cursor file;
    uint32_t checksum;
    size_t checked; /* how much of the file the checksum has taken in */
    bool has_head;
    const struct address_limit *limit; /* yet to be applied, or NULL */
    bool *keeps_addresses; /* by func_id, where the limit is applied row by row; else NULL */
    size_t judged_funcs;
    struct buffer unpacked;
    ZSTD_DCtx *zstd;
};

static bool refuse_damaged(struct arc_reader *r, size_t offset, const char *what) {
    error_set_cause(r->err, "%s is damaged: the section at byte %zu %s", r->name, offset, what);
    return error_set_remedy(r->err, "record or copy the profile again");
}

static bool refuse_short(struct arc_reader *r) {
    error_set_cause(r->err, "%s is damaged: it is cut short after %zu bytes", r->name,
                    r->file.size);
    return error_set_remedy(r->err, "record or copy the profile again");
}

static str_id take_string(struct profile *p, struct cursor *c) {
    uint64_t index = cursor_varint(c);
    c->failed |= index >= p->strings.texts.count;
    return (str_id){c->failed ? 0 : (uint32_t)index};
}

static enum accuracy take_accuracy(struct cursor *c) {
    uint64_t accuracy = cursor_varint(c);
    return (enum accuracy)MIN(accuracy, ACCURACY_ESTIMATED);
}

static bool read_strings(struct profile *p, struct cursor *c) {
    while (cursor_left(c)) {
        const char *text = (const char *)c->data + c->pos;
        size_t length = strnlen(text, cursor_left(c)), next = p->strings.texts.count;
        if (!cursor_take(c, length + 1) || strings_intern(&p->strings, text, length).index != next)
            return false;
    }
    return true;
}

static bool read_head(struct profile *p, struct cursor *c) {
    p->flags = (uint32_t)cursor_varint(c);
    uint64_t event_count = cursor_varint(c);
    for (uint64_t i = 0; i < event_count; i++) {
        str_id name = take_string(p, c);
        if (c->failed || profile_add_event(p, profile_text(p, name)) != (int)i)
            return false;
        struct event *event = &p->events[i];
        event->description = take_string(p, c);
        event->formula = take_string(p, c);
        event->self = take_accuracy(c);
        event->inclusive = take_accuracy(c);
        event->period = (int64_t)(cursor_varint(c) & INT64_MAX);
    }
    for (uint64_t left = cursor_varint(c); left && !c->failed; left--) {
        struct fact fact = {.key = take_string(p, c)};
        fact.value = take_string(p, c);
        if (strcmp(profile_text(p, fact.key), "format") != 0)
            VEC_PUSH(&p->facts, fact);
    }
    for (uint64_t left = cursor_varint(c); left && !c->failed; left--)
        VEC_PUSH(&p->warnings, take_string(p, c));
    return event_count && !c->failed;
}

static inline uint64_t take_step(struct cursor *c) {
    if (c->pos < c->size && c->data[c->pos] < 0x80)
        return unzigzag(c->data[c->pos++]);
    return unzigzag(cursor_varint(c));
}

/* Most rows of a large file are instructions. Those that are not wanted never take memory: their
 * costs are summed by line, and their jumps are dropped. */
static void add_row(struct arc_reader *r, struct table *table, const uint32_t *key,
                    const uint64_t *values) {
    struct profile *p = r->p;
    struct self_key self; /* a jump's key also starts with a place */
    if (r->keeps_addresses && (table == &p->self || table == &p->jumps)) {
        memcpy(&self, key, sizeof self);
        uint32_t func = self.place.func.index;
        if (func < r->judged_funcs && !r->keeps_addresses[func]) {
            if (table == &p->jumps)
                return;
            self.place.address = 0;
            if (!table->count ||
                memcmp(&self, table_key(table, table->count - 1), sizeof self) != 0)
                table_append_sized(table, &self, sizeof self);
            profile_add_values(p, table, (uint32_t)table->count - 1, 0, (const int64_t *)values,
                               table->width);
            return;
        }
    }
    int64_t *stored = table_append_sized(table, key, table->key_size);
    for (size_t i = 0; i < table->width; i++)
        stored[i] = (int64_t)values[i];
}

static bool read_rows(struct arc_reader *r, const struct arc_table *layout, struct cursor *c) {
    struct table *table = (struct table *)(void *)((char *)r->p + layout->offset);
    uint64_t field_count = cursor_varint(c);
    if (cursor_varint(c) != table->width || !field_count || field_count > ARC_MAX_FIELDS)
        return false;
    uint32_t key[ARC_MAX_FIELDS] = {0};
    uint64_t values[2 * PROFILE_MAX_EVENTS] = {0};
    while (cursor_left(c) && !c->failed && table->count < INT32_MAX) {
        for (size_t first = 0; first < field_count; first += 8) {
            for (unsigned mask = (unsigned)cursor_uint(c, 1); mask; mask &= mask - 1) {
                size_t field = first + (size_t)__builtin_ctz(mask);
                uint32_t step = (uint32_t)take_step(c);
                if (field < layout->field_count) /* a later release may know more */
                    key[layout->fields[field] / 4] += step;
            }
        }
        for (size_t i = 0; i < table->width; i++)
            values[i] += take_step(c);
        add_row(r, table, key, values);
    }
    return !c->failed && !cursor_left(c);
}

/* Comes before the first instruction. A limit with rows has to wait for all of them. */
static void choose_addresses(struct arc_reader *r) {
    if (!r->limit || r->limit->rows || !(r->p->flags & PROFILE_HAS_ADDRESSES))
        return;
    r->keeps_addresses = profile_choose_addresses(r->p, *r->limit);
    r->judged_funcs = r->p->funcs.count;
    if (!r->limit->keeps_inlining)
        r->p->flags &= ~(uint32_t)PROFILE_HAS_ADDRESSES;
    r->limit = NULL;
}

/* Comes as soon as the instructions are read, so that the stacks can take their memory. */
static void limit_addresses(struct arc_reader *r) {
    if (r->limit)
        profile_limit_addresses(r->p, *r->limit);
    r->limit = NULL;
}

static bool read_section(struct arc_reader *r, const char *tag, struct cursor *c, size_t offset) {
    const struct arc_table *layout = NULL;
    for (size_t i = 0; i < arc_table_count; i++)
        if (memcmp(tag, arc_tables[i].tag, ARC_TAG_SIZE) == 0)
            layout = &arc_tables[i];
    bool ok;
    if (layout) {
        if (layout->offset == offsetof(struct profile, self))
            choose_addresses(r);
        if (layout->offset == offsetof(struct profile, stack_self))
            limit_addresses(r);
        ok = r->has_head && read_rows(r, layout, c);
    } else if (memcmp(tag, "STRS", ARC_TAG_SIZE) == 0) {
        ok = read_strings(r->p, c);
    } else if (memcmp(tag, "HEAD", ARC_TAG_SIZE) == 0) {
        ok = !r->has_head && read_head(r->p, c);
        r->has_head = true;
    } else if (*tag >= 'a' && *tag <= 'z') {
        ok = true;
    } else {
        error_set_cause(r->err, "%s needs a newer arcprof: its section '%.4s' is unknown to %s",
                        r->name, tag, ARCPROF_VERSION);
        return error_set_remedy(r->err, "upgrade arcprof");
    }
    return ok || refuse_damaged(r, offset, "makes no sense");
}

static bool unpack(struct arc_reader *r, struct cursor *payload, size_t size) {
    if (size == payload->size)
        return true;
    if (size > ARC_MAX_SECTION || ZSTD_getFrameContentSize(payload->data, payload->size) != size ||
        (!r->zstd && !(r->zstd = ZSTD_createDCtx())))
        return false;
    VEC_RESERVE(&r->unpacked, size + 1);
    size_t got =
        ZSTD_decompressDCtx(r->zstd, r->unpacked.items, size, payload->data, payload->size);
    *payload = (struct cursor){.data = (const uint8_t *)r->unpacked.items, .size = size};
    return got == size;
}

static bool read_sections(struct arc_reader *r) {
    struct cursor *file = &r->file;
    for (;;) {
        size_t offset = file->pos;
        const char *tag = (const char *)cursor_take(file, ARC_TAG_SIZE);
        struct cursor payload = {.size = cursor_uint(file, 4)};
        size_t size = cursor_uint(file, 4);
        payload.data = cursor_take(file, payload.size);
        r->checksum =
            (uint32_t)crc32_z(r->checksum, file->data + r->checked, file->pos - r->checked);
        uint64_t stated = cursor_uint(file, 4);
        r->checked = file->pos;
        if (file->failed)
            return refuse_short(r);
        if (stated != r->checksum)
            return refuse_damaged(r, offset, "fails its checksum");
        if (memcmp(tag, "DONE", ARC_TAG_SIZE) == 0) {
            if (cursor_left(file))
                return refuse_damaged(r, offset, "should be the last, but more follows");
            return r->has_head || refuse_damaged(r, offset, "comes before any events");
        }
        if (!unpack(r, &payload, size))
            return refuse_damaged(r, offset, "cannot be unpacked");
        if (!read_section(r, tag, &payload, offset))
            return false;
    }
}

static bool read_header(struct arc_reader *r) {
    const uint8_t *magic = cursor_take(&r->file, ARC_MAGIC_SIZE);
    uint64_t version = cursor_uint(&r->file, 4);
    if (r->file.failed)
        return refuse_short(r);
    if (memcmp(magic, ARC_MAGIC, ARC_MAGIC_SIZE) != 0 || version == 0) {
        error_set_cause(r->err, "%s is damaged: its first bytes are changed", r->name);
        return error_set_remedy(r->err, "copy it again, as binary data and not as text");
    }
    if (version <= ARC_VERSION)
        return true;
    error_set_cause(r->err, "%s is in version %llu of the .arc format; arcprof %s reads up to %d",
                    r->name, (unsigned long long)version, ARCPROF_VERSION, ARC_VERSION);
    return error_set_remedy(r->err, "use a newer arcprof; if there is none, the file is damaged");
}

bool arc_probe(const uint8_t *head, size_t size) {
    return size && memcmp(head, ARC_MAGIC, MIN(size, 4)) == 0;
}

bool arc_read(struct input *in, const struct load_options *options, struct profile *p,
              struct error *err) {
    static const struct address_limit none;
    struct arc_reader r = {.name = in->name,
                           .p = p,
                           .err = err,
                           .limit = options->drops_addresses && !options->address_limit
                                        ? &none
                                        : options->address_limit};
    bool ok =
        input_read_all(in, &r.file.data, &r.file.size, err) && read_header(&r) && read_sections(&r);
    if (ok)
        limit_addresses(&r);
    free(r.keeps_addresses);
    buffer_free(&r.unpacked);
    ZSTD_freeDCtx(r.zstd);
    return ok;
}
