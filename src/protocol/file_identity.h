/* How the engine, the recorder and the sampler all tell one file's contents from another's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

/* The time is that of the last change to the inode, which no program can set back. */
struct file_identity {
    uint64_t device, inode, size, changed_ns;
};

enum { NS_PER_SECOND = 1000 * 1000 * 1000 };

static inline struct file_identity file_identity_from(const struct stat *status) {
    return (struct file_identity){status->st_dev, status->st_ino, (uint64_t)status->st_size,
                                  (uint64_t)status->st_ctim.tv_sec * NS_PER_SECOND +
                                      (uint64_t)status->st_ctim.tv_nsec};
}

/* Whether the file last changed so long before `time_ns`, on the real-time clock, that a change
 * from then on would give it another identity. Some file systems keep only pairs of seconds. */
static inline bool file_is_settled(struct file_identity file, uint64_t time_ns) {
    enum { KERNEL_TICK_NS = 20 * 1000 * 1000 };
    uint64_t precision = file.changed_ns % NS_PER_SECOND ? KERNEL_TICK_NS : 2UL * NS_PER_SECOND;
    return file.changed_ns + precision < time_ns;
}
