#include "sample/tasks.h"

#include "base/text.h"
#include "process/proc.h"
#include "symbols/sort.h"

#include <elf.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/auxv.h>
#include <unistd.h>

#define DELETED " (deleted)"

struct identity {
    uint64_t inode; /* or the pid, for generated code */
    str_id path, build_id;
};

void tasks_init(struct tasks *t) {
    *t = (struct tasks){.by_tid = table_make(sizeof(pid_t), 1),
                        .by_identity = table_make(sizeof(struct identity), 0)};
    strings_init(&t->strings);
}

void tasks_free(struct tasks *t) {
    for (size_t i = 0; i < t->files.count; i++)
        binary_close(t->files.items[i].binary);
    for (size_t i = 0; i < t->processes.count; i++)
        VEC_FREE(&t->processes.items[i].mappings);
    VEC_FREE(&t->files);
    VEC_FREE(&t->processes);
    VEC_FREE(&t->threads);
    table_free(&t->by_tid);
    table_free(&t->by_identity);
    strings_free(&t->strings);
}

static str_id intern(struct tasks *t, const char *text) {
    return strings_intern(&t->strings, text, strlen(text));
}

static const char *keep(struct tasks *t, const char *text) {
    return strings_text(&t->strings, intern(t, text));
}

static const char *read_name(struct tasks *t, pid_t tid) {
    struct buffer text = {0};
    char *name = proc_read(tid, "comm", &text);
    name[strcspn(name, "\n")] = '\0';
    const char *kept = keep(t, name);
    buffer_free(&text);
    return kept;
}

/* Events reach us late, when the process may have ended or moved on to yet another program. */
static const char *read_command(struct tasks *t, pid_t pid, const char *name) {
    struct buffer text = {0};
    char *words = proc_read(pid, "cmdline", &text);
    for (size_t i = 0; i + 1 < text.count; i++)
        if (!words[i])
            words[i] = ' ';
    const char *command = *words && read_name(t, pid) == name ? keep(t, words) : name;
    buffer_free(&text);
    return command;
}

static int64_t *thread_slot(struct tasks *t, pid_t tid) {
    return table_values(&t->by_tid, table_intern(&t->by_tid, &tid));
}

static uint32_t add_thread(struct tasks *t, uint32_t process, pid_t tid, const char *name) {
    VEC_PUSH(&t->threads,
             (struct thread){process, ++t->processes.items[process].thread_count, name});
    *thread_slot(t, tid) = (int64_t)t->threads.count;
    return (uint32_t)t->threads.count - 1;
}

static uint32_t add_process(struct tasks *t, struct process process, const char *name) {
    VEC_PUSH(&t->processes, process);
    return add_thread(t, (uint32_t)t->processes.count - 1, process.pid, name);
}

uint32_t tasks_thread(struct tasks *t, pid_t pid, pid_t tid) {
    uint32_t known = (uint32_t)*thread_slot(t, tid);
    if (known && tasks_process_of(t, known - 1)->pid == pid)
        return known - 1;
    t->threads_started++;
    const char *name = read_name(t, tid);
    if (tid != pid) {
        uint32_t leader = tasks_thread(t, pid, pid);
        return add_thread(t, t->threads.items[leader].process, tid, name);
    }
    t->processes_started++;
    struct process process = {pid, proc_status_id(pid, "PPid"),
                              .command = read_command(t, pid, name)};
    tasks_read_mappings(t, &process);
    return add_process(t, process, name);
}

void tasks_start(struct tasks *t, pid_t pid, pid_t tid, pid_t parent_pid, pid_t parent_tid) {
    uint32_t index = tasks_thread(t, parent_pid, parent_tid);
    struct thread parent = t->threads.items[index];
    t->threads_started++;
    if (pid != tid) {
        add_thread(t, parent.process, tid, parent.name);
        return;
    }
    t->processes_started++;
    const struct process *from = tasks_process_of(t, index);
    struct process process = {pid, parent_pid, .command = from->command};
    for (size_t i = 0; i < from->mappings.count; i++)
        VEC_PUSH(&process.mappings, from->mappings.items[i]);
    add_process(t, process, parent.name);
}

void tasks_exec(struct tasks *t, pid_t pid, const char *name) {
    uint32_t known = (uint32_t)*thread_slot(t, pid);
    pid_t parent = known ? tasks_process_of(t, known - 1)->parent_pid : 0;
    t->threads_started += !known;
    t->processes_started += !known;
    name = name ? keep(t, name) : read_name(t, pid);
    add_process(t, (struct process){pid, parent, .command = read_command(t, pid, name)}, name);
}

void tasks_name_thread(struct tasks *t, pid_t pid, pid_t tid, const char *name) {
    uint32_t thread = tasks_thread(t, pid, tid);
    name = name ? keep(t, name) : read_name(t, tid);
    if (*name)
        t->threads.items[thread].name = name;
}

static bool is_generated(const char *path) {
    static const char *const prefixes[] = {"//anon", "/memfd:", "/dev/zero", "/SYSV",
                                           "/anon_hugepage"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(path, prefixes[i]))
            return true;
    return *path != '/' && strcmp(path, "[vdso]") != 0;
}

/* Every 64-bit process has the same vdso as we do. */
static struct binary *open_vdso(struct error *err) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header) {
        error_set_cause(err, "arcprof has no vdso of its own");
        return NULL;
    }
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return binary_open_image(header, size, "[vdso]", err);
}

static bool is_executable_of(pid_t pid, const char *path) {
    char link[64], target[PATH_MAX + sizeof DELETED] = {0};
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    return readlink(link, target, sizeof target - 1) > 0 && strcmp(target, path) == 0;
}

/* Through /proc where we can, which reaches deleted files and other mount namespaces. */
static struct binary *open_mapped(pid_t pid, const struct mapping_event *e, struct error *err) {
    bool is_deleted = text_ends_with(e->path, DELETED);
    char *name = is_deleted ? xasprintf("map_files/%" PRIx64 "-%" PRIx64, e->start, e->end)
                            : xasprintf("root%s", e->path);
    int fd = proc_open(pid, is_executable_of(pid, e->path) ? "exe" : name);
    char *path =
        xasprintf("%.*s", (int)(strlen(e->path) - (is_deleted ? strlen(DELETED) : 0)), e->path);
    struct binary *b = fd >= 0 ? binary_open_fd(fd, path, err) : binary_open(e->path, err);
    free(name);
    free(path);
    if (!b || !*e->build_id || strcmp(e->build_id, binary_info(b)->build_id) == 0)
        return b;
    error_set_cause(err, "the file was replaced before it could be read");
    binary_close(b);
    return NULL;
}

static uint32_t file_of(struct tasks *t, pid_t pid, const struct mapping_event *e) {
    bool generated = is_generated(e->path);
    struct identity identity = {.inode = (uint64_t)pid};
    if (!generated)
        identity = (struct identity){e->inode, intern(t, e->path), intern(t, e->build_id)};
    uint32_t index = table_intern(&t->by_identity, &identity);
    if (index < t->files.count)
        return index;
    struct code_file file = {.generated_by = generated ? pid : 0, .path = keep(t, e->path)};
    if (!generated) {
        struct error err;
        file.binary = *e->path == '[' ? open_vdso(&err) : open_mapped(pid, e, &err);
        file.problem = file.binary ? NULL : keep(t, err.cause);
    }
    VEC_PUSH(&t->files, file);
    return index;
}

/* Puts `added` in place of whatever it overlaps. */
static void insert_mapping(struct process *process, struct mapping added) {
    size_t first = VEC_COUNT_UP_TO(&process->mappings, added.start);
    size_t end = VEC_COUNT_UP_TO(&process->mappings, added.end - 1);
    VEC_RESERVE(&process->mappings, process->mappings.count + 2);
    struct mapping *all = process->mappings.items, parts[3];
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

void tasks_map(struct tasks *t, struct process *process, const struct mapping_event *event) {
    if (event->start >= event->end)
        return;
    struct mapping mapping = {event->start, event->end, .file = file_of(t, process->pid, event)};
    const struct binary *b = t->files.items[mapping.file].binary;
    uint64_t address = event->offset;
    if (b) {
        binary_address_of_offset(b, event->offset, &address);
        mapping.bias = event->start - address;
    }
    insert_mapping(process, mapping);
}

void tasks_read_mappings(struct tasks *t, struct process *process) {
    struct buffer text = {0};
    char *rest;
    for (char *line = strtok_r(proc_read(process->pid, "maps", &text), "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest)) {
        struct mapping_event event = {.build_id = ""};
        char rights[5] = {0};
        int length = 0;
        sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &event.start,
               &event.end, rights, &event.offset, &event.inode, &length);
        event.path = line + length;
        if (length && rights[2] == 'x')
            tasks_map(t, process, &event);
    }
    buffer_free(&text);
}

const struct mapping *process_mapping(const struct process *process, uint64_t address) {
    size_t before = VEC_COUNT_UP_TO(&process->mappings, address);
    const struct mapping *mapping = before ? &process->mappings.items[before - 1] : NULL;
    return mapping && address < mapping->end ? mapping : NULL;
}
