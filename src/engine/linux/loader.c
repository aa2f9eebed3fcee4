#include "engine/linux/loader.h"

#include "engine/linux/placement.h"
#include "engine/translate/memory/code_map.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_HEADERS = 73 /* the kernel's page of them */ };

struct elf {
    int fd;
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_HEADERS];
    char interpreter[PROTOCOL_PATH_MAX];
};

static const char *read_elf(struct elf *elf, int fd) {
    const Elf64_Ehdr *header = &elf->header;
    elf->fd = fd;
    elf->interpreter[0] = '\0';
    if (SYS(pread64, fd, header, sizeof *header, 0) != sizeof *header ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return "it is not an ELF program";
    if (header->e_ident[EI_CLASS] != ELFCLASS64)
        return "it is a 32-bit program";
    if (header->e_machine != ARCH_ELF_MACHINE)
        return "it is for another kind of CPU";
    long size = header->e_phnum * (long)sizeof *elf->segments;
    if ((header->e_type != ET_EXEC && header->e_type != ET_DYN) || header->e_phnum > MAX_HEADERS ||
        !size || SYS(pread64, fd, elf->segments, size, header->e_phoff) != size)
        return "it is not a whole executable";
    for (const Elf64_Phdr *s = elf->segments; s < elf->segments + header->e_phnum; s++) {
        if (s->p_type != PT_INTERP)
            continue;
        long length = SYS(pread64, fd, elf->interpreter, MIN(s->p_filesz, PROTOCOL_PATH_MAX - 1),
                          s->p_offset);
        elf->interpreter[MAX(length, 0)] = '\0';
        if (file_access(elf->interpreter, R_OK | X_OK) != 0)
            return "its dynamic loader is missing";
    }
    return NULL;
}

const char *loader_obstacle(int fd) {
    struct elf elf;
    return read_elf(&elf, fd);
}

static _Noreturn void fail(const char *what, const char *why) {
    char sentence[512];
    text_format(sentence, sizeof sentence, "%s cannot be loaded: %s.", what, why);
    engine_fail(sentence);
}

static void map_fixed(uint64_t start, uint64_t end, int protection, int fd, uint64_t offset) {
    int flags = MAP_PRIVATE | MAP_FIXED | (fd < 0 ? MAP_ANONYMOUS : 0);
    if (start >= end)
        return;
    if (is_error(memory_map(start, end - start, protection, flags, fd, offset)))
        fail("The program", "one of its segments cannot be mapped");
    code_map_add(start, end, protection, false, fd, offset);
}

static void map_segment(const Elf64_Phdr *s, int fd, uint64_t bias) {
    int protection = ((s->p_flags & (PF_R | PF_X)) ? PROT_READ : 0) |
                     ((s->p_flags & PF_W) ? PROT_WRITE : 0) | ((s->p_flags & PF_X) ? PROT_EXEC : 0);
    uint64_t address = bias + s->p_vaddr, start = align_down(address, page_size);
    uint64_t data_end = address + s->p_filesz;
    uint64_t file_end = s->p_filesz ? align_up(data_end, page_size) : start;
    map_fixed(start, file_end, protection, fd, align_down(s->p_offset, page_size));
    if (s->p_memsz > s->p_filesz && file_end > data_end && (protection & PROT_WRITE))
        memset((void *)data_end, 0, file_end - data_end);
    map_fixed(file_end, align_up(address + s->p_memsz, page_size), protection, -1, 0);
}

/* Returns the bias. */
static uint64_t reserve(const struct image *image, int fd, uint64_t alignment) {
    uint64_t size = image->end - image->start;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    if (image->is_fixed) {
        if ((uint64_t)memory_map(image->start, size, PROT_NONE, flags | MAP_FIXED_NOREPLACE, -1,
                                 0) != image->start)
            fail("The program", "its addresses are not free");
        placement_make_way_for_break(image->end);
        return 0;
    }
    size += alignment - page_size;
    long area = memory_map(placement_suggest(fd, size, alignment), size, PROT_NONE, flags, -1, 0);
    if (is_error(area))
        fail("The program", "there is no room for it");
    placement_note_mapped((uint64_t)area, size);
    return align_up((uint64_t)area, alignment) - align_down(image->start, alignment);
}

static struct image map_image(const struct elf *elf) {
    const Elf64_Phdr *segments_end = elf->segments + elf->header.e_phnum;
    struct image image = {.header_count = elf->header.e_phnum,
                          .start = UINT64_MAX,
                          .is_fixed = elf->header.e_type == ET_EXEC};
    uint64_t alignment = page_size;
    for (const Elf64_Phdr *s = elf->segments; s < segments_end; s++) {
        image.wants_executable_stack |= s->p_type == PT_GNU_STACK && (s->p_flags & PF_X);
        if (s->p_type != PT_LOAD)
            continue;
        image.start = MIN(image.start, align_down(s->p_vaddr, page_size));
        image.end = MAX(image.end, align_up(s->p_vaddr + s->p_memsz, page_size));
        alignment = (s->p_align & (s->p_align - 1)) ? alignment : MAX(alignment, s->p_align);
        if (elf->header.e_phoff - s->p_offset < s->p_filesz)
            image.headers = s->p_vaddr + elf->header.e_phoff - s->p_offset;
    }
    image.bias = reserve(&image, elf->fd, alignment);
    image.start += image.bias;
    image.end += image.bias;
    image.headers += image.bias;
    image.entry = image.bias + elf->header.e_entry;
    uint64_t mapped_end = image.start;
    for (const Elf64_Phdr *s = elf->segments; s < segments_end; s++) {
        if (s->p_type != PT_LOAD)
            continue;
        uint64_t start = align_down(image.bias + s->p_vaddr, page_size);
        if (start > mapped_end) /* natively there is a hole */
            SYS(munmap, mapped_end, start - mapped_end);
        map_segment(s, elf->fd, image.bias);
        mapped_end = MAX(mapped_end, align_up(image.bias + s->p_vaddr + s->p_memsz, page_size));
    }
    return image;
}

struct loaded loader_load(int fd) {
    struct elf elf;
    const char *obstacle = read_elf(&elf, fd);
    if (obstacle)
        fail("The program", obstacle);
    struct loaded loaded = {.program = map_image(&elf)};
    if (!elf.interpreter[0])
        return loaded;
    if ((obstacle = read_elf(&elf, file_open(elf.interpreter, O_RDONLY | O_CLOEXEC))))
        fail("The program's dynamic loader", obstacle);
    loaded.interpreter = map_image(&elf);
    placement_note_loader(loaded.interpreter.start, loaded.interpreter.end);
    SYS(close, elf.fd);
    return loaded;
}

void loader_add_vdso(uint64_t address) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)address;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(address + header->e_phoff);
    uint64_t size = header->e_shoff + (uint64_t)header->e_shnum * header->e_shentsize;
    for (int i = 0; i < header->e_phnum; i++)
        size = MAX(size, segments[i].p_offset + segments[i].p_filesz);
    code_map_add_vdso(address, address + align_up(size, page_size));
}
