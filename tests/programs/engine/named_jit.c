/* Calls generated code 10 times, and names it in a perf map. */
#include "../../hazards/hazard.h"

int main(void) {
    static const unsigned char body[] = {0x90, 0x90, 0xc3};
    unsigned char *code = map_pages(1, PROT_READ | PROT_WRITE | PROT_EXEC);
    memcpy(code, body, sizeof body);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    CHECK(map && fprintf(map, "%lx 3 compiled method\n", (uintptr_t)code) > 0 && fclose(map) == 0);
    for (int i = 0; i < 10; i++)
        ((void (*)(void))code)();
    puts(path);
}
