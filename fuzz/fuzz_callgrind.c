#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_format(callgrind_probe, callgrind_read, data, size);
    return 0;
}
