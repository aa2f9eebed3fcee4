/* perf's jitdump: a header, then records that each begin with their kind, size and time. */
#include "symbols/jit/jit_code.h"

#include "base/buffer.h"
#include "base/io/cursor.h"
#include "base/table.h"
#include "base/text.h"
#include "symbols/sort.h"

enum { MAGIC = 0x4a695444, HEADER_SIZE = 40, RECORD_HEADER_SIZE = 16, LARGEST_RECORD = 256 << 20 };

/* What V8 puts in the header's padding. */
#define V8_MARK 0xdeadbeef
/* V8 and LLVM count the addresses of lines as in the ELF file that `perf inject` makes of each
 * function, whose code follows a header. */
enum { LINE_SHIFT = 0x40 };

struct jitdump_reader {
    struct jit_code *code;
    bool is_v8;
    /* Lines come before their function. By its address: their place and size in `waiting_bytes`. */
    struct table waiting;
    struct buffer waiting_bytes;
    struct table loaded; /* a function's serial number: its position in `functions` */
};

static void keep_lines(struct jitdump_reader *r, struct cursor *c) {
    uint64_t start = cursor_uint(c, 8);
    int64_t *kept = table_values(&r->waiting, table_intern(&r->waiting, &start));
    kept[0] = (int64_t)r->waiting_bytes.count;
    kept[1] = (int64_t)cursor_left(c);
    buffer_append(&r->waiting_bytes, c->data + c->pos, cursor_left(c));
}

/* Where the text from `start` to `end` ends once a last ":NUMBER" is taken off. */
static const char *end_without_number(const char *start, const char *end) {
    const char *colon = memrchr(start, ':', (size_t)(end - start));
    return colon && colon + 1 + strspn(colon + 1, "0123456789") == end ? colon : end;
}

/* The script in a name of V8's: "JS:*hot /src/hot.js:1:17", or without the column, as Node.js 18
 * has it. Its length is 0 if there is none. */
static struct cursor script_in(const char *name) {
    const char *space = strstr(name, " /"), *name_end = strchr(name, '\0');
    space = space ? space : strrchr(name, ' ');
    const char *end =
        space ? end_without_number(space, end_without_number(space, name_end)) : name_end;
    if (end == name_end)
        return (struct cursor){0};
    return (struct cursor){(const uint8_t *)space + 1, .size = (size_t)(end - space - 1)};
}

/* Whether the cursor is at a line of the function, or with `is_last` at the record's padding. */
static bool is_at_line(struct cursor c, const struct jit_function *function, bool is_last) {
    if (is_last)
        return !c.failed && cursor_left(&c) < 8 && !cursor_uint(&c, cursor_left(&c));
    return cursor_uint(&c, 8) - function->start <= function->end - function->start + LINE_SHIFT &&
           !c.failed;
}

/* Node.js often writes freed memory in place of the name, as many bytes as the name has. Then it
 * is the function's own script, if that has the length. Returns false if nothing fits. */
static bool read_file_name(const struct jitdump_reader *r, struct cursor *c,
                           const struct jit_function *function, bool is_last, str_id *file) {
    struct cursor garbled = *c;
    const char *path = cursor_string(c);
    size_t length = path ? strlen(path) : 0;
    if (r->is_v8 && (!path || !is_at_line(*c, function, is_last))) {
        struct cursor script = script_in(strings_text(&r->code->strings, function->name));
        cursor_take(&garbled, script.size + 1);
        path = is_at_line(*c = garbled, function, is_last) ? (const char *)script.data : NULL;
        length = script.size;
    }
    if (!path)
        return false;
    if (strcmp(path, "\xff") == 0) /* which stands for the one before */
        return true;
    char *name = text_decode_file_url(xasprintf("%.*s", (int)length, path));
    *file = strings_intern(&r->code->strings, name, strlen(name));
    free(name);
    return true;
}

static void read_lines(const struct jitdump_reader *r, struct cursor c,
                       struct jit_function *function) {
    struct jit_code *code = r->code;
    function->first_line = code->lines.count;
    struct jit_line line = {0};
    for (uint64_t left = cursor_uint(&c, 8); left; left--) {
        line.offset = cursor_uint(&c, 8) - function->start;
        line.line = (uint32_t)cursor_uint(&c, 4);
        cursor_take(&c, 4); /* the column */
        if (!read_file_name(r, &c, function, left == 1, &line.file)) {
            code->lines.count = function->first_line;
            return;
        }
        VEC_PUSH(&code->lines, line);
    }
    function->line_count = code->lines.count - function->first_line;
    if (function->line_count)
        sort_by_address(code->lines.items + function->first_line, function->line_count,
                        sizeof line);
}

/* The file does not say, but without the shift some function has a line at its very start. */
static void undo_line_shift(const struct jitdump_reader *r) {
    struct jit_line *lines = r->code->lines.items;
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < r->code->lines.count; i++)
        least = MIN(least, lines[i].offset);
    for (size_t i = 0; (r->is_v8 || least == LINE_SHIFT) && i < r->code->lines.count; i++)
        lines[i].offset -= MIN(lines[i].offset, LINE_SHIFT);
}

static void read_load(struct jitdump_reader *r, struct cursor *c) {
    cursor_take(c, 16); /* the process, the thread and the address again */
    uint64_t start = cursor_uint(c, 8), size = cursor_uint(c, 8), serial = cursor_uint(c, 8);
    const char *name = cursor_string(c);
    if (!name)
        return;
    struct jit_function function = {start, start + size, .name = jit_code_name(r->code, name)};
    uint32_t row;
    int64_t *kept = table_find(&r->waiting, &start, &row) ? table_values(&r->waiting, row) : NULL;
    if (kept && kept[1]) {
        read_lines(r,
                   (struct cursor){(const uint8_t *)r->waiting_bytes.items + kept[0],
                                   (size_t)kept[1], .big_endian = c->big_endian},
                   &function);
        kept[1] = 0; /* they are not those of later code at this address */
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
                                                                            keep_lines};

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
    r->is_v8 = cursor_uint(c, 4) == V8_MARK;
    r->code->dump_is_damaged = magic != MAGIC || version > 2 || size < HEADER_SIZE;
    return !r->code->dump_is_damaged && fseek(file, (long)size, SEEK_SET) == 0;
}

void jitdump_read(struct jit_code *code, FILE *file) {
    struct jitdump_reader r = {code, .waiting = table_make(sizeof(uint64_t), 2),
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
    undo_line_shift(&r);
    buffer_free(&bytes);
    buffer_free(&r.waiting_bytes);
    table_free(&r.waiting);
    table_free(&r.loaded);
}
