/* Finds the very file that a process mapped. Its path may by now lead to another file or to none,
 * and in a container it means something else than it does to us. */
#pragma once

#include "process/mappings.h"
#include "protocol/file_identity.h"

/* All that is known of a mapping of code. Either its inode or `build_id` tells the file. */
struct mapped_file {
    struct memory_mapping mapping;
    pid_t pid;        /* as we know the process; 0 if we do not */
    pid_t parent_pid; /* which is likely to see the same files, and to live longer; or 0 */
    int fd;           /* with which the process holds the file open while we look; or -1 */
    struct file_identity identity; /* as it was then, with `fd`; otherwise all zero */
    const char *build_id;          /* in hex; or NULL */
    uint64_t mapped_ns;            /* on the real-time clock, if we hear of it late; or 0 */
};

/* Returns a descriptor of that file and no other; or -1, with a cause that completes "it could not
 * be read (...)". */
int mapped_file_open(const struct mapped_file *file, struct error *err);
/* The path without the kernel's remark on a deleted file; to be freed. */
char *mapped_file_name(const struct mapped_file *file);
