#include "compat/gprof/reports/printout.h"

enum { FLUSH_SIZE = 64 << 10 };

static void write_out(struct printout *printout) {
    if (printout->text.count)
        fwrite(printout->text.items, 1, printout->text.count, printout->stream);
    printout->text.count = 0;
}

void printout_flush(struct printout *printout) {
    write_out(printout);
    buffer_free(&printout->text);
}

void printout_begin_report(struct printout *printout) {
    if (printout->has_report)
        printout_put(printout, "\f\n");
    printout->has_report = true;
}

void printout_make_room(struct printout *printout, size_t size) {
    if (printout->stream)
        write_out(printout);
    VEC_RESERVE(&printout->text, printout->text.count + size + FLUSH_SIZE);
}

void printout_hex(struct printout *printout, uint64_t value) {
    size_t digits = (size_t)(67 - __builtin_clzll(value | 1)) / 4;
    for (char *field = printout_extend(printout, digits); digits--; value >>= 4)
        field[digits] = "0123456789abcdef"[value & 15];
}
