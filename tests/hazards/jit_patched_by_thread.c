// hazard: a thread spins in generated code until another patches it through a second mapping
// build: gcc -O1 -g -pthread {src} -o {exe}
// calls: runner leaf 20
#include "hazard.h"

static unsigned char *writable, *executable;
static _Atomic long started;

static void *runner(void *unused) {
    for (long turn = 0; turn < 20; turn = leaf(turn)) {
        static const unsigned char code[] = {0xeb, 0xfe, 0xb8, 0, 0, 0, 0, 0xc3}; // jmp .; mov; ret
        memcpy(writable, code, sizeof code);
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
        *(volatile unsigned char *)(writable + 3) = turn;
        *(volatile unsigned char *)(writable + 1) = 0;
    }
    CHECK(pthread_join(thread, NULL) == 0);
}
