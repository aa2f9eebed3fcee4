#include "unit.h"

#include "base/hash.h"
#include "compat/gprof/sheet.h"

#include <inttypes.h>

TEST(sheet_numbers_match_printf) {
    uint64_t random = 1;
    struct sheet sheet = {0};
    for (int round = 0; round < 100000; round++) {
        random = hash_mix(random, 1);
        uint64_t count = random >> random % 64;
        int width = round % 23 - 11, decimals = round % 4;
        /* Quotients of 200 and 8 fall on or just beside the halves where rounding turns. */
        double value = (double)count / (round % 3 ? 200 : 8) * (round % 50 ? 1 : -1);
        sheet.text.count = 0;
        char expected[80];
        sheet_count(&sheet, width, count);
        sheet_fixed(&sheet, abs(width), decimals, value);
        sheet_hex(&sheet, count);
        snprintf(expected, sizeof expected, "%*" PRIu64 "%*.*f%" PRIx64, width, count, abs(width),
                 decimals, value, count);
        CHECK(strcmp(buffer_text(&sheet.text), expected) == 0);
    }
    buffer_free(&sheet.text);
}
