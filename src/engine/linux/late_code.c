#include "engine/linux/late_code.h"

#include "engine/runtime/base/runtime.h"
#include "engine/translate/memory/code_map.h"
#include "protocol/records.h"

/* A loader protects what it has only just mapped. The list spares a JIT compiler, which changes the
 * protection of anonymous memory all the time, the question to /proc. */
static struct data_mapping { uint64_t start, end, file_offset; } latest[32];
static unsigned next;

void late_code_note(uint64_t start, uint64_t end, uint64_t file_offset, bool may_become_code) {
    for (struct data_mapping *each = latest; each < latest + COUNT_OF(latest); each++)
        if (each->start < end && each->end > start)
            *each = (struct data_mapping){0};
    if (may_become_code)
        latest[next++ % COUNT_OF(latest)] = (struct data_mapping){start, end, file_offset};
}

static int open_mapped(uint64_t start, uint64_t end) {
    char link[64], path[PROTOCOL_PATH_MAX];
    text_format(link, sizeof link, "/proc/self/map_files/%lx-%lx", start, end);
    long length = file_read_link(link, path, sizeof path - 1);
    path[MAX(length, 0)] = '\0';
    return length > 0 ? file_open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
}

bool late_code_add(uint64_t start, uint64_t end, int protection) {
    for (const struct data_mapping *each = latest; each < latest + COUNT_OF(latest); each++) {
        int fd = each->start <= start && end <= each->end ? open_mapped(start, end) : -1;
        if (fd < 0)
            continue;
        /* As if shared: the program may have written to it, so its bytes are not the file's. */
        code_map_add(start, end, protection, true, fd, each->file_offset + start - each->start);
        SYS(close, fd);
        return true;
    }
    return false;
}
