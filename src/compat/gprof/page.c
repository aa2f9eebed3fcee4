#include "compat/gprof/page.h"

#include <math.h>

enum { FLUSH_SIZE = 64 << 10, NUMBER_SIZE = 24 };

static void write_out(struct page *page) {
    if (page->text.count)
        fwrite(page->text.items, 1, page->text.count, page->stream);
    page->text.count = 0;
}

void page_flush(struct page *page) {
    write_out(page);
    buffer_free(&page->text);
}

void page_begin_report(struct page *page) {
    if (page->has_report)
        page_put(page, "\f\n");
    page->has_report = true;
}

static char *extend(struct page *page, size_t size) {
    if (page->text.count > FLUSH_SIZE)
        write_out(page);
    VEC_RESERVE(&page->text, page->text.count + size + 1);
    page->text.count += size;
    return page->text.items + page->text.count - size;
}

void page_put(struct page *page, const char *text) {
    size_t length = strlen(text);
    memcpy(extend(page, length), text, length + 1);
}

void page_spaces(struct page *page, int count) {
    if (count > 0)
        memset(extend(page, (size_t)count), ' ', (size_t)count);
}

static void put_digits(struct page *page, int width, int decimals, uint64_t value) {
    char digits[NUMBER_SIZE], *start = digits + NUMBER_SIZE;
    for (int place = 0; value || place <= decimals; place++, value /= 10) {
        if (place && place == decimals)
            *--start = '.';
        *--start = (char)('0' + value % 10);
    }
    int length = (int)(digits + NUMBER_SIZE - start), size = MAX(length, abs(width));
    char *field = memset(extend(page, (size_t)size), ' ', (size_t)size);
    memcpy(width < 0 ? field : field + size - length, start, (size_t)length);
}

void page_count(struct page *page, int width, uint64_t count) {
    put_digits(page, width, 0, count);
}

void page_fixed(struct page *page, int width, int decimals, double value) {
    static const double powers[] = {1, 10, 100, 1000};
    double scaled = value * powers[decimals];
    /* The product is off by far less than 0.001, so only printf can tell a closer call. */
    if (!signbit(value) && scaled < 1e12) {
        uint64_t whole = (uint64_t)scaled;
        double rest = scaled - (double)whole;
        if (fabs(rest - 0.5) > 0.001) {
            put_digits(page, width, decimals, whole + (rest > 0.5));
            return;
        }
    }
    page_printf(page, "%*.*f", width, decimals, value);
}
