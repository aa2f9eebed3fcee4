#include "compat/gprof/sheet.h"

enum { FLUSH_SIZE = 64 << 10 };

static void write_out(struct sheet *sheet) {
    if (sheet->text.count)
        fwrite(sheet->text.items, 1, sheet->text.count, sheet->stream);
    sheet->text.count = 0;
}

void sheet_flush(struct sheet *sheet) {
    write_out(sheet);
    buffer_free(&sheet->text);
}

void sheet_begin_report(struct sheet *sheet) {
    if (sheet->has_report)
        sheet_put(sheet, "\f\n");
    sheet->has_report = true;
}

void sheet_make_room(struct sheet *sheet, size_t size) {
    if (sheet->stream)
        write_out(sheet);
    VEC_RESERVE(&sheet->text, sheet->text.count + size + FLUSH_SIZE);
}

void sheet_hex(struct sheet *sheet, uint64_t value) {
    size_t digits = (size_t)(67 - __builtin_clzll(value | 1)) / 4;
    for (char *field = sheet_extend(sheet, digits); digits--; value >>= 4)
        field[digits] = "0123456789abcdef"[value & 15];
}
