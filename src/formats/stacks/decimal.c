#include "formats/stacks/decimal.h"

enum { PLACES = 9, LARGEST_EXPONENT = 400 };

static const char *skip_digits(const char *at, const char *end) {
    while (at < end && *at >= '0' && *at <= '9')
        at++;
    return at;
}

/* It needs its sign, which printf gives it: "3e5" is as likely an address or a hash. */
static bool parse_exponent(const char *at, const char *end, long *exponent) {
    *exponent = 0;
    if (at == end)
        return true;
    if (end - at < 3 || (*at != 'e' && *at != 'E') || (at[1] != '+' && at[1] != '-') ||
        skip_digits(at + 2, end) != end)
        return false;
    for (const char *digit = at + 2; digit < end && *exponent < LARGEST_EXPONENT; digit++)
        *exponent = 10 * *exponent + (*digit - '0');
    *exponent = at[1] == '-' ? -*exponent : *exponent;
    return true;
}

/* `place` is 0 for the units' digit, and 1 for the tenths'. */
static void add_digit(struct decimal *value, long place, int digit) {
    static const int32_t weights[PLACES + 1] = {0,     100000000, 10000000, 1000000, 100000,
                                                10000, 1000,      100,      10,      1};
    if (place <= 0)
        value->is_too_large |= __builtin_mul_overflow(value->whole, 10, &value->whole) ||
                               __builtin_add_overflow(value->whole, digit, &value->whole);
    else if (place <= PLACES)
        value->billionths += (int64_t)digit * weights[place];
    else
        value->was_rounded |= digit != 0;
    if (place == PLACES + 1)
        value->billionths += digit >= 5;
}

bool decimal_parse(const char *text, size_t length, struct decimal *value) {
    const char *end = text + length, *first = text + (length && *text == '-');
    const char *point = skip_digits(first, end);
    const char *last = point < end && *point == '.' ? skip_digits(point + 1, end) : point;
    long exponent;
    if (last == first || last == point + 1 || !parse_exponent(last, end, &exponent))
        return false;
    *value = (struct decimal){0};
    long place = 1 - (point - first) - exponent;
    for (const char *at = first; at < last; at++)
        if (at != point)
            add_digit(value, place++, *at - '0');
    while (place <= 0)
        add_digit(value, place++, 0);
    value->was_rounded &= !value->whole && value->billionths < 1000;
    for (int64_t rest = value->billionths % BILLION; rest; rest = rest * 10 % BILLION)
        value->decimals++;
    if (first > text && !value->is_too_large) {
        value->whole = -value->whole;
        value->billionths = -value->billionths;
    }
    return true;
}
