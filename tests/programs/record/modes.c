/* Small scenes whose counts follow from the source. The first argument chooses one, and the second
 * is its size. leaf() is 2 instructions, and spin(n) 2n + 1. */
#define _GNU_SOURCE
#include "../../../include/arcprof.h"
#include "../scenes.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

#ifdef __x86_64__
#define SPIN "dec %rdi; jnz spin"
#else
#define SPIN "subs x0, x0, 1; b.ne spin"
#endif

void leaf(void);
void spin(long turns);
__asm__(".text\n.globl leaf, spin\n"
        ".type leaf, @function\nleaf: nop\n ret\n.size leaf, . - leaf\n"
        ".type spin, @function\nspin:" SPIN "\n ret\n.size spin, . - spin\n");

KEEP static void work(long count) {
    for (long i = 0; i < count; i++)
        leaf();
}

KEEP static void left(long count) {
    work(count);
}

KEEP static void right(long count) {
    work(count);
}

KEEP static void paths(long count) {
    left(count);
    right(3 * count);
}

KEEP static void descend(long depth) {
    leaf();
    if (depth > 1)
        descend(depth - 1);
}

KEEP static void *worker(void *count) {
    work((long)count);
    return NULL;
}

static void threads(long count) {
    for (long i = 0; i < count; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, worker, (void *)7L);
        pthread_join(thread, NULL);
    }
}

static void forks(long count) {
    work(1000);
    for (long i = 0; i < count; i++) {
        if (fork() == 0) {
            work(7);
            _exit(0);
        }
        wait(NULL);
    }
}

/* The child lives until its standard input ends, and then says so. */
static void outlive(long count) {
    int ready[2];
    char byte = 0;
    if (pipe(ready) != 0)
        exit(1);
    if (fork() == 0) {
        close(STDERR_FILENO);
        work(count);
        if (write(ready[1], &byte, 1) == 1 && read(STDIN_FILENO, &byte, 1) == 0)
            puts("still alive");
    } else if (read(ready[0], &byte, 1) != 1) {
        exit(1);
    }
}

/* Calls leaf() as often as each line of input says. */
KEEP static void serve(long unused) {
    (void)unused;
    for (char line[32]; puts("ready"), fflush(stdout), fgets(line, sizeof line, stdin);)
        work(strtol(line, NULL, 10));
}

static void busy(long unused) {
    (void)unused;
    puts("ready");
    fflush(stdout);
    for (;;)
        paths(100);
}

static void regions(long count) {
    printf("%d\n", arcprof_is_running());
    left(1000);
    arcprof_region_begin();
    right(count);
    threads(1);
    arcprof_region_end();
    left(1000);
}

static void parts(long count) {
    work(1000);
    arcprof_zero();
    for (long i = 1; i <= count; i++) {
        work(i);
        arcprof_dump(i == 1 ? "first" : NULL);
    }
    work(100);
}

KEEP static void nap(long milliseconds) {
    usleep(milliseconds * 1000);
    spin(300L * 1000 * 1000);
}

/* What a launcher could disturb. */
static void inheritance(long unused) {
    (void)unused;
    sigset_t pending, blocked;
    sigpending(&pending);
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < SIGRTMIN - 2; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        printf("%d%d%d ", sigismember(&pending, number), sigismember(&blocked, number),
               action.sa_handler == SIG_IGN);
    }
    for (int fd = 0; fd < 64; fd++)
        printf("%d", close(dup(fd)) == 0);
    printf(" %d\n", waitpid(-1, NULL, WNOHANG | __WALL));
    for (char **variable = environ; *variable; variable++)
        puts(*variable);
}

static void print_pid(long status) {
    printf("%d\n", getpid());
    exit((int)status);
}

static const struct {
    const char *name;
    void (*play)(long);
} scenes[] = {SCENE(paths), SCENE(descend),     SCENE(threads),    SCENE(forks), SCENE(outlive),
              SCENE(serve), SCENE(busy),        SCENE(regions),    SCENE(parts), SCENE(nap),
              SCENE(spin),  SCENE(inheritance), {"pid", print_pid}};

int main(int argc, char **argv) {
    if (argc > 1)
        FIND_SCENE(scenes, argv[1])(argc > 2 ? strtol(argv[2], NULL, 10) : 0);
}
