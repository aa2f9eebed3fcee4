/* Shows what src/symbols makes of a file, for tests/symbols.
 *
 *     symbols-tool ranges FILE     START END KIND NAME
 *     symbols-tool rows FILE       ADDRESS FILE LINE
 *     symbols-tool locate FILE     ADDRESS FUNCTION FILE LINE
 *
 * `locate` reads hexadecimal addresses from stdin. For each inlined call at an address, its line
 * goes on with NAME DECL_FILE DECL_LINE CALL_FILE CALL_LINE. */
#include "base/alloc.h"
#include "symbols/functions.h"
#include "symbols/lines.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void print_ranges(struct binary *b) {
    static const char *const kinds[] = {"function", "cold", "filler", "plt"};
    size_t count;
    const struct code_range *r = binary_ranges(b, &count);
    for (size_t i = 0; i < count; i++)
        printf("%" PRIx64 "\t%" PRIx64 "\t%s\t%s\n", r[i].start, r[i].end, kinds[r[i].kind],
               binary_range_name(b, &r[i]));
}

static void print_row(void *context, const struct line_table_row *row) {
    (void)context;
    if (!row->ends_sequence)
        printf("%" PRIx64 "\t%s\t%u\n", row->address, row->file, row->line);
}

static void print_locations(struct binary *b) {
    binary_prepare_lines(b);
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        uint64_t address = strtoull(line, NULL, 16);
        const struct code_range *range = binary_range_at(b, address);
        struct location where = binary_locate(b, address);
        printf("%" PRIx64 "\t%s\t%s\t%u", address, range ? binary_range_name(b, range) : "",
               where.file, where.line);
        for (const struct inlined_call *c = where.inlined; c; c = c->parent)
            printf("\t%s\t%s\t%u\t%s\t%u", c->name, c->decl_file, c->decl_line, c->call_file,
                   c->call_line);
        putchar('\n');
    }
}

int main(int argc, char **argv) {
    struct error err = {.cause = "usage: symbols-tool ranges|rows|locate FILE"};
    struct binary *b = argc == 3 ? binary_open(argv[2], &err) : NULL;
    if (!b) {
        fprintf(stderr, "%s\n", err.cause);
        return 2;
    }
    if (strcmp(argv[1], "ranges") == 0)
        print_ranges(b);
    else if (strcmp(argv[1], "rows") == 0)
        binary_walk_lines(b, print_row, NULL);
    else
        print_locations(b);
    size_t count;
    const char *const *warnings = binary_warnings(b, &count);
    for (size_t i = 0; i < count; i++)
        fprintf(stderr, "%s\n", warnings[i]);
    binary_close(b);
    return 0;
}
