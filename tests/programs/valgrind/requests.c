/* Valgrind's client requests. The argument names a scene. */
#include "../scenes.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <valgrind/callgrind.h>
#include <valgrind/memcheck.h>

#define STEP __attribute__((noipa)) static

#ifdef __x86_64__
#define VECTOR "xmm7"
#define IN_VECTOR "+x"
#define CLEAR_VECTOR "xorps %%xmm7, %%xmm7"
#define RETURN_ONE "\xb8\1\0\0\0\xc3"
#define RETURN_TWO "\xb8\2\0\0\0\xc3"
#else
#define VECTOR "v7"
#define IN_VECTOR "+w"
#define CLEAR_VECTOR "movi v7.2d, 0"
#define RETURN_ONE "\x20\0\x80\x52\xc0\3\x5f\xd6"
#define RETURN_TWO "\x40\0\x80\x52\xc0\3\x5f\xd6"
#endif

enum { GET_TOOLNAME = 0x1004, REPLACES_MALLOC = 0x1003, CACHEGRIND_START = 0x43470000 };

/* For those that older headers lack. */
static unsigned long request(unsigned long code, void *first, unsigned long second) {
    return VALGRIND_DO_CLIENT_REQUEST_EXPR(77, code, first, second, 0, 0, 0);
}

STEP void leaf(void) {}

STEP void *calls_leaf(void *count) {
    for (long i = 0; i < (long)count; i++)
        leaf();
    return NULL;
}

STEP void in_thread(long count) {
    pthread_t thread;
    pthread_create(&thread, NULL, calls_leaf, (void *)count);
    pthread_join(thread, NULL);
}

/* Each further argument is a monitor command, with a tenfold of calls after it. */
STEP void commands(char **lines) {
    calls_leaf((void *)1);
    for (long count = 10; *lines; count *= 10) {
        printf("%d\n", (int)VALGRIND_MONITOR_COMMAND(*lines++));
        in_thread(count);
    }
}

STEP void prints(void) {
    printf("%d\n", VALGRIND_PRINTF("%d %u %ld %x|%5d|%-5d|%05d|%c%%\n", -1, -1, -5000000000L, 255,
                                   42, 42, 42, 'z'));
    VALGRIND_PRINTF("%s|%8s|%-8s|%p %llu %zu\n", "a", "b", "c", (void *)0xabc, 1ULL << 63, 7UL);
    VALGRIND_PRINTF("one ");
    VALGRIND_PRINTF("line\ntwo\tlines\n");
    VALGRIND_PRINTF_BACKTRACE("here %d\n", 1);
}

STEP void prints_too_much(void) {
    static char text[100000];
    memset(text, 'x', sizeof text - 1);
    VALGRIND_PRINTF("%s\n", text);
    VALGRIND_PRINTF("%s\n", (char *)8);
    VALGRIND_PRINTF("%d %.2f %*d\n", 1, 2.5, 4, 3);
}

STEP void asks(void) {
    char name[32] = "none", cut[] = "1234567";
    unsigned long size = request(GET_TOOLNAME, name, sizeof name);
    request(GET_TOOLNAME, cut, 4);
    printf("%d %s %s %lu %lu %lu %d\n", (int)RUNNING_ON_VALGRIND, name, cut, size,
           request(GET_TOOLNAME, NULL, 0), request(REPLACES_MALLOC, NULL, 0),
           (int)VALGRIND_COUNT_ERRORS);
}

STEP long sums(long thread, long a, long b, long c) {
    calls_leaf((void *)100);
    __asm__ volatile(CLEAR_VECTOR ::: VECTOR);
    return 1000 * thread + 100 * a + 10 * b + c;
}

STEP long names_thread(long thread) {
    return thread;
}

STEP void calls_aside(void) {
    register double kept __asm__(VECTOR) = 2.5;
    __asm__ volatile("" : IN_VECTOR(kept));
    unsigned long sum = VALGRIND_NON_SIMD_CALL3(sums, 2, 3, 4);
    __asm__ volatile("" : IN_VECTOR(kept));
    double seen = kept;
    printf("%lu %lu %.1f\n", sum, (unsigned long)VALGRIND_NON_SIMD_CALL0(names_thread), seen);
    calls_leaf((void *)3);
}

static void handler(int number) {
    (void)number;
    leaf();
}

STEP long signals_itself(long thread) {
    raise(SIGUSR1);
    return (long)VALGRIND_NON_SIMD_CALL3(sums, thread, 0, 0);
}

STEP void nests_aside(void) {
    signal(SIGUSR1, handler);
    printf("%lu\n", (unsigned long)VALGRIND_NON_SIMD_CALL0(signals_itself));
    calls_leaf((void *)3);
}

static jmp_buf escape;

STEP long forks_and_leaves(long thread) {
    if (!fork())
        return thread;
    wait(NULL);
    longjmp(escape, 1);
}

STEP void leaves_aside(void) {
    puts(setjmp(escape) || !VALGRIND_NON_SIMD_CALL0(forks_and_leaves) ? "left" : "returned");
}

STEP void asks_in_vain(void) {
    char place[64] = "old";
    for (int i = 0; i < 100; i++) {
        request(0x1fff, NULL, 0);
        request(CACHEGRIND_START, NULL, 0);
        VALGRIND_CLO_CHANGE("--dump-instr=yes");
        VALGRIND_MAP_IP_TO_SRCLOC(leaf, place);
        VALGRIND_MAKE_MEM_DEFINED(place, 1);
    }
    printf("%lu '%s'\n", request(0x1fff, NULL, 0), place);
}

/* Nothing but the request tells that this code has changed. */
STEP void discards(void) {
    FILE *file = fopen("code", "w+");
    size_t size = fwrite(RETURN_ONE, 1, sizeof RETURN_ONE - 1, file);
    fflush(file);
    int (*code)(void) = mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_SHARED, fileno(file), 0);
    int first = code();
    pwrite(fileno(file), RETURN_TWO, size, 0);
    __builtin___clear_cache((char *)code, (char *)code + size);
    VALGRIND_DISCARD_TRANSLATIONS(code, size);
    printf("%d %d\n", first, code());
}

STEP void shares_work(void) {
    in_thread(100000);
}

static const struct {
    const char *name;
    void (*play)(void);
} scenes[] = {{"print", prints},      {"excess", prints_too_much}, {"ask", asks},
              {"aside", calls_aside}, {"nest", nests_aside},       {"vain", asks_in_vain},
              {"discard", discards},  {"share", shares_work},      {"leave", leaves_aside}};

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "commands") == 0)
        commands(argv + 2);
    else if (argc > 1)
        FIND_SCENE(scenes, argv[1])();
}
