#include "engine/runtime/thread.h"

#include "engine/count/calls.h"
#include "engine/count/collect.h"
#include "engine/count/contexts.h"
#include "engine/count/time/timing.h"
#include "engine/runtime/base/limits.h"
#include "engine/runtime/channel.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

/* A process may have only so many mappings, so a thread takes two. The private one has the part of
 * its counted view that lies under the block, whose start may get huge pages, and amid that its
 * signal stack, its engine stack and the struct. The shared one has the block, as far as the first
 * frames unless addresses are scarce. */
enum {
    SIGNAL_STACK_SIZE = 48 * KIB,
    STACKS_SIZE = SIGNAL_STACK_SIZE + 80 * KIB - 2 * KIB, /* the struct shares the hottest page */
    THREAD_SIZE =
        (STACKS_SIZE + sizeof(struct thread) + LARGEST_PAGE - 1) / LARGEST_PAGE * LARGEST_PAGE,
};

enum { MOST_COUNTERS = 16 * MIB };
_Static_assert(THREAD_COUNTERS + 12 * (uint64_t)MOST_COUNTERS <= THREAD_FRAMES,
               "and half as many words of entries lie under the frames");

void threads_plan_room(void) {
    size_t counters = engine.address_limit != UINT64_MAX ? MIB : MOST_COUNTERS;
    engine.room.counters = counters;
    engine.room.ordinals = counters / 16;
    engine.room.entry_words = has_contexts() ? counters / 2 : 0;
}

/* The part of a view that lies under its block. */
static size_t private_size(void) {
    return contexts_private_size() + THREAD_SIZE + SIMULATION_SIZE + MAX_ACTIVE_BYTES +
           LARGEST_PAGE;
}

int32_t thread_links_offset(void) {
    return -(int32_t)private_size();
}

static bool maps_first_frames(void) {
    return engine.address_limit == UINT64_MAX;
}

static size_t shared_size(void) {
    return maps_first_frames()
               ? THREAD_FRAMES + FIRST_FRAMES_SIZE + page_size
               : THREAD_COUNTERS + 8 * (engine.room.counters + engine.room.entry_words);
}

static size_t view_size(void) {
    return private_size() + shared_size();
}

static void place_view(struct thread_view *view, char *start) {
    view->start = start;
    view->cpu = (struct cpu *)(start + private_size()) - 1;
}

static void enter_view(struct thread *t, int view) {
    t->view = &t->views[view];
    t->cpu = t->view->cpu;
}

struct thread *thread_create(void) {
    char *mapping = pages_map(view_size());
    SYS(madvise, mapping, view_size(), MADV_NOHUGEPAGE);
    struct thread *t = (struct thread *)(mapping + contexts_private_size() + STACKS_SIZE);
    t->settings = &engine.settings;
    t->stack_top = t;
    place_view(&t->views[VIEW_COUNTED], mapping);
    enter_view(t, VIEW_COUNTED);
    t->cpu->self = t;
    t->cpu->stack = (uint64_t)t->stack_top;
    t->cpu->enter = switch_enter;
    t->cpu->follow_link = switch_follow_link;
    t->cpu->simulate = switch_simulate;
    t->cpu->follow_allocator = switch_follow_allocator;
    t->block = channel_take_block();
    t->shared = channel_map(t->cpu + 1, t->block, 0, shared_size());
    limits_note_own((int64_t)shared_size(), false);
    t->shared->is_collecting = true;
    thread_set_state(t, THREAD_PARKED);
    simulation_map_view(t);
    data_create_thread(t);
    contexts_start(t);
    calls_start(t, maps_first_frames() ? (uint8_t *)t->shared + THREAD_FRAMES : NULL);
    return t;
}

void thread_begin_record(enum record_type type, const struct thread *t) {
    struct record_thread *record = channel_begin(type, sizeof *record);
    record->block = t->block;
    record->pid = engine.pid;
    record->number = t->number;
}

void thread_announce(struct thread *t, bool is_borrower) {
    t->number = is_borrower ? 0 : ++engine.threads_started;
    t->shared->lifetimes = t->lifetimes = 1;
    t->is_reusable = is_borrower || t->number > engine.config.separate_threads;
    t->next = engine.threads;
    if (t->next)
        t->next->previous = t;
    engine.threads = t;
    engine.threads_alive += !is_borrower;
    thread_begin_record(RECORD_THREAD_START, t);
    channel_commit();
}

void thread_destroy(struct thread *t) {
    calls_free(t);
    cache_model_release(t->caches);
    data_destroy_thread(t);
    if (t->views[VIEW_DISCARDED].start)
        pages_unmap(t->views[VIEW_DISCARDED].start, view_size());
    limits_note_own(-(int64_t)shared_size(), false);
    pages_unmap(t->views[VIEW_COUNTED].start, view_size());
}

/* Threads that have ended and handed their blocks back, but may still be on their stacks. */
static struct thread *leaving;
/* By whether they were borrowers: listed threads that have ended, and wait to be used again. */
static struct thread *spares[2];

/* Takes the first thread of a list that has left its stacks. */
static struct thread *take_gone(struct thread **link) {
    while (*link && !(*link)->is_gone)
        link = &(*link)->next_ended;
    struct thread *t = *link;
    if (t)
        *link = t->next_ended;
    return t;
}

static void add_ended(struct thread **list, struct thread *t) {
    t->next_ended = *list;
    *list = t;
}

struct thread *thread_obtain(bool is_borrower) {
    struct thread *t;
    while ((t = take_gone(&leaving)))
        thread_destroy(t);
    if (!(t = take_gone(&spares[is_borrower]))) {
        thread_announce(t = thread_create(), is_borrower);
        return t;
    }
    t->is_gone = false;
    t->tid = 0;
    t->lifetimes++;
    thread_set_state(t, THREAD_PARKED);
    engine.threads_alive += !is_borrower;
    return t;
}

void thread_give_back(struct thread *t) {
    t->lifetimes--;
    engine.threads_alive -= t->number != 0;
    thread_set_state(t, THREAD_DEAD);
    t->is_gone = true;
    add_ended(&spares[t->number == 0], t);
}

void threads_forget_all(void) {
    for (struct thread *t; (t = engine.threads);) {
        engine.threads = t->next;
        thread_destroy(t);
    }
    for (struct thread *t; (t = leaving);) {
        leaving = t->next_ended;
        thread_destroy(t);
    }
    spares[0] = spares[1] = NULL;
    engine.threads_started = engine.threads_alive = 0;
}

void thread_begin(struct thread *t) {
    arch_load_view(t);
    stack_t stack = {.ss_sp = (char *)t - STACKS_SIZE, .ss_size = SIGNAL_STACK_SIZE};
    t->signals.engine_stack = stack;
    SYS(sigaltstack, &stack);
    t->pid = (uint32_t)SYS(getpid);
    t->shared->tid = t->tid = (uint32_t)SYS(gettid);
    t->shared->attention |= ATTENTION_CONTROL | ATTENTION_STOP;
    thread_set_state(t, THREAD_RUNNING);
    arch_begin_thread(t);
    simulation_begin(t);
    data_begin_thread(t);
    timing_start(t);
    collect_begin_thread(t);
    allocations_begin_thread(t);
}

void thread_note_name(struct thread *t) {
    if (t == arch_current_thread()) {
        SYS(prctl, PR_GET_NAME, t->shared->name);
        return;
    }
    if (t->is_reusable) /* its costs are not shown apart */
        return;
    char path[48], name[sizeof t->shared->name + 1] = {0};
    text_format(path, sizeof path, "/proc/self/task/%u/comm", t->tid);
    size_t length = file_read_start(path, name, sizeof name);
    if (length > 0) {
        name[length - 1] = '\0';
        memcpy(t->shared->name, name, sizeof t->shared->name);
    }
}

void thread_end(struct thread *t) {
    collect_end_thread(t);
    simulation_settle(t, false);
    calls_leave_all(t);
    allocations_end_thread(t);
    engine.threads_alive -= t->number != 0;
    thread_set_state(t, THREAD_DEAD);
    add_ended(t->is_reusable ? &spares[t->number == 0] : &leaving, t);
    if (t->is_reusable)
        return;
    *(t->previous ? &t->previous->next : &engine.threads) = t->next;
    if (t->next)
        t->next->previous = t->previous;
    thread_begin_record(RECORD_THREAD_END, t);
    channel_commit();
}

void thread_choose_view(struct thread *t, int view) {
    const struct cpu *from = t->cpu;
    const struct thread_block *from_block = thread_view_block(t);
    bool is_new = !t->views[view].start;
    if (is_new)
        place_view(&t->views[view], pages_map(view_size()));
    enter_view(t, view);
    *t->cpu = *from;
    data_follow_view(t);
    memcpy(thread_view_block(t)->totals, from_block->totals, sizeof from_block->totals);
    if (is_new) {
        simulation_map_view(t);
        contexts_start(t);
    }
}

void thread_clear_counters(struct thread *t) {
    data_forget_sites(t);
    int current = thread_is_counted(t) ? VIEW_COUNTED : VIEW_DISCARDED;
    size_t size = align_up(8 * (uint64_t)carried.counters_taken, page_size);
    for (int view = 0; view < VIEWS; view++) {
        if (!t->views[view].start)
            continue;
        enter_view(t, view);
        (view == VIEW_COUNTED ? pages_zero_shared : pages_zero)(thread_counters(t), size);
        thread_view_block(t)->slow_calls = 0;
        contexts_start(t);
    }
    enter_view(t, current);
}
