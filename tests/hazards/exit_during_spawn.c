// hazard: a process ends while a child that it made with vfork has yet to call exec
// build: gcc -O1 -g -pthread {src} -o {exe}
// options: --trace-children=yes
// calls: main leaf 3
#include "hazard.h"

#include <poll.h>

static volatile int has_child;

static void *spawner(void *unused) {
    if (vfork() == 0) { // NOLINT(bugprone-*)
        has_child = 1;
        usleep(50000);
        execlp("echo", "echo", "late", NULL);
        _exit(1);
    }
    return NULL;
}

int main(void) {
    int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0) {
        pthread_t thread;
        CHECK(dup2(ends[1], 1) == 1 && pthread_create(&thread, NULL, spawner, NULL) == 0);
        while (!has_child)
            usleep(100);
        _exit(0);
    }
    expect_exit(child, 0);
    char text[8];
    CHECK(poll(&(struct pollfd){ends[0], POLLIN}, 1, 15000) == 1);
    CHECK(read(ends[0], text, sizeof text) == 5);
    CHECK(close(ends[1]) == 0 && read(ends[0], text, sizeof text) == 0);
    CALL_LEAF(3);
}
