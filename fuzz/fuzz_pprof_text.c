#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_format(pprof_text_probe, pprof_text_read, data, size);
    return 0;
}
