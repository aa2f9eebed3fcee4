/* Plays an engine and a wild program against a recorder. The input is a script of steps: records
 * with right check words, raw writes to a process's or a thread's block, and passes of the
 * recorder. Every part that comes of it must make a sound profile. */
#include "harness.h"

#include "base/io/cursor.h"
#include "process/proc.h"
#include "record/session/process.h"

#include <unistd.h>

/* Small numbers, so that the script's blocks and counters are often the ones that its records name.
 */
enum { ROOT_BLOCK = 1, BLOCKS = 8, FIRST_OWN_BLOCK = 100, LARGEST_COUNTER = 1 << 12 };

struct fuzz_run {
    struct recorder recorder;
    struct counter_sum sum;
    uint64_t heads[BLOCKS]; /* of the rings that the script writes */
};

/* Made-up paths and pids must not lead to real files and processes. */
int __wrap_mapped_file_open(const struct mapped_file *file, struct error *err);
int __wrap_mapped_file_open(const struct mapped_file *file, struct error *err) {
    error_set_cause(err, "%s is not opened while fuzzing", file->mapping.path);
    return -1;
}

void __wrap_proc_list_numbers(pid_t pid, const char *folder, pid_list *numbers);
void __wrap_proc_list_numbers(pid_t pid, const char *folder, pid_list *numbers) {
    (void)pid, (void)folder, (void)numbers;
}

static void write_to(const struct fuzz_run *run, uint64_t block, uint64_t offset, const void *bytes,
                     size_t size) {
    if (pwrite(run->recorder.file.fd, bytes, size, (off_t)(block * BLOCK_SIZE + offset)) !=
        (ssize_t)size)
        abort();
}

/* A record that is intact comes from the engine, which numbers its counters from 0 without gaps. */
static void keep_counter_small(struct record *record) {
    uint32_t *counter = record->type == RECORD_EXIT   ? &((struct record_exit *)record)->counter
                        : record->type == RECORD_ARC  ? &((struct record_arc *)record)->counter
                        : record->type == RECORD_COST ? &((struct record_cost *)record)->counter
                                                      : NULL;
    if (counter)
        *counter &= COUNTER_BY_CONTEXT | (LARGEST_COUNTER - 1);
}

static void send_record(struct fuzz_run *run, uint64_t block, struct cursor *c) {
    uint64_t words[64] = {0}, *head = &run->heads[block];
    struct record *record = (struct record *)words;
    record->type = cursor_uint(c, 1) % RECORD_TYPES;
    size_t size = cursor_uint(c, 1);
    const uint8_t *body = cursor_take(c, size);
    record->size = sizeof *record + (size + 7) / 8 * 8;
    if (!body || *head + record->size > RING_SIZE)
        return;
    memcpy(record + 1, body, size);
    keep_counter_small(record);
    record->check = record_check(record, record + 1, *head);
    write_to(run, block, offsetof(struct process_block, ring) + *head, record, record->size);
    uint64_t coded = number_encode(*head += record->size);
    write_to(run, block, offsetof(struct process_block, head), &coded, sizeof coded);
}

static void scribble(struct fuzz_run *run, uint64_t block, struct cursor *c) {
    static const uint64_t parts[] = {0, offsetof(struct process_block, ring), THREAD_COUNTERS,
                                     THREAD_FRAMES, offsetof(struct process_block, head)};
    uint64_t offset = parts[cursor_uint(c, 1) % COUNT_OF(parts)];
    offset += cursor_uint(c, 2);
    size_t size = cursor_uint(c, 1);
    const uint8_t *bytes = cursor_take(c, size);
    if (bytes)
        write_to(run, block, offset, bytes, size);
}

static void serve(struct fuzz_run *run, uint64_t block, struct cursor *c) {
    (void)block, (void)c;
    recorder_serve(&run->recorder);
}

static void dump_live(struct fuzz_run *run, uint64_t block, struct cursor *c) {
    (void)c;
    struct recorder *r = &run->recorder;
    for (size_t i = 0; i < r->processes.count; i++)
        if (r->processes.items[i]->block == block &&
            r->processes.items[i]->state == PROCESS_RUNNING)
            process_end_part(r, r->processes.items[i], &(struct part){PART_DUMPED_LIVE, "", 0}, 0);
}

static void publish(struct recorder *r, struct cost_tables *tables) {
    struct error err;
    recorder_open_profile(r);
    recorder_publish(r, tables, (unit_id){0}, false);
    if (!recorder_close_profile(r, &err))
        abort();
}

static void take_part(struct recorder *r, struct process *p, const struct part *part) {
    for (size_t i = 0; i < p->thread_costs.count; i++)
        if (part_closes(part, &p->thread_costs.items[i]))
            publish(r, &p->thread_costs.items[i].tables);
}

static struct counter_sum *sum_for(struct recorder *r, const struct process *p) {
    return p->is_root ? NULL : &((struct fuzz_run *)r->client->context)->sum;
}

static void finish(struct recorder *r) {
    struct cost_tables all = cost_tables_make(r->columns);
    harvest_sum(&r->harvester, &((struct fuzz_run *)r->client->context)->sum, &all);
    publish(r, &all);
    cost_tables_free(&all);
}

static void warn(struct recorder *r, struct process *p, const char *sentence, bool is_fatal) {
    (void)r, (void)p, (void)sentence, (void)is_fatal;
}

static struct recording plan(uint64_t choice) {
    enum context_detail contexts = choice % 3;
    return (struct recording){
        .engine = {.events = 1 << EVENT_IR | (choice & 4 ? EVENTS_BRANCHES : 0) |
                             (choice & 8 ? EVENTS_TIME : 0),
                   .contexts = contexts,
                   .separate_threads = 2,
                   .is_valgrind = choice & 16},
        .rules.usual = {.depths = 2, .callers = contexts == CONTEXTS_OF_ALL && choice & 32},
        .context_limit = !contexts || (contexts == CONTEXTS_OF_ALL && choice & 32) ? 0 : 4,
        .wants_jumps = choice & 64,
        .separates_threads = true,
        .ends_with_root = choice & 128};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static void (*const steps[])(struct fuzz_run *, uint64_t block,
                                 struct cursor *) = {send_record, scribble, serve, dump_live};
    struct cursor c = {data, size, .pos = 0};
    struct recording recording = plan(cursor_uint(&c, 1));
    struct fuzz_run run = {.sum.tables = cost_tables_make(events_count(recording.engine.events))};
    struct recorder_client client = {&run, .sum_for = sum_for, .take_part = take_part, .warn = warn,
                                     .finish = finish};
    struct session_file file;
    struct error err;
    if (!session_file_create(&file, &recording.engine, &err))
        abort();
    file.desk->next_block = number_encode(FIRST_OWN_BLOCK);
    struct recorder *r = &run.recorder;
    /* Pids in the script stay unused, since nothing is watched in another pid namespace. */
    recorder_start(r, &recording, &client, file, ROOT_BLOCK)->is_hidden = true;
    while (c.pos < c.size && !c.failed) {
        uint64_t choice = cursor_uint(&c, 1);
        steps[choice % COUNT_OF(steps)](&run, MAX(choice / COUNT_OF(steps) % BLOCKS, ROOT_BLOCK),
                                        &c);
    }
    recorder_serve(r);
    recorder_conclude(r);
    recorder_free(r);
    cost_tables_free(&run.sum.tables);
    session_file_close(&file);
    return 0;
}
