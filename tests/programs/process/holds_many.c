/* holds_many threads|processes|libraries COUNT: holds that many at once, and spins in busy().
 * With threads, it says "ready" and goes on until it is killed.
 * holds_many addresses COUNT: leaves no gap of that many MiB, and then starts a thread. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noipa)) static void busy(void) {
    for (volatile int i = 0; i < 100000; i++)
        continue;
}

static void *idle(void *unused) {
    pause();
    return unused;
}

static void *spin(void *unused) {
    for (;;)
        busy();
    return unused;
}

static void threads(int count) {
    pthread_t thread;
    for (int i = 0; i <= count; i++)
        pthread_create(&thread, NULL, i < count ? idle : spin, NULL);
    puts("ready");
    fflush(stdout);
    pause();
}

static void processes(int count) {
    int ends[2];
    char byte;
    if (pipe(ends) != 0)
        abort();
    for (int i = 0; i < count; i++) {
        if (fork() == 0) {
            close(ends[1]);
            busy();
            _exit((int)read(ends[0], &byte, 1));
        }
    }
    close(ends[1]);
    while (wait(NULL) > 0)
        continue;
}

/* The last one is to be called. */
static void libraries(int count) {
    void *library = NULL;
    for (int i = 0; i < count; i++) {
        char path[32];
        snprintf(path, sizeof path, "./%d.so", i);
        library = dlopen(path, RTLD_NOW);
    }
    ((void (*)(void))dlsym(library, "entry"))();
}

static void addresses(int count) {
    for (size_t size = (size_t)1 << 46; size >= (size_t)count << 20; size /= 2)
        while (mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED)
            continue;
    pthread_t thread;
    pthread_create(&thread, NULL, idle, NULL);
}

int main(int argc, char **argv) {
    if (argc < 3)
        return 1;
    (*argv[1] == 't'   ? threads
     : *argv[1] == 'p' ? processes
     : *argv[1] == 'a' ? addresses
                       : libraries)((int)strtol(argv[2], NULL, 10));
    return 0;
}
