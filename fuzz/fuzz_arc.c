#include "harness.h"

#include "base/io/cursor.h"
#include "formats/arc/layout.h"

#include <zlib.h>

/* Nearly every mutation would stop at a checksum, so they are made right first. */
static void mend_checksums(uint8_t *file, size_t size) {
    struct cursor c = {.data = file, .size = size};
    uLong checksum = 0;
    cursor_take(&c, ARC_MAGIC_SIZE + 4);
    for (size_t checked = 0;; checked = c.pos) {
        cursor_take(&c, ARC_TAG_SIZE);
        cursor_take(&c, cursor_uint(&c, 4) + 4);
        size_t end = c.pos;
        if (!cursor_take(&c, 4))
            return;
        checksum = crc32_z(checksum, file + checked, end - checked);
        for (size_t i = 0; i < 4; i++)
            file[end + i] = (uint8_t)(checksum >> 8 * i);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint8_t *file = memcpy(xmalloc(size + 1), data, size);
    mend_checksums(file, size);
    fuzz_format(arc_probe, arc_read, file, size);
    free(file);
    return 0;
}
