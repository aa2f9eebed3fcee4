/* Decimal numbers, read exactly to nine places: a double would lose the digits of a large count. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { BILLION = 1000000000 };

struct decimal {
    int64_t whole, billionths; /* both have the number's sign */
    int decimals;              /* that the fraction needs, 0 to 9 */
    bool is_too_large;
    bool was_rounded; /* to fewer than four digits that count */
};

/* Whether all of the text is a number such as 12, -0.5 or 1.5e+06. */
bool decimal_parse(const char *text, size_t length, struct decimal *value);
