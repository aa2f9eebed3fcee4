/* Fast output of gprof's columns: a report is mostly numbers, and printf would take most of its
 * time. A write error shows in the stream. */
#pragma once

#include "base/buffer.h"

#include <stdio.h>
#include <string.h>

struct sheet {
    FILE *stream;       /* NULL to hold all of the text */
    struct buffer text; /* not yet written */
    bool has_report;
};

/* Writes what is held, and frees the buffer. */
void sheet_flush(struct sheet *sheet);
/* Parts a report from the one before with a form feed. */
void sheet_begin_report(struct sheet *sheet);

void sheet_write(struct sheet *sheet, const char *text, size_t length);
static inline void sheet_put(struct sheet *sheet, const char *text) {
    sheet_write(sheet, text, strlen(text));
}
void sheet_spaces(struct sheet *sheet, int count);
/* As printf's %*llu, %llx and %*.*f: a negative width aligns a count to the left. At most 3
 * decimals. */
void sheet_count(struct sheet *sheet, int width, uint64_t count);
void sheet_hex(struct sheet *sheet, uint64_t value);
void sheet_fixed(struct sheet *sheet, int width, int decimals, double value);
#define sheet_printf(sheet, ...) buffer_printf(&(sheet)->text, __VA_ARGS__)
