/* Does one thing that involves the engine, many times. The arguments are its name and how often. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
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

static pthread_barrier_t all_alive;

static void *wait_for_all(void *unused) {
    pthread_barrier_wait(&all_alive);
    return unused;
}

static long threads_at_once(long count) {
    pthread_t threads[count];
    long done = 0;
    pthread_barrier_init(&all_alive, NULL, (unsigned)count);
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, wait_for_all, NULL) != 0)
            return 0;
    for (long i = 0; i < count; i++)
        done += pthread_join(threads[i], NULL) == 0;
    return done;
}

static long threads_in_turn(long count) {
    long done = 0;
    for (long i = 0; i < count; i++)
        done += threads_at_once(1);
    return done;
}

static long use_plugin(long number) {
    char path[32];
    snprintf(path, sizeof path, "./plugin%ld.so", number);
    void *library = dlopen(path, RTLD_NOW);
    int (*answer)(void) = library ? (int (*)(void))dlsym(library, "answer") : NULL;
    return answer && answer() == 42 && dlclose(library) == 0;
}

static long use_plugins(long count, long files) {
    long done = 0;
    for (long i = 0; i < count; i++)
        done += use_plugin(i % files);
    return done;
}

static long reloads(long count) {
    return use_plugins(count, 1);
}

static long loads_each(long count) {
    return use_plugins(count, count);
}

static const struct {
    const char *name;
    long (*repeat)(long count);
} jobs[] = {{"getppid", asks_for_parent}, {"write", writes},
            {"threads", threads_at_once}, {"threads-in-turn", threads_in_turn},
            {"dlclose", reloads},         {"dlclose-each", loads_each}};

int main(int argc, char **argv) {
    for (size_t i = 0; argc == 3 && i < sizeof jobs / sizeof *jobs; i++)
        if (strcmp(argv[1], jobs[i].name) == 0)
            printf("%ld\n", jobs[i].repeat(strtol(argv[2], NULL, 10)));
}
