/* allows perf|ptrace: asks the kernel, without arcprof, whether we may sample a child in that way.
 * The exit status is 0 if so, 1 if the kernel forbids it, and 2 for any other failure. */
#include <errno.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    pid_t child = argc == 2 ? fork() : -1;
    if (child < 0)
        return 2;
    if (child == 0)
        _exit(pause());
    struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof clock,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .exclude_kernel = 1};
    long result = strcmp(argv[1], "perf") == 0
                      ? syscall(SYS_perf_event_open, &clock, child, -1, -1, 0)
                      : ptrace(PTRACE_SEIZE, child, 0L, 0L);
    int status = result >= 0 ? 0 : errno == EPERM || errno == EACCES || errno == ENOSYS ? 1 : 2;
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return status;
}
