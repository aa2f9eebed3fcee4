// hazard: generated code at one address is replaced between mprotect flips, and by a fresh mapping
// build: gcc -O1 -g {src} -o {exe}
// exit: 0
// calls: callback leaf 200
#include "hazard.h"

KEEP long callback(long x) {
    return leaf(x);
}

int main(void) {
    unsigned char *page = map_pages(1, PROT_READ);
    for (int32_t i = 0; i < 200; i++) {
#ifdef __x86_64__
        // push %rax; lea i(%rdi), %rdi; call *%rsi; pop %rcx; ret
        unsigned char code[] = {0x50, 0x48, 0x8d, 0xbf, i, 0, 0, 0, 0xff, 0xd6, 0x59, 0xc3};
#else
        // str x30, [sp, -16]!; add x0, x0, i; blr x1; ldr x30, [sp], 16; ret
        uint32_t code[] = {0xf81f0ffe, 0x91000000 | i << 10, 0xd63f0020, 0xf84107fe, RET};
#endif
        if (i % 4)
            CHECK(mprotect(page, PAGE, PROT_READ | PROT_WRITE) == 0);
        else
            CHECK(mmap(page, PAGE, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS,
                       -1, 0) == page);
        memcpy(page, code, sizeof code);
        publish_code(page, sizeof code);
        CHECK(mprotect(page, PAGE, PROT_READ | PROT_EXEC) == 0);
        CHECK(((long (*)(long, long (*)(long)))page)(1000, callback) == 1001 + i);
    }
}
