/* A .dwp package, read for the library that `make fuzz` built beside this program. */
#include "harness.h"

#include "symbols/functions.h"
#include "symbols/lines.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>

static const uint8_t *package;
static size_t package_size;

static struct binary *open_package(const char *path, struct error *err) {
    return strstr(path, ".dwp") ? binary_open_image(package, package_size, path, err) : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    package = data;
    package_size = size;
    fuzz_open_binary = open_package;
    char *path = xasprintf("%s.so", program_invocation_name);
    struct error err;
    struct binary *b = binary_open_fd(open(path, O_RDONLY), path, &err);
    assert(b);
    size_t count;
    const struct code_range *ranges = binary_ranges(b, &count);
    for (size_t i = 0; i < count; i++)
        if (ranges[i].symbol)
            binary_locate(b, ranges[i].start);
    binary_close(b);
    free(path);
    return 0;
}
