/* Fast output of gprof's columns: a report is mostly numbers, and printf would take most of its
 * time. A write error shows in the stream. */
#pragma once

#include "base/buffer.h"

#include <stdio.h>
#include <string.h>

struct page {
    FILE *stream;
    struct buffer text; /* not yet written */
    bool has_report;
};

/* Writes what is held, and frees the buffer. */
void page_flush(struct page *page);
/* Parts a report from the one before with a form feed. */
void page_begin_report(struct page *page);

void page_put(struct page *page, const char *text);
void page_spaces(struct page *page, int count);
/* As printf's %*llu and %*.*f: a negative width aligns a count to the left. At most 3 decimals. */
void page_count(struct page *page, int width, uint64_t count);
void page_fixed(struct page *page, int width, int decimals, double value);
#define page_printf(page, ...) buffer_printf(&(page)->text, __VA_ARGS__)
