/* Makes the mistake that its argument names, which QEMU forgives and hardware does not. */
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

int main(int argc, char **argv) {
    uint32_t *code =
        mmap(NULL, 4, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (argc != 2 || code == MAP_FAILED)
        return 1;
    *code = 0xd65f03c0; /* ret */
    if (strcmp(argv[1], "no-dc") != 0)
        __asm__ volatile("dc cvau, %0; dsb ish" ::"r"(code) : "memory");
    if (strcmp(argv[1], "no-ic") != 0)
        __asm__ volatile("ic ivau, %0; dsb ish; isb" ::"r"(code) : "memory");
    ((void (*)(void))code)();

    long cells[2] = {0};
    for (int i = 0; i < 200 && strcmp(argv[1], "access-in-pair") == 0; i++)
        __asm__ volatile("ldxr x1, [%0]; ldr x2, [%0, 8]; stxr w2, x1, [%0]" ::"r"(cells)
                         : "x1", "x2", "memory");
}
