/* Prints all that a program can ask about the processor, and checks that xsave keeps to its size.
 */
#include <cpuid.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

static void print_leaves(unsigned first) {
    for (unsigned leaf = first; leaf < first + 0x30; leaf++) {
        for (unsigned subleaf = 0; subleaf < 5; subleaf++) {
            unsigned a, b, c, d;
            __cpuid_count(leaf, subleaf, a, b, c, d);
            /* Most leaves ignore the subleaf. */
            int has_subleaves = leaf == 4 || leaf == 7 || leaf == 0xd;
            if ((a | b | c | d) && (subleaf == 0 || has_subleaves))
                printf("%08x %u: %08x %08x %08x %08x\n", leaf, subleaf, a, b, c, d);
        }
    }
}

static void print_state(void) {
    static _Alignas(64) unsigned char area[16384];
    unsigned a, b, c, d;
    __cpuid(1, a, b, c, d);
    if (!(c & bit_OSXSAVE))
        return;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    printf("xcr0 %x %x\n", d, a);
    __cpuid_count(0xd, 0, a, b, c, d);
    memset(area + b, 0xaa, sizeof area - b);
    a = UINT32_MAX;
    __asm__ volatile("xsave %0; xrstor %0" : "+m"(area), "+a"(a) : "d"(UINT32_MAX));
    size_t end = sizeof area;
    while (end > b && area[end - 1] == 0xaa)
        end--;
    printf("xsave keeps eax %x and writes %zu bytes too many\n", a, end - b);
}

int main(void) {
    print_leaves(0);
    print_leaves(0x40000000);
    print_leaves(0x80000000);
    print_state();
    printf("hwcap2 %lx\n", getauxval(AT_HWCAP2));
    printf("caches %ld %ld %ld\n", sysconf(_SC_LEVEL1_DCACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE),
           sysconf(_SC_LEVEL3_CACHE_SIZE));
    printf("sse4.2 %d, avx2 %d\n", !!__builtin_cpu_supports("sse4.2"),
           !!__builtin_cpu_supports("avx2"));
}
