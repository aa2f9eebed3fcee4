/* perf's jitdump: a header, then records that each begin with their kind, size and time. */
#include "symbols/jit/jit_code.h"

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/table.h"
#include "base/text.h"
#include "symbols/sort.h"

enum { MAGIC = 0x4a695444, HEADER_SIZE = 40, RECORD_HEADER_SIZE = 16, LARGEST_RECORD = 256 << 20 };

/* V8 signs the header's padding, and counts its lines' addresses as in the ELF file that
 * `perf inject` makes of each function, whose code follows a header. */
#define V8_MARK 0xdeadbeef
enum { V8_LINE_SHIFT = 0x40 };

struct jitdump_reader {
    struct jit_code *code;
    uint64_t line_shift;
    struct table lines;  /* a function's address: the first of its lines and their number */
    struct table loaded; /* a function's serial number: its position in `functions` */
};

/* These come before the record of their function. */
static void read_lines(struct jitdump_reader *r, struct cursor *c) {
    struct jit_code *code = r->code;
    uint64_t start = cursor_uint(c, 8);
    size_t first = code->lines.count;
    str_id file = {0};
    for (uint64_t left = cursor_uint(c, 8); left; left--) {
        uint64_t offset = cursor_uint(c, 8) - start;
        uint32_t line = (uint32_t)cursor_uint(c, 4);
        cursor_take(c, 4); /* the column */
        const char *path = cursor_string(c);
        if (!path)
            break;
        path += text_starts_with(path, "file://") ? strlen("file://") : 0;
        if (strcmp(path, "\xff") != 0) /* which stands for the one before */
            file = strings_intern(&code->strings, path, strlen(path));
        VEC_PUSH(&code->lines, (struct jit_line){offset - MIN(offset, r->line_shift), file, line});
    }
    size_t count = code->lines.count - first;
    if (count)
        sort_by_address(code->lines.items + first, count, sizeof *code->lines.items);
    int64_t *known = table_values(&r->lines, table_intern(&r->lines, &start));
    known[0] = (int64_t)first;
    known[1] = (int64_t)count;
}

static void read_load(struct jitdump_reader *r, struct cursor *c) {
    cursor_take(c, 16); /* the process, the thread and the address again */
    uint64_t start = cursor_uint(c, 8), size = cursor_uint(c, 8), serial = cursor_uint(c, 8);
    const char *name = cursor_string(c);
    if (!name)
        return;
    struct jit_function function = {start, start + size, .name = jit_code_name(r->code, name)};
    uint32_t row;
    if (table_find(&r->lines, &start, &row)) {
        int64_t *known = table_values(&r->lines, row);
        function.first_line = (size_t)known[0];
        function.line_count = (size_t)known[1];
        known[1] = 0; /* they are not those of later code at this address */
    }
    size_t before = r->code->functions.count;
    jit_code_add(r->code, function);
    if (r->code->functions.count > before)
        *table_values(&r->loaded, table_intern(&r->loaded, &serial)) = (int64_t)before;
}

/* The function also keeps its old place, where it may have run. */
static void read_move(struct jitdump_reader *r, struct cursor *c) {
    cursor_take(c, 24); /* the process, the thread, the new address and the old */
    uint64_t start = cursor_uint(c, 8), size = cursor_uint(c, 8), serial = cursor_uint(c, 8);
    uint32_t row;
    if (c->failed || !table_find(&r->loaded, &serial, &row))
        return;
    struct jit_function function = r->code->functions.items[*table_values(&r->loaded, row)];
    function.start = start;
    function.end = start + size;
    jit_code_add(r->code, function);
}

/* By the kind of record. The others tell of unwinding and of the file's end. */
static void (*const readers[])(struct jitdump_reader *, struct cursor *) = {read_load, read_move,
                                                                            read_lines};

/* False at the end of the file, where the process may be writing still. */
static bool take(FILE *file, size_t size, struct buffer *bytes, struct cursor *c) {
    VEC_RESERVE(bytes, size + 1);
    *c = (struct cursor){(const uint8_t *)bytes->items, size, .big_endian = c->big_endian};
    return fread(bytes->items, 1, size, file) == size;
}

static bool read_header(struct jitdump_reader *r, FILE *file, struct buffer *bytes,
                        struct cursor *c) {
    if (!take(file, HEADER_SIZE, bytes, c))
        return false;
    c->big_endian = bytes->items[0] == 'J';
    uint64_t magic = cursor_uint(c, 4), version = cursor_uint(c, 4), size = cursor_uint(c, 4);
    cursor_take(c, 4); /* the machine */
    r->line_shift = cursor_uint(c, 4) == V8_MARK ? V8_LINE_SHIFT : 0;
    r->code->dump_is_damaged = magic != MAGIC || version > 2 || size < HEADER_SIZE;
    return !r->code->dump_is_damaged && fseek(file, (long)size, SEEK_SET) == 0;
}

void jitdump_read(struct jit_code *code, FILE *file) {
    struct jitdump_reader r = {code, .lines = table_make(sizeof(uint64_t), 2),
                               .loaded = table_make(sizeof(uint64_t), 1)};
    struct buffer bytes = {0};
    struct cursor c = {0};
    bool goes_on = read_header(&r, file, &bytes, &c);
    while (goes_on && take(file, RECORD_HEADER_SIZE, &bytes, &c)) {
        uint64_t kind = cursor_uint(&c, 4), size = cursor_uint(&c, 4);
        if (size < RECORD_HEADER_SIZE || size > LARGEST_RECORD) {
            code->dump_is_damaged |= size || kind; /* else it is room that was set aside */
            break;
        }
        goes_on = take(file, size - RECORD_HEADER_SIZE, &bytes, &c);
        if (goes_on && kind < COUNT_OF(readers))
            readers[kind](&r, &c);
        code->dump_is_damaged |= c.failed;
    }
    buffer_free(&bytes);
    table_free(&r.lines);
    table_free(&r.loaded);
}
