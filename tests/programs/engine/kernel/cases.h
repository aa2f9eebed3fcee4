/* Each program here holds cases, and runs the one that its argument names. A case checks that the
 * kernel behaves as it does natively, and exits with 77 if this kernel lacks the feature. */
#pragma once

#include "../../../hazards/hazard.h"

#include <sys/syscall.h>

struct test_case {
    const char *name;
    void (*run)(void);
};

#define CASE(name)                                                                                 \
    { #name, name }
#define FAILS_WITH(call, error) CHECK((long)(call) == -1 && errno == (error))
#define NEED(condition)                                                                            \
    if (!(condition))                                                                              \
    _exit(77)

static char *program;

static void *idle(void *unused) {
    return NULL;
}

static inline void in_child(void (*body)(void)) {
    pid_t child = fork();
    if (!child) {
        body();
        _exit(0);
    }
    expect_exit(child, 0);
}

static inline void become(const char *name) {
    CHECK(execl(program, program, name, NULL) == 0);
}

/* The list ends with an empty case. The test looks for the calls of leaf(). */
static int run_case(const struct test_case *cases, char **argv) {
    program = argv[0];
    while (cases->name && strcmp(cases->name, argv[1]) != 0)
        cases++;
    CHECK(cases->name);
    cases->run();
    CALL_LEAF(10);
    return 0;
}
