// hazard: a failed exec returns, and with --trace-children=yes a successful one is profiled
// build: gcc -O1 -g {src} -o {exe}
// options: --trace-children=yes
// exit: 0
// calls: in_new_image leaf 77
// calls: after_failed_exec leaf 5
#include "hazard.h"

KEEP void in_new_image(void) {
    CALL_LEAF(77);
}
KEEP void after_failed_exec(void) {
    CALL_LEAF(5);
}

int main(int argc, char **argv) {
    if (argc > 1) {
        CHECK(argc == 3 && strcmp(argv[1], "two words") == 0 && argv[2][0] == 0);
        CHECK(getenv("HAZARD") && strcmp(getenv("HAZARD"), "set") == 0);
        in_new_image();
        return 6;
    }
    pid_t child = fork();
    if (child == 0) {
        execle(argv[0], argv[0], "two words", "", NULL, (char *[]){"HAZARD=set", NULL});
        _exit(1);
    }
    expect_exit(child, 6);
    CHECK(execl("./missing", "missing", NULL) == -1 && errno == ENOENT);
    after_failed_exec();
}
