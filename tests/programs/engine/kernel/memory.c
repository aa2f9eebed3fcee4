/* Limits and rules on memory, which the program sets for itself. */
#include "cases.h"

#include <linux/capability.h>
#include <stdbool.h>
#include <sys/resource.h>

enum { MIB = 1 << 20, SET_MDWE = 65, GET_MDWE = 66 };

static void *try_to_map(size_t size, int protection) {
    return mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void far_break(void) {
    for (int i = 0; i < 3000; i++)
        CHECK(sbrk(MIB) != (void *)-1);
}

static bool is_resident(void *page) {
    unsigned char answer;
    return mincore(page, PAGE, &answer) == 0 && (answer & 1);
}

static void locked(void) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[2] = {0};
    NEED(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){8UL * MIB, 8UL * MIB}) == 0);
    CHECK(syscall(SYS_capset, &header, none) == 0);
    void *before = map_pages(1, PROT_READ | PROT_WRITE);
    CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    CHECK(is_resident(before) && is_resident(map_pages(1, PROT_READ | PROT_WRITE)));
    run_threads(4, idle);
    FAILS_WITH(try_to_map(9UL * MIB, PROT_READ), EAGAIN);
    CHECK(munlockall() == 0 && try_to_map(9UL * MIB, PROT_READ) != MAP_FAILED);
    FAILS_WITH(mlockall(MCL_CURRENT), ENOMEM);
}

static void within_limit(void) {
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur == 100UL * MIB);
    run_threads(4, idle);
    CHECK(try_to_map(60UL * MIB, PROT_READ) != MAP_FAILED);
    FAILS_WITH(try_to_map(60UL * MIB, PROT_READ), ENOMEM);
}

static void limited(void) {
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){100UL * MIB, 100UL * MIB}) == 0);
    in_child(within_limit);
    become("within_limit");
}

static void under_the_rule(void) {
    CHECK(prctl(GET_MDWE, 0L, 0L, 0L, 0L) == 1);
    FAILS_WITH(try_to_map(PAGE, PROT_WRITE | PROT_EXEC), EACCES);
    FAILS_WITH(mprotect(map_pages(1, PROT_WRITE), PAGE, PROT_EXEC), EACCES);
    CHECK(mprotect(map_pages(1, PROT_EXEC), PAGE, PROT_READ | PROT_EXEC) == 0);
    FAILS_WITH(prctl(SET_MDWE, 0L, 0L, 0L, 0L), EPERM);
}

static void no_writable_code(void) {
    NEED(prctl(SET_MDWE, 1L, 0L, 0L, 0L) == 0);
    under_the_rule();
    become("under_the_rule");
}

static int count_mappings(void) {
    int lines = 0;
    FILE *file = fopen("/proc/self/maps", "r");
    for (int c; (c = getc(file)) != EOF;)
        lines += c == '\n';
    return lines;
}

static pthread_barrier_t all_alive;
static _Atomic int most_mappings;

static void *count_among_all(void *number) {
    pthread_barrier_wait(&all_alive);
    if (!number)
        most_mappings = count_mappings();
    pthread_barrier_wait(&all_alive);
    return NULL;
}

/* The usual limit of 65,530 mappings is to leave room for 10,000 threads. */
static void few_mappings(void) {
    enum { THREADS = 200 };
    int before = count_mappings();
    pthread_barrier_init(&all_alive, NULL, THREADS);
    run_threads(THREADS, count_among_all);
    CHECK(most_mappings - before < THREADS * 6.5);
}

int main(int argc, char **argv) {
    const struct test_case cases[] = {
        CASE(far_break),        CASE(locked),         CASE(limited),      CASE(within_limit),
        CASE(no_writable_code), CASE(under_the_rule), CASE(few_mappings), {0}};
    return run_case(cases, argv);
}
