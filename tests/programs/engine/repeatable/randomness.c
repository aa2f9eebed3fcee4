/* Prints a word from each source of randomness, and from each kind of address. */
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

static void *print_random(void *name) {
    uint64_t word = 0;
    if (getrandom(&word, sizeof word, 0) == sizeof word)
        dprintf(1, "%s %lx\n", (char *)name, word);
    return NULL;
}

int main(int argc, char **argv) {
    uint64_t word = 0;
    print_random("getrandom");
    dprintf(1, "AT_RANDOM %lx\n", *(uint64_t *)getauxval(AT_RANDOM));
    int fd = open("/dev/urandom", O_RDONLY);
    if (read(fd, &word, sizeof word) == sizeof word)
        dprintf(1, "read %lx\n", word);
    if (readv(fd, &(struct iovec){&word, sizeof word}, 1) == sizeof word)
        dprintf(1, "readv %lx\n", word);
#ifdef __x86_64__
    if (argc > 1) { /* the CPU has the instruction */
        __asm__ volatile("1: rdrand %0; jnc 1b" : "=r"(word));
        dprintf(1, "rdrand %lx\n", word);
    }
#endif
    pthread_t thread;
    pthread_create(&thread, NULL, print_random, "thread");
    pthread_join(thread, NULL);
    if (fork() == 0)
        return print_random("child") != NULL;
    wait(NULL);
    dprintf(1, "stack %p\nheap %p\ncode %p\n", (void *)argv, sbrk(0), (void *)main);
    dprintf(1, "mapping %p\n", mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}
