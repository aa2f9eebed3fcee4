/* With no argument, lists the tests; with a name, runs that one. test_unit.py drives it. */
#include "unit.h"

#include "base/alloc.h"

#include <stdio.h>
#include <string.h>

struct test {
    const char *name;
    void (*body)(void);
};

static VEC(struct test) tests;

void unit_register(const char *name, void (*body)(void)) {
    VEC_PUSH(&tests, (struct test){name, body});
}

void unit_check(bool holds, const char *condition, const char *file, int line) {
    if (holds)
        return;
    fprintf(stderr, "%s:%d: check failed: %s\n", file, line, condition);
    _Exit(1);
}

int main(int argc, char **argv) {
    for (size_t i = 0; i < tests.count; i++) {
        if (argc == 1) {
            puts(tests.items[i].name);
        } else if (strcmp(argv[1], tests.items[i].name) == 0) {
            tests.items[i].body();
            return 0;
        }
    }
    return argc > 1;
}
