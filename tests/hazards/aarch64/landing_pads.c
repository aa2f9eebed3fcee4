// hazard: a library and generated code ask for branch target identification
// build: gcc -O2 -g -shared -fPIC -nostartfiles -mbranch-protection=standard -DLIBRARY {src} -o {dir}/libpads.so
// build: gcc -O2 -g {src} -o {exe} -L{dir} -lpads -Wl,-rpath,{dir}
// needs: bti
// calls: main guarded 200
// calls: guarded twice 100
// calls: guarded leaf 200
// calls: main spin 1
long guarded(long x, long (*callback)(long));

#ifdef LIBRARY
__attribute__((noipa)) long twice(long x) {
    return 2 * x;
}

long guarded(long x, long (*callback)(long)) {
    static void *const ways[] = {&&even, &&odd};
    goto *ways[x % 2];
even:
    x = twice(x);
odd:
    return callback(x);
}
#else
#include "storm.h"

#define BTI_C 0xd503245f

int main(void) {
    uint32_t *code = (uint32_t *)map_pages(1, PROT_READ | PROT_WRITE);
    code[0] = BTI_C;
    write_return(code + 1, 7);
    publish_code(code, 12);
    CHECK(mprotect(code, PAGE, PROT_READ | PROT_EXEC | PROT_BTI) == 0);
    start_storm(NULL);
    for (long i = 0; i < 200; i++)
        CHECK(guarded(i, leaf) == (i % 2 ? i : 2 * i) + 1 && ((int (*)(void))code)() == 7);
    stop_storm();
    spin(1);
}
#endif
