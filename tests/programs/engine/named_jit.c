/* Calls generated code 10 times, and names it in a perf map. */
#include "../../hazards/hazard.h"

int main(void) {
    unsigned char *code = map_pages(1, PROT_READ | PROT_WRITE | PROT_EXEC);
    write_return(code, 0);
    publish_code(code, RETURN_SIZE);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    CHECK(map && fprintf(map, "%lx %x compiled method\n", (uintptr_t)code, RETURN_SIZE) > 0 &&
          fclose(map) == 0);
    for (int i = 0; i < 10; i++)
        ((void (*)(void))code)();
    puts(path);
}
