/* Traces a child that spins, after a fork or also an exec, and counts its unexpected stops. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

__attribute__((noinline)) static void debuggee(void) {
    while (clock() < CLOCKS_PER_SEC / 20)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
    _exit(0);
}

int main(int argc, char **argv) {
    if (argc < 2)
        debuggee();
    pid_t child = fork();
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, 0, 0) != 0)
            _exit(1);
        if (strcmp(argv[1], "exec") == 0)
            execl(argv[0], argv[0], NULL);
        raise(SIGTRAP);
        debuggee();
    }
    int status, stops = 0;
    while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
        stops += WSTOPSIG(status) != SIGTRAP;
        ptrace(PTRACE_CONT, child, 0, 0);
    }
    printf("%d other stops\n", stops);
    return status;
}
