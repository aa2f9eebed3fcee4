#include "compat/gprof/sheet.h"

#include <endian.h>
#include <inttypes.h>
#include <math.h>

enum { FLUSH_SIZE = 64 << 10, SHORT_RUN = 32, SHORT_LIMIT = 100000000 };

static void write_out(struct sheet *sheet) {
    if (sheet->text.count)
        fwrite(sheet->text.items, 1, sheet->text.count, sheet->stream);
    sheet->text.count = 0;
}

void sheet_flush(struct sheet *sheet) {
    write_out(sheet);
    buffer_free(&sheet->text);
}

void sheet_begin_report(struct sheet *sheet) {
    if (sheet->has_report)
        sheet_put(sheet, "\f\n");
    sheet->has_report = true;
}

static void make_room(struct sheet *sheet, size_t size) {
    if (sheet->stream)
        write_out(sheet);
    VEC_RESERVE(&sheet->text, sheet->text.count + size + FLUSH_SIZE);
}

/* SHORT_RUN more bytes may be written past the result. */
static inline char *extend(struct sheet *sheet, size_t size) {
    if (sheet->text.capacity - sheet->text.count < size + SHORT_RUN)
        make_room(sheet, size + SHORT_RUN);
    sheet->text.count += size;
    return sheet->text.items + sheet->text.count - size;
}

static inline char *extend_blank(struct sheet *sheet, size_t size) {
    char *field = extend(sheet, size);
    for (size_t done = 0; done < size; done += SHORT_RUN)
        memset(field + done, ' ', SHORT_RUN); /* a fixed size takes no call */
    return field;
}

void sheet_write(struct sheet *sheet, const char *text, size_t length) {
    memcpy(extend(sheet, length), text, length);
}

void sheet_spaces(struct sheet *sheet, int count) {
    extend_blank(sheet, (size_t)MAX(count, 0));
}

/* The eight decimal digits of a value below 10^8, the first in the lowest byte. Splitting all lanes
 * at once has no branch to mispredict on the length. */
static inline uint64_t eight_digits(uint64_t value) {
    uint64_t fours = value / 10000 | value % 10000 << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;
    return tens | (twos - 10 * tens) << 8;
}

static inline void put_word(char *at, uint64_t characters) {
    characters = htole64(characters);
    memcpy(at, &characters, sizeof characters);
}

/* `value` is below SHORT_LIMIT, and counts in units of the last decimal. */
static inline void put_short(struct sheet *sheet, int width, int decimals, uint64_t value) {
    static const uint64_t zeros = 0x3030303030303030, blanks = 0x2020202020202020;
    uint64_t digits = eight_digits(value);
    int skipped = __builtin_ctzll(digits | (uint64_t)1 << 8 * (7 - decimals)) / 8;
    int length = 8 - skipped + (decimals > 0), size = MAX(length, abs(width));
    char *start = extend_blank(sheet, (size_t)size) + (width < 0 ? 0 : size - length);
    put_word(start, (digits | zeros) >> 8 * skipped);
    if (decimals)
        put_word(start + length - decimals - 1, (digits | zeros) >> 8 * (8 - decimals) << 8 | '.');
    put_word(start + length, blanks);
}

void sheet_hex(struct sheet *sheet, uint64_t value) {
    size_t digits = (size_t)(67 - __builtin_clzll(value | 1)) / 4;
    for (char *field = extend(sheet, digits); digits--; value >>= 4)
        field[digits] = "0123456789abcdef"[value & 15];
}

void sheet_count(struct sheet *sheet, int width, uint64_t count) {
    if (count < SHORT_LIMIT)
        put_short(sheet, width, 0, count);
    else
        sheet_printf(sheet, "%*" PRIu64, width, count);
}

void sheet_fixed(struct sheet *sheet, int width, int decimals, double value) {
    static const double powers[] = {1, 10, 100, 1000};
    double raised = value * powers[decimals] + 0.5;
    /* That is off by far less than 1e-6, so only printf can tell a closer call. */
    if (!signbit(value) && raised < SHORT_LIMIT) {
        int32_t whole = (int32_t)raised;
        if (fabs(raised - whole - 0.5) < 0.5 - 1e-6) {
            put_short(sheet, width, decimals, (uint64_t)whole);
            return;
        }
    }
    sheet_printf(sheet, "%*.*f", width, decimals, value);
}
