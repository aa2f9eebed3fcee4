/* Usage: jit DUMP TURNS [quiet]. Announces a jitdump as runtimes do, or only names it, and calls
 * code of its own making at 0x7100000000: a stub there jumps to a loop at 0x7100000010. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv) {
    static const unsigned char stub[] = {0xeb, 0x0e};
    /* nop; 1: dec %rdi; jnz 1b; ret */
    static const unsigned char loop[] = {0x90, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
    char unannounced[32];
    snprintf(unannounced, sizeof unannounced, "jit-%d.dump", getpid());
    int dump = argc >= 3 ? open(argv[1], O_RDONLY) : -1;
    if (argc > 3 ? link(argv[1], unannounced) != 0
                 : mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0) == MAP_FAILED)
        return 1;
    char *code = mmap((void *)0x7100000000, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    memcpy(code, stub, sizeof stub);
    memcpy(code + 16, loop, sizeof loop);
    ((void (*)(long))code)(strtol(argv[2], NULL, 10));
    return unlink(argv[1]);
}
