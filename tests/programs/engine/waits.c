/* System calls that block, and others that do not. The argument names a scene. */
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define STEP __attribute__((noipa)) static

enum { LARGE = 8 << 20 };

STEP void populates(void) {
    for (int i = 0; i < 20; i++)
        munmap(mmap(NULL, LARGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
                    -1, 0),
               LARGE);
}

STEP void yields(void) {
    for (int i = 0; i < 20; i++)
        sched_yield();
}

/* The engine waits for the recorder at each of these. */
STEP void maps_code(void) {
    int fd = open("/bin/sh", O_RDONLY);
    for (int i = 0; i < 20; i++)
        munmap(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0), 4096);
}

STEP void naps(void) {
    for (int i = 0; i < 50; i++)
        poll(NULL, 0, 1);
}

STEP void calls(void) {
    for (int i = 0; i < 100000; i++)
        syscall(SYS_getppid);
}

STEP void computes(void) {
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 10;)
        for (volatile int i = 0; i < 1000000; i++) {
        }
}

int main(int argc, char **argv) {
    if (strcmp(argv[argc - 1], "busy") == 0) {
        populates();
        yields();
        maps_code();
    } else if (strcmp(argv[argc - 1], "no-ticks") == 0) {
        prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
    } else {
        calls();
    }
    naps();
    if (strcmp(argv[argc - 1], "phases") == 0)
        computes();
}
