/* A perf map and a jitdump: the same bytes are read as both. */
#include "harness.h"

#include "symbols/jit/jit_code.h"

#include <assert.h>
#include <fcntl.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int fd = open(fuzz_file(data, size), O_RDONLY);
    struct jit_code code;
    jit_code_read(&code, fd, fd);
    for (size_t i = 0; i < code.functions.count; i++) {
        struct jit_place place = jit_code_find(&code, code.functions.items[i].end - 1);
        assert(place.name && *place.name && place.file);
    }
    jit_code_free(&code);
    close(fd);
    return 0;
}
