// hazard: where the CPU needs no cache maintenance, generated code is rewritten with nothing to announce it
// build: gcc -O1 -g {src} -o {exe}
// calls: main leaf 200
// calls: run spin 2000
#include "../hazard.h"

// QEMU's `max` is such a CPU.
static void publish_quietly(uint32_t *code) {
    uint64_t cache_type;
    __asm__("mrs %0, ctr_el0" : "=r"(cache_type));
    if ((cache_type >> 28 & 3) == 3) // IDC and DIC
        __asm__ volatile("dsb ish; isb" ::: "memory");
    else
        publish_code(code, 64);
}

KEEP static long run(uint32_t *code) {
    return spin(((int (*)(void))code)());
}

int main(void) {
    uint32_t *code = (uint32_t *)map_pages(1, PROT_READ | PROT_WRITE | PROT_EXEC);
    for (long turn = 0; turn < 200; turn = leaf(turn)) {
        // A jump, to one of three returns. In turn, the jump changes and its target does.
        long target = 2 + turn / 2 % 3 * 2;
        code[0] = 0x14000000 | target;
        write_return(code + target, turn + 1);
        publish_quietly(code);
        for (int i = 0; i < 10; i++)
            CHECK(run(code) == turn + 1);
    }
}
