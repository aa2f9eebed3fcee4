/* Symbols, .eh_frame, line tables and inlined calls. */
#include "harness.h"

#include "symbols/functions.h"
#include "symbols/lines.h"

enum { MAX_RANGES = 16, MAX_BYTES = 64 };

/* Made-up build ids must reach neither a server nor the user's cache. */
__attribute__((constructor)) static void keep_to_ourselves(void) {
    unsetenv("DEBUGINFOD_URLS");
    setenv("ARCPROF_NO_CACHE", "1", true);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct error err;
    struct binary *b = binary_open_image(data, size, "image", &err);
    size_t count = 0;
    const struct code_range *ranges = b ? binary_ranges(b, &count) : NULL;
    for (size_t i = 0; i < MIN(count, MAX_RANGES); i++) {
        binary_range_name(b, &ranges[i]);
        for (uint64_t at = 0; at < MIN(ranges[i].end - ranges[i].start, MAX_BYTES); at++)
            binary_locate(b, ranges[i].start + at);
    }
    binary_close(b);
    return 0;
}
