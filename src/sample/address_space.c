#include "sample/address_space.h"

#include "base/text.h"
#include "process/proc.h"
#include "symbols/sort.h"

#include <unistd.h>

enum { COMPARED_BYTES = 256, NEIGHBOURS = 4 };

static struct code_mapping *mapping_at(const struct sampled_process *process, uint64_t address) {
    size_t before = VEC_COUNT_UP_TO(&process->mappings, address);
    struct code_mapping *mapping = before ? &process->mappings.items[before - 1] : NULL;
    return mapping && address < mapping->end ? mapping : NULL;
}

const struct code_mapping *address_space_find(const struct sampled_process *process,
                                              uint64_t address) {
    return mapping_at(process, address);
}

/* Puts `added` in place of whatever it overlaps. */
static void insert_mapping(struct sampled_process *process, struct code_mapping added) {
    size_t first = VEC_COUNT_UP_TO(&process->mappings, added.start);
    size_t end = VEC_COUNT_UP_TO(&process->mappings, added.end - 1);
    VEC_RESERVE(&process->mappings, process->mappings.count + 2);
    struct code_mapping *all = process->mappings.items, parts[3];
    first -= first && all[first - 1].end > added.start;
    size_t count = 0;
    if (first < end && all[first].start < added.start) {
        parts[count] = all[first];
        parts[count++].end = added.start;
    }
    parts[count++] = added;
    if (first < end && all[end - 1].end > added.end) {
        parts[count] = all[end - 1];
        parts[count++].start = added.end;
    }
    memmove(all + first + count, all + end, (process->mappings.count - end) * sizeof *all);
    memcpy(all + first, parts, count * sizeof *all);
    process->mappings.count += count - (end - first);
}

static bool is_anonymous(const char *path) {
    static const char *const prefixes[] = {"//anon", "/dev/zero", "/SYSV", "/anon_hugepage"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(path, prefixes[i]))
            return true;
    return *path != '/';
}

/* NULL if it is no file of code. */
static struct code_file *open_file(struct code_files *files, const struct sampled_process *process,
                                   struct mapped_file mapped) {
    if (strcmp(mapped.mapping.path, "[vdso]") == 0)
        return code_files_vdso(files, NULL, 0);
    mapped.pid = process->pid;
    mapped.parent_pid = process->parent_pid;
    mapped.fd = -1;
    return is_anonymous(mapped.mapping.path) ? NULL : code_files_open(files, &mapped);
}

static void suspect_copy(struct code_mapping *mapping, struct code_file *file, uint64_t bias) {
    if (file && !mapping->original &&
        (code_file_covers(file, mapping->start - bias) ||
         code_file_covers(file, mapping->end - 1 - bias))) {
        mapping->original = file;
        mapping->original_bias = bias;
    }
}

static struct code_mapping describe(struct code_files *files, struct sampled_process *process,
                                    const struct mapped_file *mapped) {
    const struct memory_mapping *m = &mapped->mapping;
    struct code_mapping mapping = {m->start, m->end, .file = open_file(files, process, *mapped),
                                   .inode = m->inode};
    size_t below = VEC_COUNT_UP_TO(&process->mappings, m->start);
    uint64_t likely = below ? process->mappings.items[below - 1].bias : 0;
    if (mapping.file && code_file_bias(mapping.file, m, likely, &mapping.bias)) {
        process->executable = process->executable ? process->executable : mapping.file;
        return mapping;
    }
    if (!process->generated)
        process->generated = code_files_add_generated(files, process->pid, 0, NULL);
    struct mapped_file dump = *mapped;
    dump.pid = process->pid;
    dump.parent_pid = process->parent_pid;
    dump.fd = -1;
    if (is_jitdump(&dump))
        generated_names_add_dump(process->generated->names, &dump);
    mapping.file = process->generated;
    mapping.bias = 0;
    const struct code_mapping *old = mapping_at(process, m->start);
    if (old)
        suspect_copy(&mapping, old->original ? old->original : old->file,
                     old->original ? old->original_bias : old->bias);
    return mapping;
}

void address_space_map(struct code_files *files, struct sampled_process *process,
                       const struct mapped_file *mapped) {
    if (mapped->mapping.start < mapped->mapping.end)
        insert_mapping(process, describe(files, process, mapped));
}

/* A library that is built and loaded again may get the same path, address and inode. */
static uint64_t time_of_change(pid_t thread, const struct memory_mapping *m) {
    char *path = xasprintf("/proc/%d/root%s", thread, m->path);
    struct stat status;
    bool is_there = m->inode && stat(path, &status) == 0 && status.st_ino == m->inode;
    free(path);
    return is_there ? file_identity_from(&status).changed_ns : 0;
}

static bool is_known(const struct sampled_process *process, const struct memory_mapping *m,
                     uint64_t changed_ns) {
    const struct code_mapping *known = mapping_at(process, m->start);
    uint64_t bias = 0;
    return known && known->end >= m->end && known->inode == m->inode &&
           (!changed_ns || changed_ns == known->changed_ns) &&
           (known->file->names || !m->inode ||
            (code_file_bias(known->file, m, known->bias, &bias) && bias == known->bias));
}

/* When a file's code was moved before we looked, the mappings of its other parts still show where
 * it is loaded. Its headers come just before the code, or its data just after. */
static void suspect_neighbours(struct code_files *files, const struct sampled_process *process,
                               const struct mapping_list *list, size_t at,
                               struct code_mapping *mapping) {
    size_t end = MIN(at + 1 + NEIGHBOURS, list->all.count);
    for (size_t i = at - MIN(at, NEIGHBOURS); i < end && !mapping->original; i++) {
        const struct memory_mapping *m = &list->all.items[i];
        struct code_file *file =
            i == at ? NULL : open_file(files, process, (struct mapped_file){.mapping = *m});
        uint64_t bias;
        if (file && code_file_bias(file, m, 0, &bias))
            suspect_copy(mapping, file, bias);
    }
}

void address_space_read(struct code_files *files, struct sampled_process *process) {
    struct mapping_list list = {0};
    pid_t thread = proc_living_thread(process->pid);
    mappings_read(&list, thread);
    for (size_t i = 0; i < list.all.count; i++) {
        const struct memory_mapping *m = &list.all.items[i];
        if (!m->is_executable || strcmp(m->path, "[vsyscall]") == 0)
            continue;
        uint64_t changed_ns = time_of_change(thread, m);
        if (is_known(process, m, changed_ns))
            continue;
        struct code_mapping mapping =
            describe(files, process, &(struct mapped_file){.mapping = *m});
        mapping.changed_ns = changed_ns;
        if (mapping.file->names)
            suspect_neighbours(files, process, &list, i, &mapping);
        insert_mapping(process, mapping);
    }
    mappings_free(&list);
}

/* The child goes on generating code in the same memory, and names that in a map of its own. */
void address_space_inherit(struct code_files *files, struct sampled_process *child,
                           const struct sampled_process *parent) {
    child->executable = parent->executable;
    if (parent->generated)
        child->generated = code_files_add_generated(files, child->pid, 0, parent->generated);
    for (size_t i = 0; i < parent->mappings.count; i++) {
        struct code_mapping mapping = parent->mappings.items[i];
        mapping.file = mapping.file->names ? child->generated : mapping.file;
        VEC_PUSH(&child->mappings, mapping);
    }
}

enum likeness { LIKENESS_SAME, LIKENESS_OTHER, LIKENESS_EMPTY };

static enum likeness compare_with_original(const struct sampled_process *process,
                                           const struct code_mapping *mapping, uint64_t pc) {
    static const uint8_t zeros[COMPARED_BYTES];
    uint8_t bytes[COMPARED_BYTES];
    int fd = proc_open(proc_living_thread(process->pid), "mem");
    ssize_t size = fd < 0 ? -1 : pread(fd, bytes, MIN(sizeof bytes, mapping->end - pc), (off_t)pc);
    if (fd >= 0)
        close(fd);
    /* The process may have ended. A library can have made room for other code, but not the program.
     */
    if (size <= 0)
        return mapping->original == process->executable ? LIKENESS_SAME : LIKENESS_OTHER;
    if (code_file_matches(mapping->original, pc - mapping->original_bias, bytes, (size_t)size))
        return LIKENESS_SAME;
    return memcmp(bytes, zeros, (size_t)size) == 0 ? LIKENESS_EMPTY : LIKENESS_OTHER;
}

struct code_mapping address_space_find_frame(struct sampled_process *process, uint64_t pc,
                                             bool is_innermost) {
    struct code_mapping *mapping = mapping_at(process, pc);
    if (!mapping || !mapping->original ||
        !code_file_covers(mapping->original, pc - mapping->original_bias))
        return mapping ? *mapping : (struct code_mapping){0};
    struct code_mapping original = *mapping;
    original.file = mapping->original;
    original.bias = mapping->original_bias;
    original.original = NULL;
    /* While the code is being copied, callers wait in the part that is not there yet. */
    enum likeness likeness = compare_with_original(process, mapping, pc);
    if (likeness == LIKENESS_SAME)
        *mapping = original;
    else if (is_innermost)
        mapping->original = NULL;
    else if (likeness == LIKENESS_EMPTY)
        return original;
    return *mapping;
}
