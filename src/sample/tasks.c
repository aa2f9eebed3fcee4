#include "sample/tasks.h"

#include "process/proc.h"
#include "sample/address_space.h"

void tasks_init(struct tasks *t) {
    *t = (struct tasks){.by_tid = table_make(sizeof(pid_t), 1)};
    code_files_init(&t->files);
    strings_init(&t->strings);
}

void tasks_free(struct tasks *t) {
    for (size_t i = 0; i < t->processes.count; i++)
        VEC_FREE(&t->processes.items[i].mappings);
    code_files_free(&t->files);
    VEC_FREE(&t->processes);
    VEC_FREE(&t->threads);
    table_free(&t->by_tid);
    strings_free(&t->strings);
}

static const char *keep(struct tasks *t, const char *text) {
    return strings_text(&t->strings, strings_intern(&t->strings, text, strlen(text)));
}

static const char *read_name(struct tasks *t, pid_t tid) {
    return keep(t, proc_name(tid).text);
}

/* Events reach us late, when the process may have ended or moved on to yet another program. */
static const char *read_command(struct tasks *t, pid_t pid, const char *name) {
    struct buffer text = {0};
    char *words = proc_read(proc_living_thread(pid), "cmdline", &text);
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
             (struct sampled_thread){process, ++t->processes.items[process].thread_count, name});
    t->processes.items[process].threads_alive++;
    *thread_slot(t, tid) = (int64_t)t->threads.count;
    return (uint32_t)t->threads.count - 1;
}

static uint32_t add_process(struct tasks *t, struct sampled_process process, const char *name) {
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
    struct sampled_process process = {pid, proc_status_id(pid, "PPid"),
                                      .command = read_command(t, pid, name)};
    address_space_read(&t->files, &process);
    return add_process(t, process, name);
}

void tasks_start(struct tasks *t, pid_t pid, pid_t tid, pid_t parent_pid, pid_t parent_tid) {
    uint32_t index = tasks_thread(t, parent_pid, parent_tid);
    struct sampled_thread parent = t->threads.items[index];
    t->threads_started++;
    if (pid != tid) {
        add_thread(t, parent.process, tid, parent.name);
        return;
    }
    t->processes_started++;
    const struct sampled_process *from = tasks_process_of(t, index);
    struct sampled_process process = {pid, parent_pid, .command = from->command};
    address_space_inherit(&t->files, &process, from);
    add_process(t, process, parent.name);
}

static void conclude(const struct sampled_process *process) {
    if (process->generated)
        generated_names_conclude(process->generated->names);
}

void tasks_end_all(struct tasks *t) {
    for (size_t i = 0; i < t->processes.count; i++)
        conclude(&t->processes.items[i]);
}

void tasks_end_thread(struct tasks *t, pid_t tid) {
    uint32_t known = (uint32_t)*thread_slot(t, tid);
    struct sampled_process *process = known ? tasks_process_of(t, known - 1) : NULL;
    if (process && process->threads_alive && --process->threads_alive == 0)
        conclude(process);
}

void tasks_exec(struct tasks *t, pid_t pid, const char *name) {
    uint32_t known = (uint32_t)*thread_slot(t, pid);
    pid_t parent = known ? tasks_process_of(t, known - 1)->parent_pid : proc_status_id(pid, "PPid");
    if (known)
        conclude(tasks_process_of(t, known - 1));
    t->threads_started += !known;
    t->processes_started += !known;
    name = name ? keep(t, name) : read_name(t, pid);
    add_process(t, (struct sampled_process){pid, parent, .command = read_command(t, pid, name)},
                name);
}

void tasks_name_thread(struct tasks *t, pid_t pid, pid_t tid, const char *name) {
    uint32_t thread = tasks_thread(t, pid, tid);
    name = name ? keep(t, name) : read_name(t, tid);
    if (*name)
        t->threads.items[thread].name = name;
}
