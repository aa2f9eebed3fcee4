#include "symbols/go_functions.h"

#include "base/alloc.h"
#include "base/io/cursor.h"

/* The words of the table's header, after its first eight bytes, and of the runtime's record of the
 * module, which starts with the addresses of the table and of the names in it. */
enum { HEADER_COUNT, HEADER_NAMES = 3, HEADER_FUNCTIONS = 7, HEADER_WORDS };
enum { MODULE_TABLE, MODULE_NAMES, MODULE_TEXT = 22 };

static struct cursor cursor_in(const struct binary *b, const struct section *s, uint64_t offset) {
    struct cursor c = {s->bytes, s->size, .big_endian = binary_info(b)->big_endian};
    cursor_take(&c, offset);
    return c;
}

static uint64_t number_at(const struct binary *b, const struct section *s, uint64_t offset,
                          size_t width) {
    struct cursor c = cursor_in(b, s, offset);
    return cursor_uint(&c, width);
}

/* Where Go's code starts, which with cgo is not where the section does; or 0. */
static uint64_t find_text(const struct binary *b, uint64_t table, uint64_t names) {
    const struct section *s = binary_section(b, ".go.module");
    s = s ? s : binary_section(b, ".noptrdata");
    size_t word = binary_info(b)->address_size;
    for (uint64_t at = 0; s && s->bytes && at < s->size; at += word)
        if (number_at(b, s, at + MODULE_TABLE * word, word) == table &&
            number_at(b, s, at + MODULE_NAMES * word, word) == names)
            return number_at(b, s, at + MODULE_TEXT * word, word);
    return 0;
}

void go_functions_walk(const struct binary *b, go_function_visitor *visit, void *context) {
    const uint32_t magic_1_18 = 0xfffffff0, magic_1_20 = 0xfffffff1;
    const struct section *s = binary_section(b, ".gopclntab");
    s = s ? s : binary_section(b, ".data.rel.ro.gopclntab");
    uint64_t magic = s && s->bytes ? number_at(b, s, 0, 4) : 0, header[HEADER_WORDS];
    if (magic != magic_1_18 && magic != magic_1_20)
        return;
    size_t word = binary_info(b)->address_size;
    for (size_t i = 0; i < HEADER_WORDS; i++)
        header[i] = number_at(b, s, 8 + i * word, word);
    uint64_t text = find_text(b, s->address, s->address + header[HEADER_NAMES]);
    /* Pairs of offsets, of the code and of its record; and then the end of the last function. */
    struct cursor list = cursor_in(b, s, header[HEADER_FUNCTIONS]);
    uint64_t start = cursor_uint(&list, 4);
    for (uint64_t i = 0; text && i < header[HEADER_COUNT] && !list.failed; i++) {
        uint64_t record = header[HEADER_FUNCTIONS] + cursor_uint(&list, 4);
        uint64_t end = cursor_uint(&list, 4);
        struct cursor names =
            cursor_in(b, s, header[HEADER_NAMES] + number_at(b, s, record + 4, 4));
        const char *name = cursor_string(&names);
        if (name && *name && start < end)
            visit(context, text + start, text + end, name);
        start = end;
    }
}
