// hazard: vfork and posix_spawn children borrow the parent's memory, then exec and run unprofiled
// build: gcc -O1 -g {src} -o {exe}
// exit: 0
// calls: in_parent leaf 500
// absent: in_new_image
#include "hazard.h"

#include <spawn.h>

KEEP void in_parent(void) {
    CALL_LEAF(100);
}
KEEP void in_new_image(void) {
    CALL_LEAF(7);
}

int main(int argc, char **argv) {
    if (argc > 1) {
        in_new_image();
        return 3;
    }
    char *arguments[] = {argv[0], "child", NULL};
    for (int i = 0; i < 5; i++) {
        pid_t child = vfork();
        if (child == 0) {
            execv(argv[0], arguments);
            _exit(1);
        }
        expect_exit(child, 3);
        CHECK(posix_spawn(&child, argv[0], NULL, NULL, arguments, environ) == 0);
        expect_exit(child, 3);
    }
    for (int i = 0; i < 5; i++)
        in_parent();
}
