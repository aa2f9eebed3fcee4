#include "record/session/records.h"

#include "base/text.h"
#include "record/session/tasks.h"
#include "record/session/threads.h"
#include "record/session/wrappers.h"

/* Returns false if the record makes no sense. */
typedef bool record_handler(struct recorder *r, struct process *p, const void *record);

/* How many bytes of a record lie at and after `field`. */
static size_t bytes_from(const void *record, const char *field) {
    const char *end = (const char *)record + ((const struct record *)record)->size;
    return field < end ? (size_t)(end - field) : 0;
}

static bool ends_within(const void *record, const char *text) {
    return memchr(text, '\0', bytes_from(record, text)) != NULL;
}

static struct process *find_process(const struct recorder *r, uint64_t block) {
    for (size_t i = r->processes.count; i--;)
        if (r->processes.items[i]->block == block)
            return r->processes.items[i];
    return NULL;
}

static bool is_new_process(const struct recorder *r, uint64_t block) {
    return block_is_valid(block) && !find_process(r, block);
}

static void let_go(struct process *p) {
    ring_answer(&p->ring);
}

static void set_command(struct process *p, const char *words, size_t size) {
    p->program = xasprintf("%.*s", (int)size, words);
    p->command = xcalloc(size + 1, 1);
    for (size_t i = 0; i < size; i++)
        p->command[i] = words[i] || i + 1 == size ? words[i] : ' ';
}

static void replace_predecessor(struct recorder *r, struct process *p) {
    struct process *old = find_process(r, p->predecessor);
    if (!old)
        return;
    records_serve(r, old);
    process_conclude(r, old, PART_REPLACED);
    old->state = PROCESS_GONE;
    p->is_root = old->is_root;
    old->is_root = false;
}

static bool on_start(struct recorder *r, struct process *p, const void *record) {
    const struct record_start *start = record;
    if (p->state != PROCESS_AWAITED || start->arguments_size > bytes_from(start, start->arguments))
        return false;
    p->code = warm_starts_begin(&r->warm_starts, &p->warmth, start->is_warm);
    if (!p->code)
        return false;
    replace_predecessor(r, p);
    p->state = PROCESS_RUNNING;
    p->number = ++r->last_number;
    p->own_pid = (pid_t)start->pid;
    p->parent_pid = (pid_t)start->parent_pid;
    set_command(p, start->arguments, start->arguments_size);
    if (r->client->start)
        r->client->start(r, p);
    return true;
}

static struct module *generated_module(struct recorder *r, struct process *p) {
    if (!p->generated)
        p->generated = modules_add(&r->modules, code_files_add_generated(&r->modules.files,
                                                                         process_find_pid(r, p),
                                                                         p->own_pid, p->inherited));
    return p->generated;
}

static struct code_file *open_object(struct recorder *r, struct process *p,
                                     const struct record_object *object,
                                     struct mapped_file *mapped) {
    struct code_files *files = &r->modules.files;
    if (object->image_size)
        return code_files_vdso(files, object->path + strlen(object->path) + 1, object->image_size);
    if (!code_files_know(files, &object->file) || is_jitdump(mapped))
        mapped->pid = process_find_pid(r, p);
    if (is_jitdump(mapped))
        generated_names_add_dump(generated_module(r, p)->file->names, mapped);
    return code_files_open(files, mapped);
}

static struct mapped_file mapped_file_of(const struct record_object *object) {
    return (struct mapped_file){.mapping = {object->start, object->end, object->file_offset,
                                            object->file.device, object->file.inode, object->path,
                                            true},
                                .fd = object->fd,
                                .identity = object->file};
}

static bool on_program(struct recorder *r, struct process *p, const void *record) {
    const struct record_object *object = record;
    if (!ends_within(object, object->path) || p->executable)
        return false;
    struct mapped_file mapped = mapped_file_of(object);
    if (process_is_reachable(p) || !code_files_know(&r->modules.files, &object->file))
        mapped.pid = process_find_pid(r, p);
    p->executable = executable_open(&mapped);
    return true;
}

static bool on_find_program(struct recorder *r, struct process *p, const void *record) {
    pid_t tid = (pid_t)((const struct record_task *)record)->tid;
    const struct process *owner = tid ? tasks_find_image(r, p, tid) : p;
    if (owner && owner->executable)
        p->ring.reply.block = (uint64_t)owner->executable->fd + 1;
    return true;
}

static bool on_attach(struct recorder *r, struct process *p, const void *record) {
    struct process *target =
        tasks_find_image(r, p, (pid_t)((const struct record_task *)record)->tid);
    p->ring.reply.follow = target && target != p && tasks_ask_to_leave(r, target);
    return true;
}

static bool on_object(struct recorder *r, struct process *p, const void *record) {
    const struct record_object *object = record;
    if (!ends_within(object, object->path) ||
        strlen(object->path) + 1 + object->image_size > bytes_from(object, object->path))
        return false;
    struct mapped_file mapped = mapped_file_of(object);
    struct code_file *file = open_object(r, p, object, &mapped);
    struct loaded_object loaded = {.module = file ? modules_add(&r->modules, file) : NULL};
    size_t count = p->code->objects.count;
    uint64_t likely = count ? p->code->objects.items[count - 1].bias : 0;
    if (file && loaded.module->table_block &&
        code_file_bias(file, &mapped.mapping, likely, &loaded.bias))
        p->ring.reply =
            (struct reply){.block = loaded.module->table_block,
                           .range_count = loaded.module->range_count,
                           .globals = globals_of_mapping(loaded.module, &mapped.mapping),
                           .bias = loaded.bias};
    else
        loaded = (struct loaded_object){0};
    VEC_PUSH(&p->code->objects, loaded);
    if (loaded.module && r->recording->engine.is_valgrind)
        wrappers_answer(r, p);
    return true;
}

static bool on_copy(struct recorder *r, struct process *p, const void *record) {
    (void)r;
    const struct record_copy *copy = record;
    if (copy->object >= LAYER_END(p->code->objects) ||
        copy->size > bytes_from(copy, (const char *)copy->bytes))
        return false;
    const struct loaded_object *object = code_object(p->code, copy->object);
    p->ring.reply.is_copy =
        object->module && code_file_matches(object->module->file, copy->address - object->bias,
                                            copy->bytes, copy->size);
    return true;
}

static bool is_generated_func(const struct process *p, const struct record *record) {
    const struct record_func *func = (const void *)record;
    return record->type == RECORD_FUNC && func->object < LAYER_END(p->code->objects) &&
           !code_object(p->code, func->object)->module;
}

static bool on_code(struct recorder *r, struct process *p, const void *record) {
    if (is_generated_func(p, record))
        generated_module(r, p);
    struct code_reader reader = {&r->index, &r->modules, r->recording->engine.events,
                                 r->recording->wants_jumps, p->generated};
    return code_add_record(p->code, &reader, record);
}

static bool on_thread_start(struct recorder *r, struct process *p, const void *record) {
    (void)r;
    const struct record_thread *thread = record;
    if (!block_is_valid(thread->block))
        return false;
    VEC_PUSH(&p->threads,
             (struct recorded_thread){.block = thread->block, .number = thread->number});
    p->own_pid = (pid_t)thread->pid;
    process_set_pid(p, p->own_pid); /* a forked child may run, and end, before its parent tells */
    return true;
}

static bool on_thread_origin(struct recorder *r, struct process *p, const void *record) {
    const struct record_thread_origin *origin = record;
    struct recorded_thread *thread = process_find_thread(p, origin->block);
    if (thread && !p->lacks_records)
        process_note_origin(r, p, thread, origin->arcs);
    return thread != NULL;
}

static bool on_thread_end(struct recorder *r, struct process *p, const void *record) {
    struct recorded_thread *thread =
        process_find_thread(p, ((const struct record_thread *)record)->block);
    if (thread)
        process_close_thread(r, p, thread);
    return thread != NULL;
}

static bool on_fork(struct recorder *r, struct process *p, const void *record) {
    uint64_t block = ((const struct record_fork *)record)->block;
    if (!is_new_process(r, block))
        return false;
    struct process *child = process_add(r, p, block);
    if (!child)
        return true;
    child->state = PROCESS_RUNNING;
    child->number = ++r->last_number;
    process_note_parent(child, p);
    child->is_forked = true;
    child->lacks_records = p->lacks_records;
    child->command = xstrdup(p->command);
    child->program = xstrdup(p->program);
    child->executable = executable_share(p->executable);
    child->code = code_fork(p->code);
    process_inherit_heap(r, child, p);
    child->inherited = p->generated ? p->generated->file : p->inherited;
    child->warmth = warm_starts_fork(&p->warmth);
    return true;
}

static bool on_forked(struct recorder *r, struct process *p, const void *record) {
    const struct record_fork *fork = record;
    struct process *child = find_process(r, fork->block);
    if (child && (child == p || !child->is_forked || (!fork->pid && child->ring.position)))
        return false;
    if (child && fork->pid)
        process_set_pid(child, (pid_t)fork->pid);
    else if (child)
        child->state = PROCESS_GONE;
    return true;
}

static void note_native_exec(struct process *p, const struct record_exec *exec) {
    char *warning = xasprintf("%s ran natively and is not in the profile, because %.*s.",
                              exec->arguments, (int)sizeof exec->obstacle, exec->obstacle);
    for (size_t i = 0; i < p->native_execs.count; i++) {
        if (strcmp(p->native_execs.items[i].warning, warning) == 0) {
            free(warning);
            return;
        }
    }
    VEC_PUSH(&p->native_execs, (struct native_exec){exec->block, warning});
}

static void note_leaving(struct recorder *r, struct process *p, bool is_followed) {
    if (!is_followed) {
        process_note_cpu_time(p);
        p->is_stopped = true;
        process_end_part(r, p, &(struct part){PART_INTERRUPTED, "Program termination", 0}, 0);
        p->is_stopped = false;
    }
    p->state = PROCESS_IN_EXEC;
    p->exec_is_followed = is_followed;
    p->exec_ns = monotonic_ns();
}

static bool on_exec(struct recorder *r, struct process *p, const void *record) {
    const struct record_exec *exec = record;
    if (exec->arguments_size > bytes_from(exec, exec->arguments) || !exec->arguments_size ||
        exec->arguments[exec->arguments_size - 1] || !is_new_process(r, exec->block))
        return false;
    bool follow =
        !r->client->follows || r->client->follows(r, exec->arguments, exec->arguments_size);
    if (follow && exec->obstacle[0])
        note_native_exec(p, exec);
    struct process *next = follow && !exec->obstacle[0] ? process_add(r, p, exec->block) : NULL;
    follow = next != NULL;
    p->ring.reply.follow = follow;
    if (next)
        next->warmth = warm_starts_prepare(&r->warm_starts, &exec->program, next->ring.shared);
    if (next && exec->image_survives) {
        process_note_parent(next, p);
        process_set_pid(next, (pid_t)exec->pid);
    } else if (next) {
        process_note_predecessor(next, p);
    }
    if (!exec->image_survives)
        note_leaving(r, p, follow);
    return true;
}

static bool on_leave(struct recorder *r, struct process *p, const void *record) {
    bool is_child = ((const struct record_leave *)record)->image_survives;
    process_warn(r, p,
                 "%s %s was traced (ptrace), as by a debugger. From then on it ran natively, and "
                 "is not in the profile.",
                 is_child ? "A child of" : "A process of", text_base_name(p->program));
    if (!is_child)
        note_leaving(r, p, false);
    return true;
}

static bool on_exec_failed(struct recorder *r, struct process *p, const void *record) {
    const struct record_exec *exec = record;
    struct process *awaited = find_process(r, exec->block);
    if (awaited && awaited->state == PROCESS_AWAITED)
        awaited->state = PROCESS_GONE;
    for (size_t i = 0; i < p->native_execs.count; i++) {
        if (p->native_execs.items[i].block == exec->block) {
            free(p->native_execs.items[i].warning);
            p->native_execs.items[i] = p->native_execs.items[--p->native_execs.count];
        }
    }
    if (!exec->image_survives && p->state == PROCESS_IN_EXEC)
        p->state = PROCESS_RUNNING;
    return true;
}

static char *trigger_of(struct recorder *r, struct process *p, const struct record_dump *dump) {
    if (dump->cause == DUMP_EVERY_BLOCKS)
        return xasprintf("--dump-every-bb=%llu",
                         (unsigned long long)r->recording->engine.dump_every_blocks);
    if (dump->cause == DUMP_COMMAND)
        return xstrdup(ends_within(dump, dump->label) ? dump->label : "dump");
    if (dump->cause == DUMP_CLIENT) {
        bool has_label = ends_within(dump, dump->label) && dump->label[0];
        return has_label ? xasprintf("Client Request: %s", dump->label) : xstrdup("Client Request");
    }
    const struct profile *profile = symbolizer_settle(r->symbolizer);
    func_id func = symbolizer_func(r->symbolizer, code_func(p->code, dump->func)->key);
    return xasprintf("--dump-%s=%s", dump->cause == DUMP_BEFORE ? "before" : "after",
                     profile_text(profile, profile_func(profile, func)->name));
}

static bool on_dump(struct recorder *r, struct process *p, const void *record) {
    const struct record_dump *dump = record;
    if (dump->func >= LAYER_END(p->code->funcs))
        return false;
    /* Under `run`, threads are kept apart unasked, and a request is meant for all of them. */
    bool is_for_all = dump->cause == DUMP_EVERY_BLOCKS || dump->cause >= DUMP_COMMAND ||
                      !r->recording->engine.is_valgrind;
    bool is_zero = dump->cause == DUMP_ZERO || dump->cause == DUMP_ZERO_COMMAND;
    char *trigger = is_zero ? NULL : trigger_of(r, p, dump);
    struct recorded_thread *thread = process_find_thread(p, dump->thread_block);
    if (thread) /* the call that it is dumped before has just been made */
        thread->seen.holds_back_call = dump->cause == DUMP_BEFORE;
    struct part part = {PART_DUMPED, trigger, 0};
    p->is_stopped = true;
    process_end_part(r, p, trigger ? &part : NULL, is_for_all ? 0 : dump->thread_block);
    p->is_stopped = false;
    free(trigger);
    return true;
}

static bool on_recycle(struct recorder *r, struct process *p, const void *record) {
    for (size_t reason = 0; reason < RECYCLE_REASONS; reason++)
        r->recycles[reason] += ((const struct record_recycle *)record)->reasons >> reason & 1;
    p->is_stopped = true;
    process_recycle(r, p, let_go);
    p->is_stopped = false;
    return true;
}

static bool on_flush(struct recorder *r, struct process *p, const void *record) {
    struct recorded_thread *thread =
        process_find_thread(p, ((const struct record_thread *)record)->block);
    if (thread)
        process_flush_thread(r, p, thread, let_go);
    return thread != NULL;
}

static bool on_offer(struct recorder *r, struct process *p, const void *record) {
    uint64_t size = ((const struct record_offer *)record)->size;
    if (!p->damage && !p->lacks_records)
        p->ring.reply.block = warm_starts_weigh_offer(&r->warm_starts, &p->warmth, size);
    return true;
}

static bool on_saved(struct recorder *r, struct process *p, const void *record) {
    (void)record;
    if (!warm_starts_note_saved(&r->warm_starts, &p->warmth, p->code))
        return false;
    for (size_t i = 0; i < r->processes.count; i++) {
        struct process *other = r->processes.items[i];
        if (other->state == PROCESS_AWAITED)
            warm_starts_hand_over(&r->warm_starts, &other->warmth, other->ring.shared);
    }
    return true;
}

static bool on_end(struct recorder *r, struct process *p, const void *record) {
    const struct record_end *end = record;
    p->has_ended = true;
    p->is_stopped = end->ending == ENDING_ORDERLY;
    r->has_damaged_counts |= end->ending == ENDING_FAULT;
    p->signal = end->signal;
    p->cpu_ns = (int64_t)end->cpu_ns;
    if (!p->is_hidden && p->watched_pid)
        p->memory = proc_memory_use(p->watched_pid); /* it waits for our answer */
    r->kernel_ns += MIN(end->kernel_ns, end->cpu_ns);
    if (p->is_root) {
        r->exit_status = end->status & 0xff;
        r->exit_signal = end->signal;
        r->exit_is_known = true;
        r->wall_ns = monotonic_ns() - r->start_ns;
    }
    if (r->recording->ends_with_root && !p->is_hidden)
        r->root_is_over |= p->is_root;
    else
        process_conclude(r, p, PART_LAST);
    return true;
}

static bool on_warning(struct recorder *r, struct process *p, const void *record) {
    const struct record_warning *warning = record;
    if (!ends_within(warning, warning->sentence))
        return false;
    r->client->warn(r, p, warning->sentence, warning->is_fatal);
    return true;
}

static bool on_message(struct recorder *r, struct process *p, const void *record) {
    const struct record_message *message = record;
    size_t size = message->texts_size;
    if (size > bytes_from(message, message->texts) || (size && message->texts[size - 1]))
        return false;
    if (r->client->show_message)
        p->ring.reply.length = r->client->show_message(r, p, message);
    return true;
}

static const struct record_kind {
    record_handler *handle;
    size_t least_size;
    bool is_request;
    bool needs_code; /* it is passed over before the image starts and after its counts are final */
} kinds[RECORD_TYPES] = {
    [RECORD_START] = {on_start, offsetof(struct record_start, arguments), false, false},
    [RECORD_OBJECT] = {on_object, offsetof(struct record_object, path), true, true},
    [RECORD_PROGRAM] = {on_program, offsetof(struct record_object, path), false, true},
    [RECORD_FIND_PROGRAM] = {on_find_program, sizeof(struct record_task), true, true},
    [RECORD_ATTACH] = {on_attach, sizeof(struct record_task), true, true},
    [RECORD_LEAVE] = {on_leave, sizeof(struct record_leave), true, true},
    [RECORD_COPY] = {on_copy, offsetof(struct record_copy, bytes), true, true},
    [RECORD_FUNC] = {on_code, sizeof(struct record_func), false, true},
    [RECORD_FRAGMENT] = {on_code, offsetof(struct record_fragment, instructions), false, true},
    [RECORD_EXIT] = {on_code, sizeof(struct record_exit), false, true},
    [RECORD_ARC] = {on_code, sizeof(struct record_arc), false, true},
    [RECORD_COST] = {on_code, sizeof(struct record_cost), false, true},
    [RECORD_THREAD_START] = {on_thread_start, sizeof(struct record_thread), false, true},
    [RECORD_THREAD_ORIGIN] = {on_thread_origin, sizeof(struct record_thread_origin), false, true},
    [RECORD_THREAD_END] = {on_thread_end, sizeof(struct record_thread), false, true},
    [RECORD_FORK] = {on_fork, sizeof(struct record_fork), false, true},
    [RECORD_FORKED] = {on_forked, sizeof(struct record_fork), false, false},
    [RECORD_EXEC] = {on_exec, offsetof(struct record_exec, arguments), true, true},
    [RECORD_EXEC_FAILED] = {on_exec_failed, offsetof(struct record_exec, arguments), false, false},
    [RECORD_DUMP] = {on_dump, offsetof(struct record_dump, label), true, true},
    [RECORD_RECYCLE] = {on_recycle, sizeof(struct record_recycle), true, true},
    [RECORD_FLUSH] = {on_flush, sizeof(struct record_thread), true, true},
    [RECORD_OFFER] = {on_offer, sizeof(struct record_offer), true, true},
    [RECORD_MESSAGE] = {on_message, sizeof(struct record_message), true, true},
    [RECORD_SAVED] = {on_saved, sizeof(struct record), false, true},
    [RECORD_END] = {on_end, sizeof(struct record_end), true, false},
    [RECORD_WARNING] = {on_warning, offsetof(struct record_warning, sentence), false, false},
};

static void note_loss(struct recorder *r, struct process *p) {
    p->lacks_records = r->has_lost_records = true;
    process_note_damage(r, p, DAMAGE_COUNTS, "description of its code");
}

static void handle(struct recorder *r, struct process *p, const struct record *record) {
    const struct record_kind *kind = &kinds[record->type];
    if (kind->is_request)
        p->ring.reply = (struct reply){0};
    /* After a loss the ids are out of step, but children and the end can still be served. */
    bool is_skipped = !kind->handle || (kind->needs_code && !p->code) ||
                      (p->lacks_records && kind->handle == on_code);
    if (!is_skipped && (record->size < kind->least_size || !kind->handle(r, p, record)))
        note_loss(r, p);
}

static bool is_held(const struct recorder *r, const struct process *p) {
    return p->is_root && p->has_ended && r->recording->ends_with_root;
}

bool records_serve(struct recorder *r, struct process *p) {
    if (is_held(r, p) || p->state == PROCESS_GONE)
        return false;
    struct ring *ring = &p->ring;
    uint64_t start = ring->position;
    struct buffer copy = {0};
    ring_refresh(ring);
    if (ring->was_written_over)
        process_note_damage(r, p, DAMAGE_HARMLESS, "memory");
    for (const struct record *record = NULL; ring->position < ring->head;) {
        record = ring_read(ring, &copy);
        if (ring->has_lost_records && !p->lacks_records)
            note_loss(r, p);
        if (record)
            handle(r, p, record);
        if (is_held(r, p))
            break;
        uint64_t told = MAX(ring->shared->tail, start);
        /* A request is the last record, since its writer waits. A handler may have answered it. */
        if (told != ring->position &&
            (ring->position == ring->head || ring->position - told >= RING_SIZE / 4))
            ring_answer(ring);
    }
    buffer_free(&copy);
    if (p->is_dead && ring->lacks_head && !p->has_ended)
        note_loss(r, p);
    return ring->position != start;
}
