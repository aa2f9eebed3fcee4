#include "base/io/descriptors.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

enum { RESERVE = 16, FEWEST = 12 };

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

bool descriptors_suffice(struct error *err) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_max >= FEWEST)
        return true;
    error_set_cause(err, "a recording needs %d descriptors, and ulimit -n allows %d", FEWEST,
                    (int)limit.rlim_max);
    return error_set_remedy(
        err, "make it a soft limit (ulimit -S -n), or set it in a script that arcprof runs");
}
