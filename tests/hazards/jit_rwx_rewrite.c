// hazard: hot code in a writable, executable page is patched in place, with no syscall to announce it
// build: gcc -O1 -g {src} -o {exe}
// exit: 0
// calls: main run 4000
// calls: main leaf 200
#include "hazard.h"

KEEP int run(unsigned char *code) {
    return ((int (*)(void))code)();
}

int main(void) {
    unsigned char *page = map_pages(1, PROT_READ | PROT_WRITE | PROT_EXEC);
    for (int32_t value = 0; value < 200; value = leaf(value)) {
        write_return(page, value);
        publish_code(page, RETURN_SIZE);
        for (int i = 0; i < 20; i++) {
            page[2048] = i; // data that shares the page
            CHECK(run(page) == value);
        }
    }
}
