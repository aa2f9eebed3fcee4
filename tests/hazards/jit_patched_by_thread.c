// hazard: a thread spins in generated code until another patches it through a second mapping
// build: gcc -O1 -g -pthread {src} -o {exe}
// calls: runner leaf 20
#include "hazard.h"

static unsigned char *writable, *executable;
static _Atomic long started;

#ifdef __x86_64__
typedef uint16_t jump;
static const jump stay = 0xfeeb, go_on = 0x00eb;
#define FIRST_RESULT(turn) 0
#else
typedef uint32_t jump;
static const jump stay = 0x14000000, go_on = NOP;
#define FIRST_RESULT(turn) ((turn) + 1) // a mov may not be patched under a running thread
#endif

static void *runner(void *unused) {
    for (long turn = 0; turn < 20; turn = leaf(turn)) {
        *(volatile jump *)writable = stay;
        write_return(writable + sizeof(jump), FIRST_RESULT(turn));
        publish_code(executable, sizeof(jump) + RETURN_SIZE);
        started = turn + 1;
        CHECK(((int (*)(void))executable)() == turn + 1);
    }
    return NULL;
}

int main(void) {
    int fd = memfd_create("code", 0);
    CHECK(ftruncate(fd, PAGE) == 0);
    writable = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    executable = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, runner, NULL) == 0);
    for (int turn = 1; turn <= 20; turn++) {
        while (started != turn)
            usleep(200);
        if (FIRST_RESULT(turn - 1) != turn)
            write_return(writable + sizeof(jump), turn);
        __atomic_store_n((jump *)writable, go_on, __ATOMIC_RELEASE);
        publish_code(executable, sizeof(jump));
    }
    CHECK(pthread_join(thread, NULL) == 0);
}
