#include "engine/runtime/thread.h"

#include "engine/arch/x86/assembly.h"
#include "engine/arch/x86/cpu_features.h"
#include "engine/arch/x86/switch.h"
#include "engine/count/calls.h"
#include "engine/count/counters.h"
#include "engine/count/timing.h"
#include "engine/runtime/channel.h"

#include <asm/prctl.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define FROM_GS(field) ((long)offsetof(struct cpu, field) - (long)sizeof(struct cpu))
_Static_assert(FROM_GS(self) == CPU_SELF && FROM_GS(link) == CPU_LINK &&
                   FROM_GS(saved_rax) == CPU_SAVED_RAX && FROM_GS(guest_sp) == CPU_GUEST_SP &&
                   FROM_GS(stack) == CPU_STACK,
               "assembly.h");
_Static_assert(offsetof(struct thread, flags) == THREAD_FLAGS &&
                   offsetof(struct thread, stack_top) == THREAD_STACK_TOP &&
                   offsetof(struct thread, shared) == THREAD_SHARED,
               "assembly.h");

/* A thread's mapping: its signal stack, its engine stack, the struct, and its counted view. */
enum {
    SIGNAL_STACK_SIZE = 48 * KIB,
    STACKS_SIZE = SIGNAL_STACK_SIZE + 80 * KIB - 2 * KIB, /* the struct shares the hottest page */
    THREAD_SIZE = (STACKS_SIZE + sizeof(struct thread) + PAGE - 1) / PAGE * PAGE,
    VIEW_PRIVATE_SIZE = SIMULATION_SIZE + MAX_ACTIVE_BYTES + PAGE,
};

size_t thread_counter_capacity(void) {
    size_t counters = has_contexts() ? 128 * MIB : 16 * MIB;
    return engine.address_limit != UINT64_MAX ? counters / 16 : counters;
}

static size_t view_size(void) {
    return VIEW_PRIVATE_SIZE + THREAD_COUNTERS + 8 * thread_counter_capacity();
}

static struct cpu *cpu_in(char *view) {
    return (struct cpu *)(view + VIEW_PRIVATE_SIZE) - 1;
}

struct thread *thread_create(void) {
    char *mapping = pages_map(THREAD_SIZE + view_size());
    SYS(madvise, mapping, THREAD_SIZE + VIEW_PRIVATE_SIZE, MADV_NOHUGEPAGE);
    struct thread *t = (struct thread *)(mapping + STACKS_SIZE);
    t->stack_top = t;
    t->cpu = t->views[VIEW_COUNTED] = cpu_in(mapping + THREAD_SIZE);
    t->cpu->self = t;
    t->cpu->stack = (uint64_t)t->stack_top;
    t->cpu->enter = switch_enter;
    t->cpu->simulate = switch_simulate;
    t->block = channel_take_block();
    t->shared = channel_map(t->cpu + 1, t->block, 0, view_size() - VIEW_PRIVATE_SIZE);
    t->shared->is_collecting = true;
    t->shared->state = THREAD_PARKED;
    simulation_map_view(t);
    contexts_start(t);
    calls_start(t);
    return t;
}

static void send_thread_record(enum record_type type, const struct thread *t) {
    struct record_thread *record = channel_begin(type, sizeof *record);
    record->block = t->block;
    record->pid = engine.pid;
    channel_commit();
}

void thread_announce(struct thread *t, bool is_borrower) {
    t->shared->number = is_borrower ? 0 : ++engine.threads_started;
    t->shared->lifetimes = 1;
    t->is_reusable = is_borrower || t->shared->number > engine.config.separate_threads;
    t->next = engine.threads;
    engine.threads = t;
    engine.threads_alive += !is_borrower;
    send_thread_record(RECORD_THREAD_START, t);
}

void thread_destroy(struct thread *t) {
    calls_free(t);
    cache_model_release(t->caches);
    for (int view = 0; view < 2; view++)
        map_free(&t->shared_contexts[view]);
    if (t->views[VIEW_DISCARDED])
        pages_unmap((char *)(t->views[VIEW_DISCARDED] + 1) - VIEW_PRIVATE_SIZE, view_size());
    pages_unmap((char *)t - STACKS_SIZE, THREAD_SIZE + view_size());
}

/* Threads that have ended and handed their blocks back, but may still be on their stacks. */
static struct thread *leaving;

static void unmap_gone_threads(void) {
    for (struct thread **link = &leaving, *t; (t = *link);) {
        if (t->is_gone) {
            *link = t->next;
            thread_destroy(t);
        } else {
            link = &t->next;
        }
    }
}

struct thread *thread_obtain(bool is_borrower) {
    unmap_gone_threads();
    for (struct thread *t = engine.threads; t; t = t->next) {
        if (!t->is_gone || (t->shared->number == 0) != is_borrower)
            continue;
        t->is_gone = false;
        t->shared->state = THREAD_PARKED;
        t->shared->lifetimes++;
        engine.threads_alive += !is_borrower;
        return t;
    }
    struct thread *t = thread_create();
    thread_announce(t, is_borrower);
    return t;
}

void thread_begin(struct thread *t) {
    thread_load_gs(t);
    stack_t stack = {.ss_sp = (char *)t - STACKS_SIZE, .ss_size = SIGNAL_STACK_SIZE};
    t->signals.engine_stack = stack;
    SYS(sigaltstack, &stack);
    t->shared->pid = (uint32_t)SYS(getpid);
    t->shared->tid = (uint32_t)SYS(gettid);
    t->shared->attention |= ATTENTION_CONTROL | ATTENTION_STOP;
    t->shared->state = THREAD_RUNNING;
    simulation_begin(t);
    timing_start(t);
}

void thread_note_name(struct thread *t) {
    if (t == thread_current()) {
        SYS(prctl, PR_GET_NAME, t->shared->name);
        return;
    }
    char path[48], name[sizeof t->shared->name] = {0};
    text_format(path, sizeof path, "/proc/self/task/%u/comm", t->shared->tid);
    long fd = SYS(open, path, O_RDONLY | O_CLOEXEC), length = SYS(read, fd, name, sizeof name);
    SYS(close, fd);
    if (length > 0) {
        name[length - 1] = '\0';
        memcpy(t->shared->name, name, sizeof name);
    }
}

void thread_end(struct thread *t) {
    calls_leave_all(t);
    engine.threads_alive -= t->shared->number != 0;
    t->shared->state = THREAD_DEAD;
    if (t->is_reusable)
        return;
    struct thread **link = &engine.threads;
    while (*link != t)
        link = &(*link)->next;
    *link = t->next;
    t->next = leaving;
    leaving = t;
    send_thread_record(RECORD_THREAD_END, t);
}

void thread_choose_view(struct thread *t, int view) {
    const struct cpu *from = t->cpu;
    const struct thread_block *from_block = thread_view_block(t);
    bool is_new = !t->views[view];
    if (is_new)
        t->views[view] = cpu_in(pages_map(view_size()));
    t->cpu = t->views[view];
    uint32_t next_counter = t->cpu->next_counter;
    *t->cpu = *from;
    t->cpu->next_counter = next_counter;
    memcpy(thread_view_block(t)->totals, from_block->totals, sizeof from_block->totals);
    if (is_new) {
        simulation_map_view(t);
        contexts_start(t);
    }
}

void thread_load_gs(const struct thread *t) {
    if (cpu_features.has_gs_base_instructions)
        __asm__ volatile("wrgsbase %0" ::"r"(thread_view_block(t)) : "memory");
    else
        SYS(arch_prctl, ARCH_SET_GS, thread_view_block(t));
}

void thread_clear_counters(struct thread *t) {
    struct cpu *current = t->cpu;
    for (int view = 0; view < 2; view++) {
        if (!(t->cpu = t->views[view]))
            continue;
        size_t size = align_up(8 * counters_in_use(t), PAGE);
        if (SYS(madvise, thread_counters(t), size,
                view == VIEW_COUNTED ? MADV_REMOVE : MADV_DONTNEED))
            memset(thread_counters(t), 0, size);
        contexts_start(t);
    }
    t->cpu = current;
}

void thread_take_registers(struct thread *t, unsigned mode) {
    for (unsigned left = borrowed_in(mode); left; left &= left - 1)
        t->gpr[__builtin_ctz(left)] = t->cpu->simulation.borrowed[__builtin_ctz(left) - R8];
    if (!(mode & MODE_GUEST_R10)) {
        t->cpu->frame = (struct frame *)t->gpr[FRAME_GPR];
        t->gpr[FRAME_GPR] = t->cpu->guest_r10;
    }
    if (!(mode & MODE_GUEST_R11)) {
        t->cpu->clock = (int64_t)t->gpr[CLOCK_GPR];
        t->gpr[CLOCK_GPR] = t->cpu->guest_r11;
    }
}

void thread_give_registers(struct thread *t, unsigned mode) {
    memcpy(t->cpu->simulation.borrowed, t->gpr + R8, sizeof t->cpu->simulation.borrowed);
    if (!(mode & MODE_GUEST_R10)) {
        t->cpu->guest_r10 = t->gpr[FRAME_GPR];
        t->gpr[FRAME_GPR] = (uint64_t)t->cpu->frame;
    }
    if (!(mode & MODE_GUEST_R11)) {
        t->cpu->guest_r11 = t->gpr[CLOCK_GPR];
        t->gpr[CLOCK_GPR] = (uint64_t)t->cpu->clock;
    }
}
