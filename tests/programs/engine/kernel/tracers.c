/* Tiny debuggers: each case traces a child in another way. */
#include "cases.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

KEEP static void target(void) {}

static int next_stop(pid_t task) {
    int status;
    CHECK(waitpid(task, &status, __WALL) == task && WIFSTOPPED(status));
    return status >> 8;
}

static pid_t start_traced(void (*body)(void)) {
    pid_t child = fork();
    if (!child) {
        CHECK(ptrace(PTRACE_TRACEME, 0, 0, 0) == 0);
        raise(SIGSTOP);
        body();
        _exit(0);
    }
    CHECK(next_stop(child) == SIGSTOP);
    return child;
}

#ifdef __x86_64__
#define WITH_BREAKPOINT(word) (((word) & ~0xffL) | 0xcc)
#define BACK_AT_BREAKPOINT(registers) (--(registers).rip)
#else
#define WITH_BREAKPOINT(word) (((word) & ~0xffffffffL) | 0xd4200000)
#define BACK_AT_BREAKPOINT(registers) ((registers).pc)
#endif

/* Also checks that no other signal comes first. */
static void run_to_target(pid_t child) {
    long word = ptrace(PTRACE_PEEKTEXT, child, target, 0);
    struct user_regs_struct registers;
    struct iovec all = {&registers, sizeof registers};
    ptrace(PTRACE_POKETEXT, child, target, WITH_BREAKPOINT(word));
    ptrace(PTRACE_CONT, child, 0, 0);
    CHECK(next_stop(child) == SIGTRAP && ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &all) == 0);
    CHECK(BACK_AT_BREAKPOINT(registers) == (uintptr_t)target);
    ptrace(PTRACE_POKETEXT, child, target, word);
    ptrace(PTRACE_SETREGSET, child, NT_PRSTATUS, &all);
    ptrace(PTRACE_DETACH, child, 0, 0);
    expect_exit(child, 0);
}

static void work_to_target(void) {
    spin(30000000);
    target();
}

static void breakpoint(void) {
    run_to_target(start_traced(work_to_target));
}

static int ready[2], go[2];

static void *wait_for_ever(void *unused) {
    for (;;)
        pause();
}

static void attach(void) {
    char byte = 0;
    CHECK(pipe(ready) == 0 && pipe(go) == 0);
    pid_t child = fork();
    if (!child) {
        pthread_t other;
        CHECK(pthread_create(&other, NULL, wait_for_ever, NULL) == 0);
        CHECK(write(ready[1], &byte, 1) == 1 && read(go[0], &byte, 1) == 1);
        target();
        _exit(0);
    }
    CHECK(read(ready[0], &byte, 1) == 1 && ptrace(PTRACE_ATTACH, child, 0, 0) == 0);
    CHECK(next_stop(child) == SIGSTOP && write(go[1], &byte, 1) == 1);
    run_to_target(child);
}

static void start_a_thread(void) {
    run_threads(1, idle);
}

static void held_clone(void) {
    unsigned long thread;
    pid_t child = start_traced(start_a_thread);
    ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL);
    ptrace(PTRACE_CONT, child, 0, 0);
    CHECK(next_stop(child) >> 8 == PTRACE_EVENT_CLONE);
    ptrace(PTRACE_GETEVENTMSG, child, 0, &thread);
    next_stop((pid_t)thread);
    ptrace(PTRACE_CONT, thread, 0, 0);
    CHECK(waitpid((pid_t)thread, NULL, __WALL) == (pid_t)thread);
    ptrace(PTRACE_DETACH, child, 0, 0);
    expect_exit(child, 0);
}

/* As gdb starts a program. */
static void vfork_exec(void) {
    pid_t child = vfork();
    if (!child) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        become("target");
    }
    CHECK(next_stop(child) == SIGTRAP);
    run_to_target(child);
}

int main(int argc, char **argv) {
    const struct test_case cases[] = {CASE(breakpoint), CASE(attach), CASE(held_clone),
                                      CASE(vfork_exec), CASE(target), {0}};
    return run_case(cases, argv);
}
