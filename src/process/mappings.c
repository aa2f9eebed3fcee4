#include "process/mappings.h"

#include "process/proc.h"
#include "symbols/sort.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/sysmacros.h>

/* The kernel escapes only this one character. */
static char *restore_line_feeds(char *path) {
    static const char escape[] = "\\012";
    for (char *at = path; (at = strstr(at, escape));) {
        const char *rest = at + strlen(escape);
        *at++ = '\n';
        memmove(at, rest, strlen(rest) + 1);
    }
    return path;
}

void mappings_read(struct mapping_list *list, pid_t pid) {
    list->all.count = 0;
    char *rest, *text = proc_read(proc_living_thread(pid), "maps", &list->text);
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        struct memory_mapping m = {0};
        char rights[5] = {0};
        unsigned major = 0, minor = 0;
        int length = 0;
        sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n", &m.start,
               &m.end, rights, &m.offset, &major, &minor, &m.inode, &length);
        m.device = makedev(major, minor);
        m.path = restore_line_feeds(line + length);
        m.is_executable = rights[2] == 'x';
        if (length)
            VEC_PUSH(&list->all, m);
    }
}

void mappings_free(struct mapping_list *list) {
    VEC_FREE(&list->all);
    buffer_free(&list->text);
}

const struct memory_mapping *mappings_find(const struct mapping_list *list, uint64_t address) {
    size_t before = VEC_COUNT_UP_TO(&list->all, address);
    const struct memory_mapping *m = before ? &list->all.items[before - 1] : NULL;
    return m && address < m->end ? m : NULL;
}
