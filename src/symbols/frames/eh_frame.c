#include "symbols/frames/eh_frame.h"

#include "base/io/cursor.h"
#include "symbols/internal.h"

#include <dwarf.h>
#include <gelf.h>

struct table_bytes {
    struct cursor all;
    uint64_t address;
    uint8_t address_size;
};

/* What a common information entry says of the entries that refer to it. */
struct common {
    size_t offset;
    uint8_t encoding;
    bool has_data;
};

static uint64_t read_pointer(const struct table_bytes *t, struct cursor *c, uint8_t encoding) {
    static const uint8_t widths[8] = {[DW_EH_PE_udata2] = 2, 4, 8};
    uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? t->address + c->pos : 0;
    bool is_signed = encoding & DW_EH_PE_signed;
    if ((encoding & 7) == DW_EH_PE_uleb128)
        return base + (is_signed ? (uint64_t)cursor_signed_varint(c) : cursor_varint(c));
    unsigned width = widths[encoding & 7] ? widths[encoding & 7] : t->address_size;
    uint64_t value = cursor_uint(c, width), sign = is_signed ? 1ULL << (8 * width - 1) : 0;
    return base + ((value ^ sign) - sign);
}

static bool read_common(const struct table_bytes *t, size_t offset, struct common *common) {
    struct cursor c = t->all;
    cursor_take(&c, offset);
    cursor_take(&c, 8); /* length and id */
    uint64_t version = cursor_uint(&c, 1);
    const char *letters = cursor_string(&c);
    cursor_varint(&c); /* code alignment */
    cursor_varint(&c); /* data alignment */
    if (version == 1)  /* return address register */
        cursor_take(&c, 1);
    else
        cursor_varint(&c);
    *common = (struct common){offset, DW_EH_PE_absptr, letters && *letters == 'z'};
    if (common->has_data)
        cursor_varint(&c);
    for (; common->has_data && *letters; letters++) {
        if (*letters == 'R')
            common->encoding = (uint8_t)cursor_uint(&c, 1);
        else if (*letters == 'P')
            read_pointer(t, &c, (uint8_t)cursor_uint(&c, 1));
        else if (*letters == 'L')
            cursor_take(&c, 1);
    }
    return !c.failed;
}

/* Looks at the rules that come before the first advance. An odd number of words is no frame but
 * the loader's resolver, which starts with two arguments on the stack. */
static bool begins_mid_frame(struct cursor *c) {
    uint64_t operation = cursor_uint(c, 1);
    if (operation == DW_CFA_def_cfa_offset) {
        if (cursor_varint(c) % 16 == 0)
            return true;
        operation = cursor_uint(c, 1);
    }
    return operation == DW_CFA_def_cfa || (operation & 0xc0) == DW_CFA_offset;
}

static bool bytes_at(const struct binary *b, uint64_t address, struct table_bytes *t) {
    *t = (struct table_bytes){{.big_endian = b->info.big_endian}, address, b->info.address_size};
    t->all.data = binary_bytes(b, address, &t->all.size);
    return t->all.data;
}

static bool find_table(const struct binary *b, struct table_bytes *t) {
    const struct section *section = binary_section(b, ".eh_frame");
    if (section && bytes_at(b, section->address, t)) {
        t->all.size = MIN(t->all.size, section->size);
        return true;
    }
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(b->elf, i, &header); i++) {
        if (header.p_type != PT_GNU_EH_FRAME || !bytes_at(b, header.p_vaddr, t))
            continue;
        const uint8_t *fields = cursor_take(&t->all, 4); /* a version and three encodings */
        return fields && bytes_at(b, read_pointer(t, &t->all, fields[1]), t);
    }
    return false;
}

void eh_frame_walk(const struct binary *b, frame_visitor *visit, void *context) {
    struct table_bytes t;
    if (!find_table(b, &t))
        return;
    struct common common = {.offset = SIZE_MAX};
    for (struct cursor c = t.all;;) {
        uint64_t length = cursor_uint(&c, 4);
        struct cursor entry = c;
        if (!length || !cursor_take(&c, length))
            return;
        entry.size = c.pos;
        size_t here = entry.pos, back = cursor_uint(&entry, 4);
        if (back == 0)
            continue;
        if (back > here || (here - back != common.offset && !read_common(&t, here - back, &common)))
            return;
        uint64_t start = read_pointer(&t, &entry, common.encoding);
        uint64_t size = read_pointer(&t, &entry, common.encoding & 0x0f);
        if (common.has_data)
            cursor_take(&entry, cursor_varint(&entry));
        if (!entry.failed && start + size > start)
            visit(context, start, start + size, begins_mid_frame(&entry));
    }
}
