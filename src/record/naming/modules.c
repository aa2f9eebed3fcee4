#include "record/naming/modules.h"

#include "symbols/functions.h"
#include "symbols/lines.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void modules_init(struct modules *m, const struct session_file *file, struct rules *rules) {
    *m = (struct modules){file, rules, .known = table_make(sizeof(struct file_identity), 1)};
}

void modules_free(struct modules *m) {
    for (size_t i = 0; i < m->all.count; i++) {
        binary_close(m->all.items[i]->binary);
        free(m->all.items[i]->treatments);
        free(m->all.items[i]);
    }
    VEC_FREE(&m->all);
    table_free(&m->known);
}

static struct module *add_module(struct modules *m) {
    struct module *module = xcalloc(1, sizeof *module);
    VEC_PUSH(&m->all, module);
    return module;
}

static void apply_rules(struct modules *m, struct module *module) {
    size_t count;
    const struct code_range *ranges = binary_ranges(module->binary, &count);
    module->treatments = xcalloc(count, sizeof *module->treatments);
    for (size_t i = 0; i < count; i++) {
        module->treatments[i] = m->rules->usual;
        if (ranges[i].kind == RANGE_UNKNOWN || ranges[i].kind == RANGE_PLT)
            continue;
        const char *name = binary_range_name(module->binary, &ranges[i]);
        size_t alias_count;
        const struct code_alias *aliases =
            binary_range_aliases(module->binary, &ranges[i], &alias_count);
        module->treatments[i] = rules_apply(
            m->rules, name, ranges[i].symbol ? ranges[i].symbol : name, aliases, alias_count);
        /* A cold part runs within its function, so a hook there would act twice. */
        if (ranges[i].kind == RANGE_COLD)
            module->treatments[i].hooks = 0;
    }
}

static struct range engine_range(const struct modules *m, const struct code_range *range,
                                 struct treatment treatment) {
    uint32_t flags = treatment.hooks;
    if (range->kind == RANGE_PLT)
        flags = m->rules->shows_stubs ? RANGE_FILLER : RANGE_STUB;
    else if (range->kind == RANGE_UNKNOWN)
        flags = RANGE_FILLER;
    return (struct range){range->start, flags, MAX(treatment.depths, 2)};
}

static bool publish_ranges(struct modules *m, struct module *module) {
    size_t count;
    const struct code_range *ranges = binary_ranges(module->binary, &count);
    size_t size = (2 * count + 1) * sizeof(struct range);
    uint64_t block = session_take_block(m->file);
    struct range *table = session_map(m->file, block, size), *next = table;
    if (!table)
        return false;
    for (size_t i = 0; i < count; i++) {
        *next++ = engine_range(m, &ranges[i],
                               module->treatments ? module->treatments[i] : m->rules->usual);
        if (i + 1 == count || ranges[i + 1].start != ranges[i].end)
            *next++ = (struct range){ranges[i].end, RANGE_FILLER, MAX(m->rules->usual.depths, 2)};
    }
    module->table_block = count ? block : 0;
    module->range_count = (uint64_t)(next - table);
    munmap(table, size);
    return true;
}

/* Returns the value for `known`. */
static int64_t adopt(struct modules *m, struct binary *binary, struct error *err) {
    if (!binary)
        return -1;
    struct module *module = add_module(m);
    module->binary = binary;
    binary_prepare_lines(binary);
    if (m->rules->list.count)
        apply_rules(m, module);
    if (publish_ranges(m, module))
        return (int64_t)m->all.count;
    error_set_cause(err, "no memory is left for its table of functions");
    return -1;
}

static int64_t *known_value(struct modules *m, const struct file_identity *identity) {
    return table_values(&m->known, table_intern(&m->known, identity));
}

static int64_t find_image(struct modules *m, const struct record_object *object,
                          struct error *err) {
    const char *image = object->path + strlen(object->path) + 1;
    int64_t *known = known_value(m, &(struct file_identity){.size = object->image_size});
    if (!*known)
        *known = adopt(m, binary_open_image(image, object->image_size, "[vdso]", err), err);
    return *known;
}

static int64_t find_file(struct modules *m, const struct record_object *object, struct error *err) {
    char link[64];
    snprintf(link, sizeof link, "/proc/%u/fd/%d", object->pid, object->fd);
    /* In another pid namespace, that pid is somebody else's. */
    char target[PROTOCOL_PATH_MAX] = "";
    bool is_same =
        readlink(link, target, sizeof target - 1) > 0 && strcmp(target, object->path) == 0;
    int fd = is_same ? open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0)
        fd = open(object->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        error_set_cause(err, "%s", strerror(errno));
        return -1;
    }
    struct stat status;
    char magic[SELFMAG];
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) ||
        pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG) != 0) {
        close(fd);
        return -1;
    }
    struct file_identity identity = {status.st_dev, status.st_ino, (uint64_t)status.st_size,
                                     (uint64_t)status.st_mtim.tv_sec,
                                     (uint64_t)status.st_mtim.tv_nsec};
    int64_t *known = known_value(m, &identity);
    if (*known)
        close(fd);
    else
        *known = adopt(m, binary_open_fd(fd, object->path, err), err);
    return *known;
}

struct module *modules_open(struct modules *m, const struct record_object *object,
                            struct reply *reply, struct error *err) {
    *reply = (struct reply){0};
    err->cause[0] = '\0';
    int64_t found = object->image_size ? find_image(m, object, err) : find_file(m, object, err);
    struct module *module = found > 0 ? m->all.items[found - 1] : NULL;
    uint64_t address;
    if (!module || !module->table_block ||
        !binary_address_of_offset(module->binary, object->file_offset, &address))
        return NULL;
    *reply = (struct reply){module->table_block, module->range_count, object->start - address,
                            .follow = false};
    return module;
}

struct module *modules_generated(struct modules *m, pid_t pid) {
    int64_t *known = known_value(m, &(struct file_identity){.inode = (uint64_t)pid});
    if (!*known) {
        add_module(m)->pid = pid;
        *known = (int64_t)m->all.count;
    }
    return m->all.items[*known - 1];
}

struct treatment modules_treatment(const struct modules *m, const struct module *module,
                                   uint64_t address) {
    const struct code_range *range =
        module->treatments ? binary_range_at(module->binary, address) : NULL;
    size_t count;
    return range ? module->treatments[range - binary_ranges(module->binary, &count)]
                 : m->rules->usual;
}
