/* Loads, moves or generates code in the way that argv[1] names, and then runs it. With WAITS set it
 * says "ready" first, and runs the code until it is killed. */
#define _GNU_SOURCE
#include "../scenes.h"
#include "repeat.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(9)))
#define PAGE ((size_t)getpagesize())
enum { ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS, LARGEST_PAGE = 64 << 10 };

typedef void code(void);

static void run(code *entry) {
    if (getenv("WAITS")) {
        puts("ready");
        fflush(stdout);
    }
    do
        entry();
    while (getenv("WAITS"));
}

static code *load(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library);
    return (code *)dlsym(library, "entry");
}

static code *load_descriptor(int fd) {
    char path[32];
    snprintf(path, sizeof path, "/proc/thread-self/fd/%d", fd);
    return load(path);
}

static void deleted(void) {
    int fd = open("alpha.so", O_RDONLY);
    CHECK(unlink("alpha.so") == 0);
    run(load_descriptor(fd));
}

static void nameless(void) {
    int fd = memfd_create("plugin", 0);
    int from = open("alpha.so", O_RDONLY);
    while (sendfile(fd, from, NULL, 1 << 20) > 0) /* a stop by ptrace may cut one short */
        continue;
    run(load_descriptor(fd));
}

static void replaced(void) {
    code *entry = load("./alpha.so");
    CHECK(rename("alpha.so", "elsewhere.so") == 0 && rename("omega.so", "alpha.so") == 0);
    run(entry);
}

static void reloaded(void) {
    for (int i = 0; i < 2; i++) {
        void *library = dlopen("./alpha.so", RTLD_NOW);
        for (int call = 0; call < 4; call++)
            run((code *)dlsym(library, "entry"));
        dlclose(library);
        CHECK(system("cp -p omega.so alpha.so") == 0);
    }
}

static void *outlive(void *main_thread) {
    pthread_join((pthread_t)main_thread, NULL);
    nameless();
    return NULL;
}

static void main_thread_gone(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, outlive, (void *)pthread_self());
    pthread_exit(NULL);
}

/* The library's page of code goes to anonymous memory, as for huge pages. */
static void move_code(int by_remap) {
    code *entry = load("./alpha.so");
    char *page = (char *)((uintptr_t)entry & -PAGE);
    char *copy = memcpy(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, ANONYMOUS, -1, 0), page, PAGE);
    if (by_remap) {
        CHECK(mprotect(copy, PAGE, PROT_READ | PROT_EXEC) == 0);
        CHECK(mremap(copy, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, page) == page);
    } else {
        CHECK(munmap(page, PAGE) == 0);
        CHECK(mmap(page, PAGE, PROT_READ | PROT_WRITE, ANONYMOUS | MAP_FIXED, -1, 0) == page);
        CHECK(mprotect(memcpy(page, copy, PAGE), PAGE, PROT_READ | PROT_EXEC) == 0);
    }
    run(entry);
}

static void remapped(void) {
    move_code(1);
}

static void copied_back(void) {
    move_code(0);
}

/* As a loader of the program's own would. leaf() needs no relocation. */
static void protected_later(void) {
    void *library = dlopen("./alpha.so", RTLD_NOW);
    char *leaf = dlsym(library, "leaf");
    Dl_info info;
    CHECK(dladdr(leaf, &info));
    size_t offset = (size_t)(leaf - (char *)info.dli_fbase);
    int fd = open("alpha.so", O_RDONLY);
    char *image = mmap(NULL, offset + PAGE, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    CHECK(mprotect(image + offset - offset % PAGE, PAGE, PROT_READ | PROT_EXEC) == 0);
    REPEAT_FOR(100, 40)
    run((code *)(image + offset));
}

static code *moving;

static void copy_slowly(void) {
    static char copy[LARGEST_PAGE];
    char *page = (char *)((uintptr_t)moving & -PAGE);
    memcpy(copy, page, PAGE);
    CHECK(mmap(page, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, ANONYMOUS | MAP_FIXED, -1, 0) ==
          page);
    REPEAT_FOR(200, 0)
    for (volatile int i = 0; i < 100000; i++)
        continue;
    memcpy(page, copy, PAGE);
    __builtin___clear_cache(page, page + PAGE);
}

/* As in Node.js, a caller waits in the code while it is gone. */
static void copied_under_a_caller(void) {
    moving = load("./alpha.so");
    ((void (*)(code *))dlsym(dlopen("./alpha.so", RTLD_NOW), "through"))(copy_slowly);
    run(moving);
}

static void spin_in(char *address) {
#ifdef __x86_64__
    /* push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
    static const char loop[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
#else
    /* 1: subs x0, x0, 1; b.ne 1b; ret */
    static const unsigned loop[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#endif
    memcpy(address, loop, sizeof loop);
    __builtin___clear_cache(address, address + sizeof loop);
    REPEAT_FOR(100, 100)
    ((void (*)(long))address)(2000000);
}

static char *map_code(void *address) {
    int flags = ANONYMOUS | (address ? MAP_FIXED : 0);
    return mmap(address, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, flags, -1, 0);
}

/* Other code takes the place of the library's. */
static void supplanted(void) {
    char *entry = (char *)load("./alpha.so");
    ((code *)dlsym(dlopen("./alpha.so", RTLD_NOW), "leaf"))(); /* so a sampler has seen it */
    map_code(entry - (uintptr_t)entry % PAGE);
    spin_in(entry);
    _exit(0);
}

static void name_and_spin(char *address, const char *name) {
    char path[32];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    CHECK(map);
    fprintf(map, "%lx c %s\n", (long)address, name); /* the 12 bytes of spin_in()'s loop */
    fclose(map);
    spin_in(address);
}

static void generated(void) {
    name_and_spin(map_code(NULL), getenv("JITTED"));
}

static void generated_in_child(void) {
    char *page = map_code(NULL);
    name_and_spin(page, "in_parent");
    if (fork() == 0) {
        name_and_spin(page + 64, "in_child");
        spin_in(page);
        _exit(0);
    }
    wait(NULL);
}

/* At an address that a map of an earlier process names. */
static void generated_unnamed(void) {
    spin_in(map_code((void *)0x200000000));
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        code *play;
    } scenes[] = {SCENE(deleted),          SCENE(nameless),         SCENE(replaced),
                  SCENE(reloaded),         SCENE(main_thread_gone), SCENE(remapped),
                  SCENE(copied_back),      SCENE(protected_later),  SCENE(copied_under_a_caller),
                  SCENE(supplanted),       SCENE(generated),        SCENE(generated_in_child),
                  SCENE(generated_unnamed)};
    if (argc > 1)
        FIND_SCENE(scenes, argv[1])();
    return 0;
}
