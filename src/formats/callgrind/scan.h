/* The numbers on the lines of a Callgrind file, where the reader spends most of its time. A
 * function that takes the parser returns NULL with its error set. */
#pragma once

#include "formats/callgrind/parser.h"

#include <endian.h>

#define ALWAYS_INLINE inline __attribute__((always_inline))

enum { EXCERPT = 40 }; /* how much of a bad line an error quotes */

static inline bool is_digit(char c) {
    return (unsigned char)(c - '0') < 10;
}

/* A line ends in a NUL or, straight from the input's buffer, in its LF or CRLF. */
static inline bool ends_line(char c) {
    return c == '\n' || c == '\0' || c == '\r';
}

static inline bool ends_field(char c) {
    return c == ' ' || c == '\t' || ends_line(c);
}

/* From the end of a field to the next, or NULL if something else follows it. */
static inline const char *next_field(const char *end) {
    if (*end == ' ' && end[1] > ' ')
        return end + 1;
    return *end == '\n' ? end : ends_field(*end) ? skip_blanks(end) : NULL;
}

static inline const char *scan_long_number(const char *text, uint64_t *value) {
    unsigned base = text[0] == '0' && text[1] == 'x' ? 16 : 10;
    const char *first = text + (base == 16 ? 2 : 0);
    *value = 0;
    for (text = first;; text++) {
        unsigned letter = (unsigned char)(*text | 0x20) - 'a';
        unsigned digit = is_digit(*text) ? (unsigned)(*text - '0') : letter < 6 ? letter + 10 : 16;
        if (digit >= base)
            return text > first ? text : NULL;
        if (__builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value))
            return NULL;
    }
}

/* Returns the end of a decimal or 0x number, or NULL if there is none that fits 64 bits. */
static ALWAYS_INLINE const char *scan_number(const char *text, uint64_t *value) {
    const char *at = text;
    uint64_t sum = 0;
    for (; is_digit(*at); at++)
        sum = sum * 10 + (uint64_t)(*at - '0');
    if (__builtin_expect((size_t)(at - text) - 1 >= 18 || *at == 'x', 0)) {
        uint64_t long_value; /* so that `value` can stay in a register */
        at = scan_long_number(text, &long_value);
        sum = long_value;
    }
    *value = sum;
    return at;
}

/* The same for a cost, whose length no branch predictor can guess: up to seven digits are taken as
 * one word, which the input's padding allows. The text starts with a digit. */
static ALWAYS_INLINE const char *scan_cost(const char *text, uint64_t *value) {
    uint64_t word;
    memcpy(&word, text, sizeof word);
    word = le64toh(word) ^ 0x3030303030303030;
    uint64_t others = (word | (word + 0x0606060606060606)) & 0xf0f0f0f0f0f0f0f0;
    unsigned digits = others ? (unsigned)__builtin_ctzll(others) / 8 : 0;
    if (__builtin_expect(!digits || text[digits] == 'x', 0))
        return scan_number(text, value);
    word <<= 64 - 8 * digits;
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    *value = (uint32_t)(word * 10000 + (word >> 32));
    return text + digits;
}

static inline const char *refuse_number(struct callgrind_parser *r, const char *text) {
    int length = (int)MIN(strcspn(text, " \t\r\n"), EXCERPT);
    if (length)
        parser_fail(r, "'%.*s' is not a whole number that fits 64 bits", length, text);
    else
        parser_fail(r, "a number is missing");
    return NULL;
}

static inline const char *scan_count(struct callgrind_parser *r, const char *text, int64_t *count) {
    uint64_t value;
    const char *end = scan_number(text, &value);
    if (!end || value > INT64_MAX)
        return refuse_number(r, text);
    *count = (int64_t)value;
    return end;
}

/* Moves `position` as the text says, and returns the next field. */
static ALWAYS_INLINE const char *scan_positions(struct callgrind_parser *r, const char *text,
                                                uint64_t *position) {
    for (uint64_t *last = position + r->position_count; position < last; position++) {
        char sign = *text;
        const char *end = text + 1;
        if (sign != '*') {
            bool is_relative = sign == '+' || sign == '-';
            uint64_t value = 0;
            if (!(end = scan_number(text + is_relative, &value)))
                return refuse_number(r, text);
            *position = (is_relative ? *position : 0) + (sign == '-' ? -value : value);
        }
        if (!(end = next_field(end)))
            return refuse_number(r, text);
        text = end;
    }
    return text;
}

/* Sets `*count` to how many costs the line has, and returns its end. */
static ALWAYS_INLINE const char *scan_costs(struct callgrind_parser *r, const char *text,
                                            int64_t *costs, size_t *count) {
    size_t found = 0;
    for (size_t most = r->column_count; !ends_line(*text); found++) {
        if (found == most) {
            parser_fail(r, "there are more costs than the %zu events", most);
            return NULL;
        }
        uint64_t value = 0;
        const char *end = is_digit(*text) ? scan_cost(text, &value)
                          : *text == '-'  ? scan_number(text + 1, &value)
                          : *text == '.'  ? text + 1
                                          : NULL;
        if (!end || value > INT64_MAX || !(end = next_field(end)))
            return refuse_number(r, text);
        costs[found] = *text == '-' ? -(int64_t)value : (int64_t)value;
        text = end;
    }
    *count = found;
    return text;
}
