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

struct printout {
    FILE *stream;       /* NULL to hold all of the text */
    struct buffer text; /* not yet written */
    bool has_report;
};

/* Writes what is held, and frees the buffer. */
void printout_flush(struct printout *printout);
/* Parts a report from the one before with a form feed. */
void printout_begin_report(struct printout *printout);
void printout_hex(struct printout *printout, uint64_t value);
#define printout_printf(printout, ...) buffer_printf(&(printout)->text, __VA_ARGS__)

enum { PRINTOUT_SLACK = 32, PRINTOUT_SHORT_LIMIT = 100000000 };
#define PRINTOUT_INLINE __attribute__((always_inline)) static inline

/* For printout_extend() alone. */
void printout_make_room(struct printout *printout, size_t size);

/* Appends bytes for the caller to fill. PRINTOUT_SLACK more may be written past them. */
PRINTOUT_INLINE char *printout_extend(struct printout *printout, size_t size) {
    if (printout->text.capacity - printout->text.count < size + PRINTOUT_SLACK)
        printout_make_room(printout, size + PRINTOUT_SLACK);
    printout->text.count += size;
    return printout->text.items + printout->text.count - size;
}

PRINTOUT_INLINE void printout_write(struct printout *printout, const char *text, size_t length) {
    memcpy(printout_extend(printout, length), text, length);
}

PRINTOUT_INLINE void printout_put(struct printout *printout, const char *text) {
    printout_write(printout, text, strlen(text));
}

/* Returns the first of the spaces. */
PRINTOUT_INLINE char *printout_spaces(struct printout *printout, int count) {
    char *field = printout_extend(printout, (size_t)MAX(count, 0));
    for (int done = 0; done < count; done += PRINTOUT_SLACK)
        memset(field + done, ' ', PRINTOUT_SLACK); /* a fixed size takes no call */
    return field;
}

/* The eight decimal digits of a value below 10^8, the first in the lowest byte. Splitting all lanes
 * at once has no branch to mispredict on the length. */
PRINTOUT_INLINE uint64_t eight_digits(uint32_t value) {
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;
    return tens | (twos - 10 * tens) << 8;
}

PRINTOUT_INLINE void store_characters(char *at, uint64_t characters) {
    characters = htole64(characters);
    memcpy(at, &characters, sizeof characters);
}

/* `value` is below PRINTOUT_SHORT_LIMIT, and counts in units of the last decimal. */
PRINTOUT_INLINE void printout_short(struct printout *printout, int width, int decimals,
                                    uint32_t value) {
    const uint64_t zeros = 0x3030303030303030, blanks = 0x2020202020202020;
    uint64_t digits = eight_digits(value);
    int skipped = __builtin_ctzll(digits | (uint64_t)1 << 8 * (7 - decimals)) / 8;
    int length = 8 - skipped + (decimals > 0), size = MAX(length, abs(width));
    char *start = printout_spaces(printout, size) + (width < 0 ? 0 : size - length);
    store_characters(start, (digits | zeros) >> 8 * skipped);
    if (decimals)
        store_characters(start + length - decimals - 1,
                         (digits | zeros) >> 8 * (8 - decimals) << 8 | '.');
    store_characters(start + length, blanks);
}

/* As printf's %*llu: a negative width aligns to the left. */
PRINTOUT_INLINE void printout_count(struct printout *printout, int width, uint64_t count) {
    if (count < PRINTOUT_SHORT_LIMIT)
        printout_short(printout, width, 0, (uint32_t)count);
    else
        printout_printf(printout, "%*" PRIu64, width, count);
}

/* As printf's %*.*f, with at most 3 decimals. */
PRINTOUT_INLINE void printout_fixed(struct printout *printout, int width, int decimals,
                                    double value) {
    static const double powers[] = {1, 10, 100, 1000};
    double raised = value * powers[decimals] + 0.5;
    /* That is off by far less than 1e-6, so only printf can tell a closer call. */
    if (!signbit(value) && raised < PRINTOUT_SHORT_LIMIT &&
        fabs(raised - (int32_t)raised - 0.5) < 0.5 - 1e-6)
        printout_short(printout, width, decimals, (uint32_t)(int32_t)raised);
    else
        printout_printf(printout, "%*.*f", width, decimals, value);
}
