// hazard: SIGKILL from another process still leaves a profile with the counts so far
// build: gcc -O1 -g {src} -o {exe}
// callgrind-fails: it writes its profile from inside the killed process
// exit: signal 9
// calls: work leaf 1000
// self: leaf 2000
#include "hazard.h"

KEEP void work(void) {
    CALL_LEAF(1000);
}

int main(void) {
    int channel[2];
    pid_t victim = getpid();
    CHECK(pipe(channel) == 0);
    if (fork() == 0) { // forked before the work, so the child inherits none of it
        char byte;
        close(channel[1]);
        CHECK(read(channel[0], &byte, 1) == 1);
        _exit(kill(victim, SIGKILL));
    }
    work();
    CHECK(write(channel[1], "x", 1) == 1);
    for (;;)
        pause();
}
