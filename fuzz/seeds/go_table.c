/* The table of functions of a stripped Go program, with one function. */
#include <stdint.h>

void _start(void) {}

__attribute__((section(".gopclntab"))) const struct table {
    uint32_t magic, sizes;
    uint64_t count, unused[2], names_at, unused_too[3], functions_at;
    uint32_t start, record_at, end, record[2];
    char names[12];
} table = {0xfffffff1,         .count = 1, .names_at = 92,      .functions_at = 72,
           .record_at = 3 * 4, .end = 1,   .names = "main.main"};

__attribute__((section(".go.module"))) const struct {
    const void *table, *names, *unused[20];
    void (*text)(void);
} module = {&table, table.names, .text = _start};
