/* What the reader and the writer of .arc files agree on; see docs/arc-format.md. */
#pragma once

#include "model/profile.h"

#define ARC_MAGIC "\211ARC\r\n\032\n"

enum {
    ARC_VERSION = 1,
    ARC_MAGIC_SIZE = 8,
    ARC_TAG_SIZE = 4,
    ARC_MAX_SECTION = 1 << 30, /* unpacked */
    ARC_MAX_FIELDS = 32,
};

/* A table of the model. Its keys are stored as 32-bit fields, in an order that never changes: a
 * new field goes at the end of its list. A new table is a new row of arc_tables. */
struct arc_table {
    char tag[ARC_TAG_SIZE + 1];
    size_t offset;         /* of the table in struct profile */
    size_t first_row;      /* 1 where row 0 is the "unknown" that every profile has */
    const uint8_t *fields; /* offsets in the key */
    size_t field_count;
};

extern const struct arc_table arc_tables[];
extern const size_t arc_table_count;

static inline uint64_t zigzag(int64_t value) {
    return (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0);
}

static inline uint64_t unzigzag(uint64_t code) {
    return code >> 1 ^ -(code & 1);
}
