// hazard: the program closes every descriptor, changes directory and lowers RLIMIT_NOFILE, like a daemon
// build: gcc -O1 -g {src} -o {exe}
// options: --callgrind-out-file=out.%p
// exit: 0
// calls: main leaf 100
// calls: afterwards spin 1
#include "hazard.h"

#include <sys/resource.h>
#include <sys/stat.h>

KEEP void afterwards(void) {
    CHECK(spin(9) == 9);
}

int main(void) {
    struct rlimit limit;
    CALL_LEAF(100);
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    for (rlim_t fd = 0; fd < limit.rlim_cur && fd < 65536; fd++)
        close(fd);
    mkdir("elsewhere", 0700);
    CHECK(chdir("elsewhere") == 0);
    limit.rlim_cur = 8;
    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    for (int fd = 0; fd < 8; fd++)
        CHECK(open("/dev/null", O_RDWR) == fd);
    CHECK(open("/dev/null", O_RDWR) == -1 && errno == EMFILE);
    afterwards();
}
