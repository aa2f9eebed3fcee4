/* Symbols, Go's table of functions, .eh_frame, line tables, inlined calls and variables. */
#include "harness.h"

#include "symbols/functions.h"
#include "symbols/lines.h"
#include "symbols/variables.h"

enum { MAX_RANGES = 16, MAX_BYTES = 64 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct error err;
    struct binary *b = binary_open_image(data, size, "image", &err);
    size_t count = 0;
    const struct code_range *ranges = b ? binary_ranges(b, &count) : NULL;
    for (size_t i = 0; i < MIN(count, MAX_RANGES); i++) {
        binary_range_name(b, &ranges[i]);
        binary_range_folded_names(b, &ranges[i]);
        binary_judge_optimisation(b, ranges[i].start, &(bool){false});
        for (uint64_t at = 0; at < MIN(ranges[i].end - ranges[i].start, MAX_BYTES); at++)
            binary_locate(b, ranges[i].start + at);
    }
    variable_list variables = b ? binary_variables(b) : (variable_list){0};
    for (size_t i = 0; i < variables.count; i++)
        free(variable_name(variables.items[i].name));
    VEC_FREE(&variables);
    binary_close(b);
    return 0;
}
