#include "symbols/internal.h"

#include "base/hash.h"
#include "base/io/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum { MAX_BUILD_ID = 64 };

static const uint8_t *file_bytes(const struct binary *b, uint64_t offset, uint64_t size) {
    return offset <= b->size && size <= b->size - offset ? b->bytes + offset : NULL;
}

static void read_build_id(struct binary *b, Elf_Data *notes) {
    GElf_Nhdr note;
    size_t name, text;
    for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name, &text));) {
        const uint8_t *bytes = notes->d_buf;
        if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != 4 || note.n_descsz > MAX_BUILD_ID ||
            memcmp(bytes + name, "GNU", 4) != 0)
            continue;
        char *hex = arena_alloc(&b->arena, 2 * note.n_descsz + 1, 1);
        for (size_t i = 0; i < note.n_descsz; i++)
            snprintf(hex + 2 * i, 3, "%02x", bytes[text + i]);
        b->info.build_id = hex;
    }
}

static void read_segments(struct binary *b) {
    size_t count;
    if (elf_getphdrnum(b->elf, &count) != 0 || count > b->size)
        return;
    struct segment *segments = arena_alloc(&b->arena, count, sizeof *segments);
    b->info.segments = segments;
    GElf_Phdr h;
    for (size_t i = 0; i < count && gelf_getphdr(b->elf, (int)i, &h); i++) {
        const char *bytes = (const char *)file_bytes(b, h.p_offset, h.p_filesz);
        if (h.p_type == PT_LOAD && h.p_vaddr + h.p_memsz >= h.p_vaddr)
            segments[b->info.segment_count++] =
                (struct segment){h.p_vaddr, h.p_offset, h.p_filesz, h.p_memsz, h.p_flags & PF_X};
        else if (h.p_type == PT_INTERP && bytes)
            b->info.interpreter = arena_strndup(&b->arena, bytes, strnlen(bytes, h.p_filesz));
        else if (h.p_type == PT_NOTE && bytes && !*b->info.build_id)
            read_build_id(b, elf_getdata_rawchunk(b->elf, (int64_t)h.p_offset, h.p_filesz,
                                                  h.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR));
    }
}

static void read_sections(struct binary *b) {
    size_t count, names;
    if (elf_getshdrnum(b->elf, &count) != 0 || elf_getshdrstrndx(b->elf, &names) != 0 ||
        count > b->size)
        return;
    struct section *sections = arena_alloc(&b->arena, count, sizeof *sections);
    b->info.sections = sections;
    GElf_Shdr h;
    for (size_t i = 0; i < count && gelf_getshdr(elf_getscn(b->elf, i), &h); i++) {
        const char *name = elf_strptr(b->elf, names, h.sh_name);
        sections[b->info.section_count++] = (struct section){
            .name = name ? name : "",
            .address = h.sh_addr,
            .size = h.sh_size,
            .flags = h.sh_flags,
            .type = h.sh_type,
            .bytes = h.sh_type == SHT_NOBITS ? NULL : file_bytes(b, h.sh_offset, h.sh_size),
        };
        if (h.sh_type == SHT_NOTE && !*b->info.build_id)
            read_build_id(b, elf_getdata(elf_getscn(b->elf, i), NULL));
    }
}

static void start_libelf(void) {
    elf_version(EV_CURRENT);
}

static struct binary *binary_new(int fd, const char *path) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);
    struct binary *b = xcalloc(1, sizeof *b);
    b->fd = fd;
    b->info.path = arena_strdup(&b->arena, path);
    b->info.build_id = "";
    return b;
}

/* The headers and the build id are at a file's start, and the symbols' names near its end. */
static uint64_t hash_ends(const struct binary *b) {
    size_t first = MIN(b->size, 4 << 10), last = MIN(b->size, 8 << 10);
    return hash_mix(hash_bytes(b->bytes, first), hash_bytes(b->bytes + b->size - last, last));
}

static struct binary *read_headers(struct binary *b, struct error *err) {
    GElf_Ehdr header;
    if (!b->elf || !gelf_getehdr(b->elf, &header) ||
        !(b->bytes = (const uint8_t *)elf_rawfile(b->elf, &b->size))) {
        error_set_cause(err, "%s is not an ELF executable or library", b->info.path);
        binary_close(b);
        return NULL;
    }
    b->info.type = header.e_type;
    b->info.machine = header.e_machine;
    b->info.entry = header.e_entry;
    b->info.address_size = header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    b->info.big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
    read_sections(b);
    read_segments(b);
    b->ends_hash = hash_ends(b);
    if (b->fd >= 0 && (b->fd = descriptor_keep(b->fd)) < 0)
        elf_cntl(b->elf, ELF_C_FDDONE);
    return b;
}

struct binary *binary_open(const char *path, struct error *err) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a FIFO must not block us */
    if (fd < 0) {
        error_set_cause(err, "cannot open %s: %s", path, strerror(errno));
        return NULL;
    }
    return binary_open_fd(fd, path, err);
}

struct binary *binary_open_fd(int fd, const char *path, struct error *err) {
    struct binary *b = binary_new(fd, path);
    if (fstat(fd, &b->status) == 0 && S_ISREG(b->status.st_mode))
        b->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    return read_headers(b, err);
}

/* Returns a descriptor of a file in memory with the same bytes, or -1. */
static int copy_file(int fd, off_t size) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || (rlim_t)size > limit.rlim_cur)
        return -1;
    int copy = memfd_create("arcprof-binary", MFD_CLOEXEC);
    for (off_t done = 0; copy >= 0 && done < size;) {
        if (sendfile(copy, fd, &done, (size_t)(size - done)) <= 0) {
            close(copy);
            return -1;
        }
    }
    return copy;
}

struct binary *binary_open_copy(int fd, const char *path, struct error *err) {
    struct stat status;
    int copy = fstat(fd, &status) == 0 ? copy_file(fd, status.st_size) : -1;
    if (copy < 0)
        return binary_open_fd(fd, path, err);
    close(fd);
    struct binary *b = binary_open_fd(copy, path, err);
    if (b)
        b->status = status;
    return b;
}

struct binary *binary_open_image(const void *image, size_t size, const char *name,
                                 struct error *err) {
    struct binary *b = binary_new(-1, name);
    b->elf = elf_memory(memcpy(arena_alloc(&b->arena, size + 1, 1), image, size), size);
    return read_headers(b, err);
}

void binary_close(struct binary *b) {
    if (!b)
        return;
    lines_free(b->lines);
    frame_rules_free(b->rules);
    binary_close(b->debug);
    free(b->static_symbols.items);
    free(b->dynamic_symbols.items);
    VEC_FREE(&b->ranges);
    free(b->range_names);
    VEC_FREE(&b->shared_symbols);
    VEC_FREE(&b->warnings);
    elf_end(b->elf);
    if (b->fd >= 0)
        close(b->fd);
    arena_free(&b->arena);
    free(b);
}

const struct binary_info *binary_info(const struct binary *b) {
    return &b->info;
}

void binary_warn(struct binary *b, const char *format, ...) {
    char sentence[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    VEC_PUSH(&b->warnings, arena_strdup(&b->arena, sentence));
}

const char *const *binary_warnings(const struct binary *b, size_t *count) {
    *count = b->warnings.count;
    return (const char *const *)b->warnings.items;
}

bool binary_was_overwritten(const struct binary *b) {
    return hash_ends(b) != b->ends_hash;
}

bool binary_is_same(const struct binary *a, const struct binary *b) {
    return a->size == b->size && a->ends_hash == b->ends_hash && !binary_was_overwritten(a) &&
           (*a->info.build_id || memcmp(a->bytes, b->bytes, a->size) == 0);
}

const struct section *binary_section(const struct binary *b, const char *name) {
    for (size_t i = 0; i < b->info.section_count; i++)
        if (strcmp(b->info.sections[i].name, name) == 0)
            return &b->info.sections[i];
    return NULL;
}

bool binary_address_of_offset(const struct binary *b, uint64_t offset, uint64_t *address) {
    for (size_t i = 0; i < b->info.segment_count; i++) {
        const struct segment *s = &b->info.segments[i];
        if (s->is_executable && offset - s->offset < s->file_size) {
            *address = s->address + (offset - s->offset);
            return true;
        }
    }
    return false;
}

const uint8_t *binary_bytes(const struct binary *b, uint64_t address, size_t *size) {
    for (size_t i = 0; i < b->info.segment_count; i++) {
        const struct segment *s = &b->info.segments[i];
        uint64_t into = address - s->address;
        if (into < s->file_size && file_bytes(b, s->offset, s->file_size)) {
            *size = s->file_size - into;
            return b->bytes + s->offset + into;
        }
    }
    return NULL;
}

bool binary_holds_code(const struct binary *b, uint64_t address) {
    for (size_t i = 0; i < b->info.section_count; i++) {
        const struct section *s = &b->info.sections[i];
        if ((s->flags & SHF_EXECINSTR) && address - s->address < s->size)
            return true;
    }
    if (b->info.section_count || address == 0)
        return false;
    size_t size;
    return binary_bytes(b, address, &size);
}

/* The contents of the first section of a type, and the section of its strings. */
static Elf_Data *linked_data(const struct binary *b, uint32_t type, Elf_Data **strings) {
    for (size_t i = 0; i < b->info.section_count; i++) {
        Elf_Scn *section = elf_getscn(b->elf, i);
        GElf_Shdr header;
        if (b->info.sections[i].type != type || !gelf_getshdr(section, &header))
            continue;
        Elf_Data *text = *strings = elf_getdata(elf_getscn(b->elf, header.sh_link), NULL);
        if (text && text->d_buf && text->d_size && !((char *)text->d_buf)[text->d_size - 1])
            return elf_getdata(section, NULL);
    }
    return NULL;
}

static const char *string_at(const Elf_Data *strings, uint64_t offset) {
    return offset < strings->d_size ? (const char *)strings->d_buf + offset : "";
}

struct symbol_reader binary_symbol_reader(const struct binary *b, uint32_t type) {
    struct symbol_reader r = {0};
    if ((r.data = linked_data(b, type, &r.strings)))
        r.count = r.data->d_size / gelf_fsize(b->elf, ELF_T_SYM, 1, EV_CURRENT);
    return r;
}

bool symbol_reader_next(struct symbol_reader *r, struct symbol *symbol) {
    GElf_Sym s;
    if (r->next == r->count || !gelf_getsym(r->data, (int)r->next++, &s))
        return false;
    *symbol = (struct symbol){
        .name = string_at(r->strings, s.st_name),
        .address = s.st_value,
        .size = s.st_size,
        .section = s.st_shndx,
        .type = GELF_ST_TYPE(s.st_info),
        .binding = GELF_ST_BIND(s.st_info),
    };
    return true;
}

static void read_symbols(const struct binary *b, uint32_t type, struct symbol_list *list) {
    struct symbol_reader reader = binary_symbol_reader(b, type);
    list->items = xreallocarray(NULL, reader.count + 1, sizeof *list->items);
    while (symbol_reader_next(&reader, &list->items[list->count]))
        list->count++;
}

const struct symbol *binary_symbols(struct binary *b, enum symbol_table table, size_t *count) {
    if (table == SYMBOLS_DEBUG) {
        struct binary *debug = binary_debug_file(b);
        *count = 0;
        return debug ? binary_symbols(debug, SYMBOLS_STATIC, count) : NULL;
    }
    bool is_static = table == SYMBOLS_STATIC;
    struct symbol_list *list = is_static ? &b->static_symbols : &b->dynamic_symbols;
    if (!list->items)
        read_symbols(b, is_static ? SHT_SYMTAB : SHT_DYNSYM, list);
    *count = list->count;
    return list->items;
}

const char *binary_soname(struct binary *b) {
    Elf_Data *strings, *data = linked_data(b, SHT_DYNAMIC, &strings);
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++)
        if (entry.d_tag == DT_SONAME)
            return string_at(strings, entry.d_un.d_val);
    return NULL;
}

const char *const *binary_needed(struct binary *b, size_t *count) {
    Elf_Data *strings, *data = linked_data(b, SHT_DYNAMIC, &strings);
    *count = 0;
    if (!data)
        return NULL;
    const char **names = arena_alloc(&b->arena, data->d_size / sizeof(Elf32_Dyn), sizeof *names);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++)
        if (entry.d_tag == DT_NEEDED)
            names[(*count)++] = string_at(strings, entry.d_un.d_val);
    return names;
}
