/* Runs code from a file that starts as an ELF file does, and is none. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CODE_OFFSET = 64, CODE_SIZE = 16 };

static void nothing(void) {}

int main(void) {
    char page[4096] = "\177ELF";
    memcpy(page + CODE_OFFSET, (void *)nothing, CODE_SIZE);
    int fd = open("damaged", O_RDWR | O_CREAT, 0600);
    if (write(fd, page, sizeof page) < 0)
        return 1;
    char *code = mmap(0, sizeof page, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
    ((void (*)(void))(code + CODE_OFFSET))();
    return 0;
}
