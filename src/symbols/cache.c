#include "symbols/cache.h"

#include "base/alloc.h"
#include "base/io/output.h"
#include "symbols/sort.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

enum { MAX_BYTES = 256 << 20, MAX_FILES = 256, TOUCH_SECONDS = 3600 };

/* "arcsym" and a version that changes with anything that would be stored. Being a number, it also
 * tells the byte order. */
static const uint64_t magic = 0x61726373796d0004;

struct cache_header {
    uint64_t magic, block_count;
};

struct block_entry {
    uint64_t offset;
    uint32_t size, checksum;
};

/* NULL if there is to be no cache. */
static char *cache_folder(void) {
    const char *off = getenv("ARCPROF_NO_CACHE"), *base = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (off && *off)
        return NULL;
    if (base && *base == '/')
        return xasprintf("%s/arcprof/symbols", base);
    return home && *home == '/' ? xasprintf("%s/.cache/arcprof/symbols", home) : NULL;
}

static void map_file(struct cache_file *file, int fd) {
    struct stat status;
    struct cache_header header;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
        read(fd, &header, sizeof header) != sizeof header || header.magic != magic ||
        header.block_count > (status.st_size - sizeof header) / sizeof(struct block_entry))
        return;
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes != MAP_FAILED)
        *file = (struct cache_file){bytes, (size_t)status.st_size, header.block_count};
    if (time(NULL) - status.st_mtime > TOUCH_SECONDS)
        futimens(fd, NULL);
}

void cache_open(struct cache_file *file, const char *name) {
    *file = (struct cache_file){0};
    char *folder = cache_folder();
    if (!folder)
        return;
    char *path = xasprintf("%s/%s", folder, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd >= 0) {
        map_file(file, fd);
        close(fd);
    }
    free(path);
    free(folder);
}

void cache_close(struct cache_file *file) {
    if (file->bytes)
        munmap((void *)file->bytes, file->size);
    *file = (struct cache_file){0};
}

static uint32_t checksum(size_t index, struct cached_block block) {
    return (uint32_t)crc32_z(index, block.bytes, block.size);
}

struct cached_block cache_block(const struct cache_file *file, size_t index) {
    if (index >= file->block_count)
        return (struct cached_block){0};
    struct block_entry entry =
        ((const struct block_entry *)(file->bytes + sizeof(struct cache_header)))[index];
    if (!entry.size || entry.offset % 8 || entry.offset > file->size ||
        entry.size > file->size - entry.offset)
        return (struct cached_block){0};
    struct cached_block block = {file->bytes + entry.offset, entry.size};
    return checksum(index, block) == entry.checksum ? block : (struct cached_block){0};
}

static void make_folders(char *path) {
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

struct stored {
    uint64_t used; /* first, to sort by */
    uint64_t size;
    char *name;
};

static void trim(const char *folder) {
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    VEC(struct stored) files = {0};
    uint64_t total = 0;
    struct stat status;
    for (struct dirent *e; (e = readdir(listing));) {
        if (fstatat(dirfd(listing), e->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(status.st_mode))
            continue;
        VEC_PUSH(&files, (struct stored){status.st_mtime, status.st_size, xstrdup(e->d_name)});
        total += (uint64_t)status.st_size;
    }
    VEC_SORT_BY_ADDRESS(&files);
    for (size_t i = 0; i < files.count; i++) {
        if (total > MAX_BYTES || files.count - i > MAX_FILES)
            unlinkat(dirfd(listing), files.items[i].name, 0);
        total -= files.items[i].size;
        free(files.items[i].name);
    }
    VEC_FREE(&files);
    closedir(listing);
}

static void write_blocks(FILE *out, const struct cached_block *blocks, size_t count) {
    fwrite(&(struct cache_header){magic, count}, sizeof(struct cache_header), 1, out);
    uint64_t offset = sizeof(struct cache_header) + count * sizeof(struct block_entry);
    for (size_t i = 0; i < count; i++) {
        struct block_entry entry = {offset, (uint32_t)blocks[i].size, checksum(i, blocks[i])};
        fwrite(&entry, sizeof entry, 1, out);
        offset += blocks[i].size;
    }
    for (size_t i = 0; i < count; i++)
        if (blocks[i].size)
            fwrite(blocks[i].bytes, blocks[i].size, 1, out);
}

static bool is_small_enough(const struct cached_block *blocks, size_t count) {
    size_t total = sizeof(struct cache_header) + count * sizeof(struct block_entry);
    for (size_t i = 0; i < count; i++)
        total += blocks[i].size;
    struct rlimit limit; /* passing it would raise SIGXFSZ */
    return total <= MAX_BYTES / 2 && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
           total <= limit.rlim_cur;
}

void cache_store(const char *name, const struct cached_block *blocks, size_t count) {
    char *folder = is_small_enough(blocks, count) ? cache_folder() : NULL;
    if (!folder)
        return;
    char *path = xasprintf("%s/%s", folder, name);
    make_folders(path);
    unlink(path); /* or the new file would get its owner, who may be another user */
    struct output out;
    struct error ignored;
    if (output_open(&out, path, 0600, &ignored)) {
        write_blocks(out.stream, blocks, count);
        if (output_commit(&out, &ignored))
            trim(folder);
    }
    free(path);
    free(folder);
}
