// hazard: the environment, the hardware entries of auxv and cpuid are the same as in a native run
// build: gcc -O1 -g {src} -o {exe}
// callgrind-fails: it adds LD_PRELOAD, hides the vdso and reports a CPU of its own
// exit: 0
// calls: main leaf 10
#include "hazard.h"

#include <cpuid.h>
#include <sys/auxv.h>

// A launcher that is a shell script changes these.
static int is_set_by_shells(const char *entry) {
    return !strncmp(entry, "_=", 2) || !strncmp(entry, "PWD=", 4) ||
           !strncmp(entry, "OLDPWD=", 7) || !strncmp(entry, "SHLVL=", 6);
}

int main(void) {
    unsigned digest = 0, a, b, c, d;
    for (char **entry = environ; *entry; entry++) {
        unsigned hash = 0;
        for (const char *at = *entry; *at; at++)
            hash = hash * 31 + *at;
        digest += is_set_by_shells(*entry) ? 0 : hash;
    }
    printf("env %x vdso %d hwcap2 %lx", digest, getauxval(AT_SYSINFO_EHDR) != 0,
           getauxval(AT_HWCAP2));
    __cpuid(1, a, b, c, d);
    printf(" cpuid %x %x %x", a, c, d);
    __cpuid_count(7, 0, a, b, c, d);
    printf(" %x %x\n", b, c);
    CALL_LEAF(10);
}
