#include "base/descriptors.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

enum { RESERVE = 16 };

uint64_t descriptor_limit(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

/* The kernel hands out the lowest free number, so the highest ones are the reserve. */
int descriptor_keep(int fd) {
    if (fd < 0 || (uint64_t)fd + RESERVE < descriptor_limit())
        return fd;
    close(fd);
    errno = EMFILE;
    return -1;
}
