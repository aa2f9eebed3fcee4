/* Usage: a64-tool VECTOR_BYTES < CODE
 * Prints what the tables of src/cpu/a64 say of each instruction, as a line of JSON. */
#include "cpu/a64/access.h"
#include "cpu/a64/arithmetic.h"

#include <stdio.h>
#include <stdlib.h>

enum { ZERO_BLOCK = 64 };

int main(int argc, char **argv) {
    struct a64_sizes sizes = {argc > 1 ? (uint16_t)strtoul(argv[1], NULL, 10) : 0, ZERO_BLOCK};
    for (uint32_t word; fread(&word, sizeof word, 1, stdin) == 1;) {
        struct a64_access a = a64_access_of(word, sizes);
        struct arithmetic work = a64_arithmetic_of(word, sizes.vector);
        printf("{\"kind\":%d,\"reads\":%d,\"writes\":%d,\"size\":%d,\"base\":%d,\"index\":%d,"
               "\"extension\":%d,\"shift\":%d,\"offset\":%d,\"step\":%d,\"moves_base\":%d,"
               "\"predicate\":%d,\"lanes\":%d,",
               a.kind, a.reads, a.writes, a.size, a.base, a.index, a.extension, a.shift, a.offset,
               a.step, a.moves_base, a.predicate, a.lanes);
        printf("\"operations\":%d,\"operation\":%d,\"precision\":%d,\"vector_bits\":%d,"
               "\"is_masked\":%d,\"is_vector\":%d}\n",
               work.operations, work.kind, work.precision, work.vector_bits, work.is_masked,
               work.is_vector);
    }
    return 0;
}
