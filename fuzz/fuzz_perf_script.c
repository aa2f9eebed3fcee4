#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_format(perf_script_probe, perf_script_read, data, size);
    return 0;
}
