#include "unit.h"

#include "base/hash.h"
#include "compat/gprof/reports/printout.h"

#include <inttypes.h>

TEST(printout_numbers_match_printf) {
    uint64_t random = 1;
    struct printout printout = {0};
    for (int round = 0; round < 100000; round++) {
        random = hash_mix(random, 1);
        uint64_t count = random >> random % 64;
        int width = round % 23 - 11, decimals = round % 4;
        /* Quotients of 200 and 8 fall on or just beside the halves where rounding turns. */
        double value = (double)count / (round % 3 ? 200 : 8) * (round % 50 ? 1 : -1);
        printout.text.count = 0;
        char expected[80];
        printout_count(&printout, width, count);
        printout_fixed(&printout, abs(width), decimals, value);
        printout_hex(&printout, count);
        snprintf(expected, sizeof expected, "%*" PRIu64 "%*.*f%" PRIx64, width, count, abs(width),
                 decimals, value, count);
        CHECK(strcmp(buffer_text(&printout.text), expected) == 0);
    }
    buffer_free(&printout.text);
}
