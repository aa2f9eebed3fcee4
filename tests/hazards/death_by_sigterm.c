// hazard: an unhandled SIGTERM kills the program with that signal, and calls still open are recorded
// build: gcc -O1 -g {src} -o {exe}
// exit: signal 15
// calls: main work 1
// calls: work leaf 1000
// self: leaf 2000
#include "hazard.h"

KEEP void work(void) {
    CALL_LEAF(1000);
    kill(getpid(), SIGTERM);
    for (;;)
        pause();
}

int main(void) {
    work();
}
