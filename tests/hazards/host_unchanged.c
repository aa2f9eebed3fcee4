// hazard: the environment, the hardware entries of auxv and cpuid are the same as in a native run
// build: gcc -O1 -g {src} -o {exe}
// callgrind-fails: it adds LD_PRELOAD, hides the vdso and reports a CPU of its own
// exit: 0
// calls: main leaf 10
#include "hazard.h"

#include <sys/auxv.h>

#ifdef __x86_64__
#include <cpuid.h>

static void print_cpu(void) {
    unsigned a, b, c, d;
    __cpuid(1, a, b, c, d);
    printf(" cpuid %x %x %x", a, c, d);
    __cpuid_count(7, 0, a, b, c, d);
    printf(" %x %x\n", b, c);
}
#else
static void print_cpu(void) {
    uint64_t features, caches, zeroing;
    __asm__("mrs %0, id_aa64isar0_el1; mrs %1, ctr_el0; mrs %2, dczid_el0"
            : "=r"(features), "=r"(caches), "=r"(zeroing));
    printf(" hwcap %lx registers %lx %lx %lx\n", getauxval(AT_HWCAP), features, caches, zeroing);
}
#endif

// A launcher that is a shell script changes these.
static int is_set_by_shells(const char *entry) {
    return !strncmp(entry, "_=", 2) || !strncmp(entry, "PWD=", 4) ||
           !strncmp(entry, "OLDPWD=", 7) || !strncmp(entry, "SHLVL=", 6);
}

int main(void) {
    unsigned digest = 0;
    for (char **entry = environ; *entry; entry++) {
        unsigned hash = 0;
        for (const char *at = *entry; *at; at++)
            hash = hash * 31 + *at;
        digest += is_set_by_shells(*entry) ? 0 : hash;
    }
    printf("env %x vdso %d hwcap2 %lx", digest, getauxval(AT_SYSINFO_EHDR) != 0,
           getauxval(AT_HWCAP2));
    print_cpu();
    CALL_LEAF(10);
}
