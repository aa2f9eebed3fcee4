/* Fast output of gprof's columns: a report is mostly numbers, and printf would take most of its
 * time. The common cases are inline, since widths and decimals are mostly constants. A write error
 * shows in the stream. */
#pragma once

#include "base/buffer.h"

#include <endian.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

struct sheet {
    FILE *stream;       /* NULL to hold all of the text */
    struct buffer text; /* not yet written */
    bool has_report;
};

/* Writes what is held, and frees the buffer. */
void sheet_flush(struct sheet *sheet);
/* Parts a report from the one before with a form feed. */
void sheet_begin_report(struct sheet *sheet);
void sheet_hex(struct sheet *sheet, uint64_t value);
#define sheet_printf(sheet, ...) buffer_printf(&(sheet)->text, __VA_ARGS__)

enum { SHEET_SLACK = 32, SHEET_SHORT_LIMIT = 100000000 };
#define SHEET_INLINE __attribute__((always_inline)) static inline

/* For sheet_extend() alone. */
void sheet_make_room(struct sheet *sheet, size_t size);

/* Appends bytes for the caller to fill. SHEET_SLACK more may be written past them. */
SHEET_INLINE char *sheet_extend(struct sheet *sheet, size_t size) {
    if (sheet->text.capacity - sheet->text.count < size + SHEET_SLACK)
        sheet_make_room(sheet, size + SHEET_SLACK);
    sheet->text.count += size;
    return sheet->text.items + sheet->text.count - size;
}

SHEET_INLINE void sheet_write(struct sheet *sheet, const char *text, size_t length) {
    memcpy(sheet_extend(sheet, length), text, length);
}

SHEET_INLINE void sheet_put(struct sheet *sheet, const char *text) {
    sheet_write(sheet, text, strlen(text));
}

/* Returns the first of the spaces. */
SHEET_INLINE char *sheet_spaces(struct sheet *sheet, int count) {
    char *field = sheet_extend(sheet, (size_t)MAX(count, 0));
    for (int done = 0; done < count; done += SHEET_SLACK)
        memset(field + done, ' ', SHEET_SLACK); /* a fixed size takes no call */
    return field;
}

/* The eight decimal digits of a value below 10^8, the first in the lowest byte. Splitting all lanes
 * at once has no branch to mispredict on the length. */
SHEET_INLINE uint64_t eight_digits(uint32_t value) {
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;
    return tens | (twos - 10 * tens) << 8;
}

SHEET_INLINE void store_characters(char *at, uint64_t characters) {
    characters = htole64(characters);
    memcpy(at, &characters, sizeof characters);
}

/* `value` is below SHEET_SHORT_LIMIT, and counts in units of the last decimal. */
SHEET_INLINE void sheet_short(struct sheet *sheet, int width, int decimals, uint32_t value) {
    const uint64_t zeros = 0x3030303030303030, blanks = 0x2020202020202020;
    uint64_t digits = eight_digits(value);
    int skipped = __builtin_ctzll(digits | (uint64_t)1 << 8 * (7 - decimals)) / 8;
    int length = 8 - skipped + (decimals > 0), size = MAX(length, abs(width));
    char *start = sheet_spaces(sheet, size) + (width < 0 ? 0 : size - length);
    store_characters(start, (digits | zeros) >> 8 * skipped);
    if (decimals)
        store_characters(start + length - decimals - 1,
                         (digits | zeros) >> 8 * (8 - decimals) << 8 | '.');
    store_characters(start + length, blanks);
}

/* As printf's %*llu: a negative width aligns to the left. */
SHEET_INLINE void sheet_count(struct sheet *sheet, int width, uint64_t count) {
    if (count < SHEET_SHORT_LIMIT)
        sheet_short(sheet, width, 0, (uint32_t)count);
    else
        sheet_printf(sheet, "%*" PRIu64, width, count);
}

/* As printf's %*.*f, with at most 3 decimals. */
SHEET_INLINE void sheet_fixed(struct sheet *sheet, int width, int decimals, double value) {
    static const double powers[] = {1, 10, 100, 1000};
    double raised = value * powers[decimals] + 0.5;
    /* That is off by far less than 1e-6, so only printf can tell a closer call. */
    if (!signbit(value) && raised < SHEET_SHORT_LIMIT &&
        fabs(raised - (int32_t)raised - 0.5) < 0.5 - 1e-6)
        sheet_short(sheet, width, decimals, (uint32_t)(int32_t)raised);
    else
        sheet_printf(sheet, "%*.*f", width, decimals, value);
}
