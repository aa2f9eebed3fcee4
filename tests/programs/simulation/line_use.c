/* Loads whose use of their cache lines is known, in threads, children, recursion and strings. */
#include <pthread.h>
#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LINES = 4096, LINE_WORDS = 8, DEPTH = 5 };

static _Alignas(64) volatile uint64_t table[LINES][LINE_WORDS];

#define APART __attribute__((noipa)) static

APART void one_word(void) {
    for (int line = 0; line < LINES; line++)
        (void)table[line][0]; /* one word */
}

APART void every_word(void) {
    for (int line = 0; line < LINES; line++)
        for (int word = 0; word < LINE_WORDS; word++)
            (void)table[line][word]; /* every word */
}

APART void first_word(int line) {
    (void)table[line][0];
}

/* The callee fetches each line, and the caller goes on to use half of it. */
APART void finishes_lines(void) {
    for (int line = 0; line < LINES; line++) {
        first_word(line);
        (void)table[line][1], (void)table[line][2], (void)table[line][3];
    }
}

APART void strings(void) {
    for (int line = 0; line < LINES; line++) {
        volatile char *to = (volatile char *)table[line];
#ifdef __x86_64__
        uint64_t count = 48;
        __asm__ volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(0) : "memory");
#else
        for (int i = 0; i < 48; i++)
            to[i] = 0;
#endif
    }
}

APART void recurses(int depth) {
    if (depth)
        recurses(depth - 1);
    one_word();
}

APART void *in_thread(void *unused) {
    one_word();
    return unused;
}

int main(void) {
    pthread_t thread;
    every_word();
    finishes_lines();
    strings();
    recurses(DEPTH);
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    if (fork() == 0) {
        one_word();
        _exit(0);
    }
    return wait(NULL) < 0;
}
