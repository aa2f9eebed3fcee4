#include "sample/samples.h"

#include "cpu/disassembly.h"
#include "model/runtimes.h"
#include "sample/address_space.h"
#include "symbols/frames/call_sites.h"
#include "symbols/functions.h"
#include "symbols/lines.h"

#include <elf.h>

enum { FRAMES_WHEN_FULL = 3 };

void samples_init(struct samples *s) {
    *s = (struct samples){.nodes = table_make(sizeof(struct stack_node), 0),
                          .kernel_nodes = table_make(sizeof(struct stack_node), 0),
                          .syscalls = table_make(sizeof(struct stack_node), 1),
                          .hits = table_make(sizeof(struct stack_hit), 1)};
    tasks_init(&s->tasks);
}

void samples_free(struct samples *s) {
    tasks_free(&s->tasks);
    table_free(&s->nodes);
    table_free(&s->hits);
    table_free(&s->kernel_nodes);
    table_free(&s->syscalls);
    VEC_FREE(&s->object_roles);
    VEC_FREE(&s->stack);
    VEC_FREE(&s->last_path);
}

/* The `call_length` bytes that end at an address; NULL if they are not in a file. */
static const uint8_t *code_before(const struct sampled_process *process, uint64_t address) {
    const struct code_mapping *mapping = address_space_find(process, address - 1);
    const struct binary *b = mapping ? mapping->file->binary : NULL;
    size_t size;
    const uint8_t *code =
        b ? binary_bytes(b, address - mapping->bias - host_cpu.call_length, &size) : NULL;
    return code && size >= host_cpu.call_length ? code : NULL;
}

static bool follows_call(const struct sampled_process *process, uint64_t address) {
    const struct code_mapping *mapping = address_space_find(process, address - 1);
    const struct binary *b = mapping ? mapping->file->binary : NULL;
    return b && call_site_may_return_to(b, address - mapping->bias);
}

/* Generated code cannot be read here. */
static bool may_follow_call(const struct sampled_process *process, uint64_t address) {
    const struct code_mapping *mapping = address_space_find(process, address - 1);
    return mapping && (!mapping->file->binary || follows_call(process, address));
}

static const struct code_range *range_at(const struct sampled_process *process, uint64_t address) {
    const struct code_mapping *mapping = address_space_find(process, address);
    struct binary *b = mapping ? mapping->file->binary : NULL;
    return b ? binary_range_at(b, address - mapping->bias) : NULL;
}

static bool is_stub(const struct code_range *range) {
    return range && range->kind == RANGE_PLT;
}

static bool has_trampolines(struct samples *s, const struct code_file *file) {
    while (s->object_roles.count <= file->index) {
        const char *path = s->tasks.files.all.items[s->object_roles.count]->path;
        VEC_PUSH(&s->object_roles, runtime_roles("", path));
    }
    return s->object_roles.items[file->index] & ROLE_TRAMPOLINES;
}

/* Python's trampolines have no unwind rules, and before 3.14 no frame pointer. But only the
 * interpreter calls them, and their frame is the least that a function can have. */
static bool leave_trampoline(struct samples *s, const struct sampled_process *process,
                             struct unwinder *u) {
    struct unwinder trial = *u;
    trial.stack.move = NULL;
    if (unwind_least_frame(&trial) != UNWIND_MOVED)
        return false;
    const struct code_mapping *caller = address_space_find(process, trial.registers[host_cpu.pc]);
    return caller && has_trampolines(s, caller->file) &&
           follows_call(process, trial.registers[host_cpu.pc]) &&
           unwind_least_frame(u) == UNWIND_MOVED;
}

/* A link register looks the same once its function has made a frame. But then the frame's record
 * has the same address, or a call has left one there that is in the function itself. */
static bool has_saved_link(const struct sampled_process *process, struct unwinder trial,
                           uint64_t link) {
    const struct code_range *own = range_at(process, trial.registers[host_cpu.pc]);
    if (host_cpu.link == host_cpu.pc || is_stub(own))
        return false;
    return own == range_at(process, link - 1) || (unwind_by_frame_pointer(&trial) == UNWIND_MOVED &&
                                                  trial.registers[host_cpu.pc] == link);
}

/* LLVM's OpenMP runtime for AArch64 calls each region from assembly that saves one more pair of
 * registers under its frame's record, and points at that pair. */
static enum unwind_result leave_framed(const struct sampled_process *process, struct unwinder *u) {
    struct unwinder usual = *u;
    usual.stack.move = NULL;
    struct unwinder higher = usual;
    higher.registers[host_cpu.fp] += 2 * sizeof *u->registers;
    if (host_cpu.link != host_cpu.pc && unwind_by_frame_pointer(&usual) == UNWIND_MOVED &&
        !may_follow_call(process, usual.registers[host_cpu.pc]) &&
        unwind_by_frame_pointer(&higher) == UNWIND_MOVED &&
        follows_call(process, higher.registers[host_cpu.pc]))
        u->registers[host_cpu.fp] += 2 * sizeof *u->registers;
    return unwind_by_frame_pointer(u);
}

static enum unwind_result guess_caller(const struct sampled_process *process, struct unwinder *u) {
    struct unwinder start = *u;
    start.stack.move = NULL;
    struct unwinder trial = start;
    if (u->is_after_call || unwind_frameless(&trial) != UNWIND_MOVED ||
        !follows_call(process, trial.registers[host_cpu.pc]) ||
        has_saved_link(process, start, trial.registers[host_cpu.pc]))
        return leave_framed(process, u);
    return unwind_frameless(u);
}

/* A return address that no call pushed, such as makecontext() puts at the root of a coroutine. */
static bool is_planted(struct binary *b, uint64_t return_address) {
    const struct code_range *before = binary_range_at(b, return_address - 1);
    return before && before->kind == RANGE_UNKNOWN && before->end == return_address;
}

static struct code_mapping find_mapping(struct samples *s, struct sampled_process *process,
                                        const struct unwinder *u, bool may_ask) {
    uint64_t pc = u->registers[host_cpu.pc] - u->is_after_call;
    if (may_ask && s->misses_mappings && !address_space_find(process, pc))
        address_space_read(&s->tasks.files, process);
    return address_space_find_frame(process, pc, !u->is_after_call);
}

/* Pushes frames on s->stack, and returns whether it came to the start of the thread. */
static bool unwind(struct samples *s, struct sampled_process *process, struct unwinder *u,
                   bool *guessed) {
    while (s->stack.count < SAMPLES_MAX_FRAMES) {
        uint64_t return_address = u->registers[host_cpu.pc], pc = return_address - u->is_after_call;
        struct code_mapping mapping = find_mapping(s, process, u, !*guessed);
        if (!mapping.file)
            return false;
        uint64_t address = pc - mapping.bias;
        VEC_PUSH(&s->stack, (struct stack_node){address, .file = (int32_t)mapping.file->index});
        struct binary *b = mapping.file->binary;
        if (b && binary_info(b)->machine != host_cpu.elf_machine)
            return false;
        if (b)
            binary_prepare_lines(b);
        enum unwind_result result = b ? unwind_step(u, b, address) : UNWIND_NO_RULE;
        if (result == UNWIND_NO_RULE && b && u->is_after_call && is_planted(b, address + 1)) {
            s->stack.items[s->stack.count - 1].address++;
            return true;
        }
        if (result == UNWIND_NO_RULE && !b && leave_trampoline(s, process, u))
            continue;
        if (result == UNWIND_NO_RULE) {
            result = guess_caller(process, u);
            *guessed |= result == UNWIND_MOVED && !is_stub(range_at(process, pc)) &&
                        address_space_find(process, u->registers[host_cpu.pc]);
        }
        /* No call precedes a signal's trampoline. */
        if (result == UNWIND_MOVED && !u->is_after_call)
            s->stack.items[s->stack.count - 1].address = return_address - mapping.bias;
        if (result != UNWIND_MOVED)
            return result == UNWIND_ROOT;
    }
    return false;
}

/* A stub's time is its caller's, as in exact counts. */
static void drop_stub(struct samples *s, size_t innermost) {
    if (s->stack.count < innermost + 2)
        return;
    struct stack_node *frame = &s->stack.items[innermost];
    struct binary *b = s->tasks.files.all.items[frame->file]->binary;
    if (b && is_stub(binary_range_at(b, frame->address)))
        memmove(frame, frame + 1, (--s->stack.count - innermost) * sizeof *frame);
}

/* Sets `*node` to the row of the innermost frame. Fails if a row is missing and may not be added.
 */
static bool find_path(struct samples *s, bool may_add, uint32_t *node) {
    VEC_RESERVE(&s->last_path, s->stack.count);
    for (size_t depth = 0; depth < s->stack.count; depth++) {
        struct stack_node frame = s->stack.items[s->stack.count - 1 - depth];
        frame.parent = depth ? *node + 1 : 0;
        uint32_t *row = &s->last_path.items[depth];
        if (depth >= s->last_path.count ||
            memcmp(table_key(&s->nodes, *row), &frame, sizeof frame) != 0) {
            if (may_add)
                *row = table_intern(&s->nodes, &frame);
            else if (!table_find(&s->nodes, &frame, row))
                return false;
            s->last_path.count = depth + 1;
        }
        *node = *row;
    }
    return true;
}

/* perf does not tell which system call a thread is in. On some processors its registers do. */
static uint32_t syscall_in_registers(const struct sampled_process *process,
                                     const uint64_t *registers) {
    const uint8_t *code = code_before(process, registers[host_cpu.pc]);
    return code ? (uint32_t)(cpu_syscall_in_registers(code, registers) + 1) : 0;
}

/* On the others, the code that made the call nearly always does. */
static uint32_t syscall_before(struct samples *s, struct stack_node site) {
    size_t known = s->syscalls.count, size;
    int64_t *plus_one = table_values(&s->syscalls, table_intern(&s->syscalls, &site));
    struct binary *b = s->tasks.files.all.items[site.file]->binary;
    if (s->syscalls.count == known || !b || binary_info(b)->machine != EM_X86_64)
        return (uint32_t)*plus_one;
    const struct code_range *range = binary_range_at(b, site.address - 1);
    const uint8_t *code = range ? binary_bytes(b, range->start, &size) : NULL;
    if (code && size >= site.address - range->start)
        *plus_one = syscall_at_end(code, site.address - range->start) + 1;
    return (uint32_t)*plus_one;
}

/* s->stack holds the kernel's stand-in, and then the user's frames. */
static void describe_kernel(struct samples *s, const struct raw_sample *sample,
                            struct stack_hit *hit) {
    s->in_kernel += sample->weight;
    hit->syscall_plus_one = sample->syscall_plus_one;
    if (!hit->syscall_plus_one && s->stack.count > 1)
        hit->syscall_plus_one = syscall_before(s, s->stack.items[1]);
    for (size_t i = s->kernel_nodes.count < SAMPLES_MAX_NODES ? sample->kernel_frame_count : 0;
         i--;) {
        struct stack_node frame = {sample->kernel_frames[i] - (i > 0), .parent = hit->kernel_node};
        hit->kernel_node = table_intern(&s->kernel_nodes, &frame) + 1;
    }
}

void samples_add(struct samples *s, struct raw_sample *sample) {
    struct stack_hit hit = {.thread = tasks_thread(&s->tasks, sample->pid, sample->tid)};
    s->stack.count = 0;
    struct sampled_process *process = tasks_process_of(&s->tasks, hit.thread);
    if (sample->is_in_kernel)
        VEC_PUSH(&s->stack, (struct stack_node){.file = FILE_KERNEL});
    if (sample->is_in_kernel && !sample->syscall_plus_one)
        sample->syscall_plus_one = syscall_in_registers(process, sample->user.registers);
    bool guessed = false;
    bool is_whole = unwind(s, process, &sample->user, &guessed);
    if (sample->is_in_kernel)
        describe_kernel(s, sample, &hit);
    drop_stub(s, sample->is_in_kernel);
    if (!s->stack.count)
        VEC_PUSH(&s->stack, (struct stack_node){.file = FILE_UNKNOWN});
    else if (s->stack.count == sample->is_in_kernel)
        is_whole = true; /* in exec or exit, where there is no user stack to walk */
    if (!is_whole)
        VEC_PUSH(&s->stack, (struct stack_node){.file = FILE_CUT});

    if (!find_path(s, s->nodes.count < SAMPLES_MAX_NODES, &hit.node)) {
        s->is_full = true;
        s->stack.count = MIN(s->stack.count - !is_whole, FRAMES_WHEN_FULL);
        VEC_PUSH(&s->stack, (struct stack_node){.file = FILE_CUT});
        find_path(s, true, &hit.node);
        is_whole = false;
    }
    *table_values(&s->hits, table_intern(&s->hits, &hit)) += sample->weight;
    s->taken += sample->weight;
    s->cut += is_whole ? 0 : sample->weight;
    s->guessed += guessed ? sample->weight : 0;
}
