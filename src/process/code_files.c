#include "process/code_files.h"

#include "base/text.h"
#include "process/clock.h"

#include <elf.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LARGEST_COPY = 16 << 20, ALL_COPIES = 128 << 20, NOT_ELF = -1 };

struct file_name {
    str_id path, build_id;
};

static void read_zeros_instead(int number, siginfo_t *info, void *context) {
    (void)context;
    uintptr_t page_size = getauxval(AT_PAGESZ), page = (uintptr_t)info->si_addr & -page_size;
    if (info->si_code != BUS_ADRERR ||
        mmap((void *)page, page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
            MAP_FAILED)
        signal(number, SIG_DFL);
}

void code_files_init(struct code_files *files) {
    *files = (struct code_files){.by_identity = table_make(sizeof(struct file_identity), 1),
                                 .by_name = table_make(sizeof(struct file_name), 1)};
    strings_init(&files->strings);
    struct sigaction action = {.sa_sigaction = read_zeros_instead, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, NULL);
}

void code_files_free(struct code_files *files) {
    for (size_t i = 0; i < files->all.count; i++) {
        struct code_file *file = files->all.items[i];
        binary_close(file->binary);
        if (file->names)
            generated_names_free(file->names);
        free(file->names);
        free(file->path);
        free(file->problem);
        free(file);
    }
    VEC_FREE(&files->all);
    table_free(&files->by_identity);
    table_free(&files->by_name);
    strings_free(&files->strings);
}

static struct code_file *add(struct code_files *files, const char *path) {
    struct code_file *file = xmalloc(sizeof *file);
    *file = (struct code_file){.index = (uint32_t)files->all.count, .path = xstrdup(path)};
    VEC_PUSH(&files->all, file);
    return file;
}

static struct code_file *file_at(const struct code_files *files, int64_t value) {
    return value > 0 ? files->all.items[value - 1] : NULL;
}

static int64_t *by_name(struct code_files *files, const char *path, const char *build_id) {
    struct file_name name = {strings_intern(&files->strings, path, strlen(path)),
                             strings_intern(&files->strings, build_id, strlen(build_id))};
    return table_values(&files->by_name, table_intern(&files->by_name, &name));
}

static int64_t by_identity(struct code_files *files, const struct file_identity *identity) {
    uint32_t row;
    return table_find(&files->by_identity, identity, &row) ? *table_values(&files->by_identity, row)
                                                           : 0;
}

bool code_files_know(struct code_files *files, const struct file_identity *identity) {
    return by_identity(files, identity) != 0;
}

static struct code_file *add_unreadable(struct code_files *files, const char *path,
                                        const char *problem) {
    int64_t *known = by_name(files, path, problem); /* no build id looks like a sentence */
    if (!*known) {
        add(files, path)->problem = xstrdup(problem);
        *known = (int64_t)files->all.count;
    }
    return file_at(files, *known);
}

/* Names are read long after the code has run, and by then `cp` may have written another program
 * over the file. Package managers and linkers make a new file instead. */
static bool is_worth_copying(const struct code_files *files, const char *path, uint64_t size) {
    return !text_starts_with(path, "/usr/") && !text_starts_with(path, "/lib") &&
           size <= LARGEST_COPY && files->copied_bytes + size <= ALL_COPIES;
}

/* Takes over `fd`, and returns the value for the tables. */
static int64_t load(struct code_files *files, int fd, const char *path, uint64_t size) {
    char magic[SELFMAG];
    if (pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0) {
        close(fd);
        return NOT_ELF;
    }
    struct error err;
    bool copies = is_worth_copying(files, path, size);
    struct binary *b = copies ? binary_open_copy(fd, path, &err) : binary_open_fd(fd, path, &err);
    if (!b)
        return add_unreadable(files, path, "its ELF header is damaged")->index + 1;
    /* A change of its mode or its links gives a file a new identity, too. */
    int64_t *known = by_name(files, path, binary_info(b)->build_id);
    if (*known && binary_is_same(file_at(files, *known)->binary, b)) {
        binary_close(b);
        return *known;
    }
    files->copied_bytes += copies ? size : 0;
    add(files, path)->binary = b;
    return *known = (int64_t)files->all.count;
}

static int64_t find_or_load(struct code_files *files, const struct mapped_file *mapped,
                            const char *path) {
    int64_t known = mapped->build_id ? *by_name(files, path, mapped->build_id)
                                     : by_identity(files, &mapped->identity);
    if (known)
        return known;
    struct error err;
    int fd = mapped_file_open(mapped, &err);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0) {
        /* JIT compilers map such files to get two views of their code. */
        bool is_scratch = text_starts_with(path, "/memfd:") && !mapped->build_id;
        return is_scratch ? NOT_ELF : (int64_t)add_unreadable(files, path, err.cause)->index + 1;
    }
    struct file_identity identity = file_identity_from(&status);
    if ((known = by_identity(files, &identity))) {
        close(fd);
        return known;
    }
    bool is_settled = file_is_settled(identity, (uint64_t)clock_ns(CLOCK_REALTIME));
    known = load(files, fd, path, identity.size);
    if (is_settled)
        *table_values(&files->by_identity, table_intern(&files->by_identity, &identity)) = known;
    return known;
}

struct code_file *code_files_open(struct code_files *files, const struct mapped_file *mapped) {
    char *path = mapped_file_name(mapped);
    int64_t known = find_or_load(files, mapped, path);
    free(path);
    return file_at(files, known);
}

struct code_file *code_files_vdso(struct code_files *files, const void *image, size_t size) {
    if (files->vdso)
        return files->vdso;
    const Elf64_Ehdr *own = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!image && own) {
        image = own;
        size = own->e_shoff + (size_t)own->e_shnum * own->e_shentsize;
    }
    struct error err;
    struct code_file *file = files->vdso = add(files, "[vdso]");
    if (!image || !(file->binary = binary_open_image(image, size, file->path, &err)))
        file->problem = xstrdup("this kernel gives no ELF image of it");
    return file;
}

struct code_file *code_files_add_generated(struct code_files *files, pid_t pid, pid_t own_pid,
                                           struct code_file *inherited) {
    struct code_file *file = add(files, "[generated]");
    file->pid = pid ? pid : own_pid;
    file->inherited = inherited;
    generated_names_init(file->names = xmalloc(sizeof *file->names), pid, own_pid);
    return file;
}

bool code_file_bias(const struct code_file *file, const struct memory_mapping *mapping,
                    uint64_t likely, uint64_t *bias) {
    const struct binary_info *info = file->binary ? binary_info(file->binary) : NULL;
    uint64_t page_size = (uint64_t)sysconf(_SC_PAGESIZE), offset = mapping->offset;
    int best = 0;
    *bias = mapping->start - offset;
    for (size_t i = 0; info && i < info->segment_count; i++) {
        const struct segment *s = &info->segments[i];
        if (offset < s->offset - s->offset % page_size || offset >= s->offset + s->file_size)
            continue;
        uint64_t own = mapping->start - (s->address + (offset - s->offset));
        int rank = 1 + 4 * s->is_executable + 2 * (own == likely) + (offset >= s->offset);
        if (rank > best) {
            best = rank;
            *bias = own;
        }
    }
    return !info || best;
}

bool code_file_covers(const struct code_file *file, uint64_t address) {
    const struct binary_info *info = file->binary ? binary_info(file->binary) : NULL;
    for (size_t i = 0; info && i < info->segment_count; i++)
        if (info->segments[i].is_executable &&
            address - info->segments[i].address < info->segments[i].file_size)
            return true;
    return false;
}

bool code_file_matches(const struct code_file *file, uint64_t address, const void *bytes,
                       size_t size) {
    size_t left;
    const uint8_t *own =
        code_file_covers(file, address) ? binary_bytes(file->binary, address, &left) : NULL;
    return own && size && memcmp(own, bytes, MIN(size, left)) == 0;
}
