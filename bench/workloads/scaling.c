/* Does one thing that involves the engine, many times. The arguments are its name and how often. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Each returns how many succeeded. */
static long asks_for_parent(long count) {
    long done = 0;
    for (long i = 0; i < count; i++)
        done += syscall(SYS_getppid) >= 0;
    return done;
}

static long writes(long count) {
    int fd = open("/dev/null", O_WRONLY);
    long done = 0;
    for (long i = 0; i < count; i++)
        done += write(fd, "x", 1) == 1;
    return done;
}

static const struct {
    const char *name;
    long (*repeat)(long count);
} jobs[] = {{"getppid", asks_for_parent}, {"write", writes}};

int main(int argc, char **argv) {
    for (size_t i = 0; argc == 3 && i < sizeof jobs / sizeof *jobs; i++)
        if (strcmp(argv[1], jobs[i].name) == 0)
            printf("%ld\n", jobs[i].repeat(strtol(argv[2], NULL, 10)));
}
