/* What we keep of a compilation unit: one block of bytes without pointers, used alike in memory and
 * in the cache. It is a digest_header, then the rows, the spans, the calls and the text. Strings
 * are offsets into the text, which begins with the empty one. */
#pragma once

#include "base/buffer.h"
#include "symbols/dwarf/split_units.h"
#include "symbols/spans.h"

struct digest_header {
    uint32_t row_count, span_count, call_count, text_size;
};

/* Rows and spans are sorted, and each holds until the next. A span's label is its innermost inlined
 * call, counting from 1. */
struct digest_row {
    uint64_t address;
    uint32_t file, line;
};

struct digest_call {
    uint32_t parent; /* as a span's label; always an earlier one */
    uint32_t name;   /* mangled where possible, since few are ever shown */
    uint32_t decl_file, decl_line, call_file, call_line;
};

/* Part of a unit's code. */
struct unit_range {
    uint64_t start, end;
    uint64_t unit; /* an index into unit_map.offsets */
};

struct unit_map {
    VEC(struct unit_range) ranges; /* sorted and disjoint */
    VEC(uint64_t) offsets;         /* of each unit's top entry in .debug_info */
};

void unit_map_read(struct unit_map *map, const struct binary *b, const struct debug_sections *d);

/* What the units of one binary are read from. */
struct digest_source {
    struct binary *binary;
    struct debug_sections *sections;
    struct scopes *scopes;
    struct split_package package;
    const char *missing_unit; /* the file name of the first split unit that was not found */
};

/* Appends the digest of the unit whose top entry is at `offset`. Returns false if it depends on a
 * .dwo or .dwp file, whose coming and going the cache would not notice. */
bool digest_make(struct buffer *out, struct digest_source *source, uint64_t offset);
