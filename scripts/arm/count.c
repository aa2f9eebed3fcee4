/* Usage: count COMMAND...
 * Runs a command, and prints to stderr how many instructions it and all its processes executed in
 * user mode, by the CPU's counter. */
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    struct perf_event_attr event = {.type = PERF_TYPE_HARDWARE,
                                    .size = sizeof event,
                                    .config = PERF_COUNT_HW_INSTRUCTIONS,
                                    .disabled = 1,
                                    .inherit = 1,
                                    .enable_on_exec = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    int counter = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (argc < 2 || counter < 0) {
        perror("count");
        return 125;
    }
    if (fork() == 0) {
        execvp(argv[1], argv + 1);
        perror(argv[1]);
        _exit(127);
    }
    int status;
    uint64_t instructions;
    if (wait(&status) < 0 || read(counter, &instructions, sizeof instructions) < 0)
        return 125;
    fprintf(stderr, "%lu\n", instructions);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
