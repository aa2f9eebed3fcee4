/* Protocol Buffers on the wire, and the field numbers of pprof's profile.proto. */
#pragma once

#include "base/buffer.h"
#include "base/io/cursor.h"

enum wire_type { WIRE_VARINT = 0, WIRE_FIXED64 = 1, WIRE_BYTES = 2, WIRE_FIXED32 = 5 };

struct proto_field {
    uint64_t number;
    enum wire_type type;
    uint64_t value;      /* unless WIRE_BYTES */
    struct cursor bytes; /* empty unless WIRE_BYTES */
};

/* False at the end, and with `c->failed` set at a field that is malformed or not whole. */
static inline bool proto_next(struct cursor *c, struct proto_field *field) {
    if (c->failed || !cursor_left(c))
        return false;
    uint64_t key = cursor_varint(c);
    *field = (struct proto_field){.number = key >> 3, .type = (enum wire_type)(key & 7)};
    if (field->type == WIRE_VARINT) {
        field->value = cursor_varint(c);
    } else if (field->type == WIRE_BYTES) {
        field->bytes.size = cursor_varint(c);
        field->bytes.data = cursor_take(c, field->bytes.size);
    } else if (field->type == WIRE_FIXED64 || field->type == WIRE_FIXED32) {
        field->value = cursor_uint(c, field->type == WIRE_FIXED64 ? 8 : 4);
    } else {
        field->number = 0;
    }
    c->failed |= field->number == 0;
    return !c->failed;
}

/* Leaves out a 0, which is what an absent field reads as. */
static inline void proto_put_number(struct buffer *b, unsigned number, uint64_t value) {
    if (!value)
        return;
    buffer_varint(b, number << 3 | WIRE_VARINT);
    buffer_varint(b, value);
}

static inline void proto_put_bytes(struct buffer *b, unsigned number, const void *data,
                                   size_t size) {
    buffer_varint(b, number << 3 | WIRE_BYTES);
    buffer_varint(b, size);
    buffer_append(b, data, size);
}

/* Moves all of `message` into a field of `b`. */
static inline void proto_put_message(struct buffer *b, unsigned number, struct buffer *message) {
    proto_put_bytes(b, number, message->items, message->count);
    message->count = 0;
}

enum pprof_profile_field {
    PPROF_SAMPLE_TYPE = 1,
    PPROF_SAMPLE,
    PPROF_MAPPING,
    PPROF_LOCATION,
    PPROF_FUNCTION,
    PPROF_STRING,
    PPROF_DROP_FRAMES,
    PPROF_KEEP_FRAMES,
    PPROF_TIME_NANOS,
    PPROF_DURATION_NANOS,
    PPROF_PERIOD_TYPE,
    PPROF_PERIOD,
    PPROF_COMMENT,
    PPROF_DEFAULT_SAMPLE_TYPE,
    PPROF_DOC_URL,
    PPROF_FIELD_LIMIT
};
enum { PPROF_VALUE_TYPE = 1, PPROF_VALUE_UNIT };
enum { PPROF_SAMPLE_LOCATION = 1, PPROF_SAMPLE_VALUE };
enum { PPROF_ID = 1 }; /* of a mapping, a location or a function */
enum {
    PPROF_MAPPING_START = 2,
    PPROF_MAPPING_LIMIT,
    PPROF_MAPPING_OFFSET,
    PPROF_MAPPING_FILE,
    PPROF_MAPPING_BUILD_ID,
    PPROF_MAPPING_HAS_FUNCTIONS,
    PPROF_MAPPING_HAS_FILES,
    PPROF_MAPPING_HAS_LINES,
    PPROF_MAPPING_HAS_INLINES
};
enum { PPROF_LOCATION_MAPPING = 2, PPROF_LOCATION_ADDRESS, PPROF_LOCATION_LINE };
enum { PPROF_LINE_FUNCTION = 1, PPROF_LINE_NUMBER };
enum { PPROF_FUNCTION_NAME = 2, PPROF_FUNCTION_SYMBOL, PPROF_FUNCTION_FILE, PPROF_FUNCTION_LINE };
