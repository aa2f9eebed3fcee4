#include "engine/translate/layout/heat.h"

#include "engine/count/contexts.h"
#include "engine/translate/code_cache.h"

enum {
    MOST_THREADS_ASKED = 8,
    BUSY_SHARE = 16, /* of the asking thread's instructions */
    HOT_RUNS = 32,
    HIGH_SHARE = 2000, /* one in so many of all paths' runs */
    ALL_VOTES = 1 << 20,
};

/* What is known of an instruction. It stands until a later layout has seen the instruction run, so
 * a phase that comes back finds its code laid out. */
union votes {
    struct {
        int32_t count : 24; /* for jumping, less those against; or for an indirect target */
        uint32_t epoch : 6, is_known : 1, is_high : 1;
    };
    uint32_t bits;
};

/* The translator asks about adjacent instructions, so their votes lie together. */
enum { STRETCH = 64 };
struct stretch {
    union votes votes[STRETCH]; /* by byte */
};

enum tag { TAG_STRETCH /* its index plus 1 */, TAG_TARGET, TAG_TARGET_VOTES };

struct path_end {
    uint32_t fragment;
    counter_id counter;
    uint32_t target; /* its low half */
    uint8_t executed;
    bool has_low_target;
};

static int64_t *context_runs; /* by ordinal: the sums of counters that are kept by context */
static struct map heats;
static VECTOR(struct stretch) stretches;
static uint32_t epoch = 1; /* goes up whenever translations are recycled */

void heat_add_path(const struct fragment *fragment, uint32_t executed, uint64_t target,
                   counter_id counter) {
    VECTOR_PUSH(&carried.path_ends,
                (struct path_end){code_cache_offset(fragment), counter, (uint32_t)target,
                                  (uint8_t)executed, target <= UINT32_MAX});
}

static int64_t *all_context_runs(void) {
    if (!context_runs)
        context_runs = pages_map(engine.room.ordinals * sizeof *context_runs);
    return context_runs;
}

void heat_add_runs(uint32_t ordinal, int64_t runs) {
    all_context_runs()[ordinal] += runs;
}

int64_t heat_instructions_run(const struct thread *t) {
    return t->cpu->clock - t->heat.first_clock;
}

void heat_notice_recycling(struct thread *t) {
    int64_t clock = t->cpu->clock;
    if (t->heat.epoch != epoch)
        t->heat = (struct thread_heat){.epoch = epoch, .first_clock = clock, .clock = clock};
}

struct busy_threads {
    const struct thread *items[MOST_THREADS_ASKED];
    size_t count;
};

static struct busy_threads find_busy_threads(const struct thread *t) {
    struct busy_threads busy = {{t}, 1};
    for (const struct thread *each = engine.threads; each && busy.count < MOST_THREADS_ASKED;
         each = each->next)
        if (each != t && each->heat.epoch == epoch &&
            heat_instructions_run(each) > heat_instructions_run(t) / BUSY_SHARE)
            busy.items[busy.count++] = each;
    return busy;
}

static int64_t runs_of(const struct busy_threads *busy, counter_id counter) {
    if (counter_is_by_context(counter))
        return context_runs ? context_runs[counter_ordinal(counter)] : 0;
    int64_t runs = 0;
    for (size_t i = 0; i < busy->count; i++)
        runs += thread_counters(busy->items[i])[counter.bits];
    return runs;
}

static int64_t runs_of_all(const struct busy_threads *busy) {
    int64_t runs = 0;
    for (size_t i = 0; i < carried.path_ends.count; i++)
        runs += runs_of(busy, carried.path_ends.items[i].counter);
    return runs;
}

int64_t heat_count_unforeseen(const struct thread *t) {
    size_t size = (carried.ordinals_taken + 1) * sizeof *context_runs;
    int64_t *flushed = memcpy(heap_alloc(size), all_context_runs(), size), instructions = 0;
    contexts_report_heat(t);
    struct busy_threads busy = {{t}, 1};
    int64_t high = runs_of_all(&busy) / HIGH_SHARE;
    for (const struct path_end *end = carried.path_ends.items;
         end < carried.path_ends.items + carried.path_ends.count; end++) {
        int64_t runs = runs_of(&busy, end->counter);
        const struct fragment *f = code_cache_at(end->fragment);
        if (runs >= HOT_RUNS &&
            (runs > 2 * high ? !heat_is_high(f->pc) : heat_at(f->pc) == HEAT_UNKNOWN))
            instructions += runs * (f->before + end->executed);
    }
    memcpy(context_runs, flushed, size);
    heap_free(flushed, size);
    return instructions;
}

/* Drops the count of an earlier layout. */
static union votes *renewed(union votes *votes) {
    union votes none = {.epoch = epoch, .is_known = true, .is_high = votes->is_high};
    if (votes->epoch != none.epoch || !votes->is_known)
        *votes = none;
    return votes;
}

static union votes votes_at(uint64_t pc) {
    uint32_t known = map_get(&heats, pc / STRETCH, TAG_STRETCH);
    return known ? stretches.items[known - 1].votes[pc % STRETCH] : (union votes){.bits = 0};
}

static void vote(uint64_t pc, int32_t for_jumping) {
    uint32_t *known = map_at(&heats, pc / STRETCH, TAG_STRETCH);
    if (!*known) {
        VECTOR_PUSH(&stretches, (struct stretch){0});
        *known = (uint32_t)stretches.count;
    }
    union votes *votes = renewed(&stretches.items[*known - 1].votes[pc % STRETCH]);
    votes->count = MIN(MAX(votes->count + for_jumping, -ALL_VOTES), ALL_VOTES);
    votes->is_high |= MAX(votes->count, -votes->count) > ALL_VOTES / HIGH_SHARE;
}

static void note_target(uint64_t pc, uint64_t target, int32_t count) {
    union votes *most = renewed((union votes *)map_at(&heats, pc, TAG_TARGET_VOTES));
    if (count <= most->count || target > UINT32_MAX)
        return;
    most->count = count;
    *map_at(&heats, pc, TAG_TARGET) = (uint32_t)target;
}

static void measure_path(const struct path_end *end, int32_t votes) {
    uint32_t executed = end->executed;
    uint64_t target = end->has_low_target ? end->target : UINT64_MAX;
    for (const struct fragment *f = code_cache_at(end->fragment), *parent; f; f = parent) {
        uint64_t pc = f->pc;
        for (uint32_t i = 0; i < executed; pc += f->lengths[i++]) {
            bool is_last = i + 1 == executed;
            bool jumps = is_last && target && target != pc + f->lengths[i];
            vote(pc, jumps ? votes : -votes);
            if (jumps && f->ends_indirect && executed == f->count)
                note_target(pc, target, votes);
        }
        target = f->pc;
        parent = code_cache_at(f->parent);
        executed = parent ? f->before - parent->before : 0;
    }
}

static int32_t votes_for(int64_t runs, int64_t all_runs) {
    return 1 + (int32_t)(runs < INT64_MAX / ALL_VOTES ? runs * ALL_VOTES / all_runs
                                                      : runs / (all_runs / ALL_VOTES));
}

void heat_measure(const struct thread *t) {
    struct busy_threads busy = find_busy_threads(t);
    epoch++;
    for (size_t i = 0; i < busy.count; i++)
        contexts_report_heat(busy.items[i]);
    int64_t all_runs = runs_of_all(&busy);
    for (const struct path_end *end = carried.path_ends.items;
         end < carried.path_ends.items + carried.path_ends.count; end++) {
        int64_t runs = runs_of(&busy, end->counter);
        if (runs >= HOT_RUNS && runs <= all_runs)
            measure_path(end, votes_for(runs, all_runs));
    }
    carried.path_ends.count = 0;
    if (context_runs)
        pages_zero(context_runs, (carried.ordinals_taken + 1) * sizeof *context_runs);
}

enum heat heat_at(uint64_t pc) {
    union votes votes = votes_at(pc);
    return !votes.is_known ? HEAT_UNKNOWN : votes.count > 0 ? HEAT_JUMPS : HEAT_GOES_ON;
}

bool heat_is_high(uint64_t pc) {
    return votes_at(pc).is_high;
}

uint64_t heat_target_of(uint64_t pc) {
    return map_get(&heats, pc, TAG_TARGET);
}
