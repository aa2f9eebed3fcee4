/* What a process has mapped. */
#pragma once

#include "base/buffer.h"

#include <sys/types.h>

struct memory_mapping {
    uint64_t start, end, offset;
    uint64_t device, inode; /* 0 if there is no file, or if they are not known */
    const char *path;       /* as the kernel words it: it may end in " (deleted)", or be empty */
    bool is_executable;
};

/* All zero is empty. */
struct mapping_list {
    VEC(struct memory_mapping) all; /* by address */
    struct buffer text;             /* holds the paths */
};

/* Replaces the list with what /proc says now; that is nothing for a process that has ended or that
 * shuts us out. */
void mappings_read(struct mapping_list *list, pid_t pid);
void mappings_free(struct mapping_list *list);
/* NULL if nothing is mapped there. */
const struct memory_mapping *mappings_find(const struct mapping_list *list, uint64_t address);
