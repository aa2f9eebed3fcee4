// hazard: children and grandchildren each write their own profile, also when they leave by _exit
// build: gcc -O1 -g {src} -o {exe}
// exit: 0
// calls: in_child leaf 300
// calls: in_grandchild leaf 30
// calls: in_parent leaf 1000
// Each function runs after the last fork of its process, so no count is inherited.
#include "hazard.h"

KEEP void in_grandchild(void) {
    CALL_LEAF(10);
}
KEEP void in_child(void) {
    CALL_LEAF(100);
}
KEEP void in_parent(void) {
    CALL_LEAF(1000);
}

int main(void) {
    for (int i = 0; i < 3; i++) {
        pid_t child = fork();
        if (child == 0) {
            pid_t grandchild = fork();
            if (grandchild == 0) {
                in_grandchild();
                exit(4);
            }
            expect_exit(grandchild, 4);
            in_child();
            _exit(i);
        }
        expect_exit(child, i);
    }
    in_parent();
    CHECK(wait(NULL) == -1 && errno == ECHILD);
}
