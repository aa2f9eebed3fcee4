// hazard: the path of an exec ends just before memory with another tag
// build: gcc -O2 -g {src} -o {exe}
// needs: mte
// options: --trace-children=yes
// calls: main leaf 100
#include "../hazard.h"

int main(int argc, char **argv) {
    if (argc > 1) {
        CALL_LEAF(100);
        return 0;
    }
    CHECK(prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE | PR_MTE_TCF_SYNC, 0, 0, 0) == 0);
    char *path = (char *)map_pages(1, PROT_READ | PROT_WRITE | PROT_MTE) + (3UL << 56);
    __asm__ volatile(".arch armv8.5-a+memtag\n stg %0, [%0]" ::"r"(path) : "memory");
    memcpy(path, "./tagged_exec", sizeof "./tagged_exec");
    execl(path, path, "again", NULL);
    return 1;
}
