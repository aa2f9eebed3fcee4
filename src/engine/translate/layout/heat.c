#include "engine/translate/layout/heat.h"

#include "engine/count/contexts.h"
#include "engine/runtime/recycle.h"
#include "engine/translate/code_cache.h"

enum {
    /* Running so many instructions takes a few times as long as translating a byte of the cache. */
    INSTRUCTIONS_PER_BYTE = 400,
    SIMULATED_PER_BYTE = 10,
    FIRST_INSTRUCTIONS = 100 * 1000 * 1000,
    FEWEST_BETWEEN_LOOKS = FIRST_INSTRUCTIONS / 4,
    LOOK_GROWTH = 8, /* the time since the last layout grows by one part in so many between looks */
    UNFORESEEN_SHARE = 8, /* of the instructions since the last look */
    /* Once layouts have taken one part in so many of the clock, the next waits until that has grown
       by the second. */
    SPENT_SHARE = 6,
    GROWTH = 4,
    TRIFLING_SHARE = 32,
    THREADS_PER_TRANSLATION = 8, /* harvesting so many takes as long as translating their code */
    MOST_THREADS_ASKED = 8,
    BUSY_SHARE = 16, /* of the asking thread's instructions */
    /* While the code grows by less than one part in so many between looks, a layout is taken to
       cost one part in the second; once it has been so for that long. */
    SETTLED_GROWTH = 128,
    SETTLED_SHARE = 10,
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
static struct {
    int64_t instructions; /* that the threads which asked for them had run in between */
    int64_t price;        /* of the last one */
    int64_t spent;        /* on translating again, before that */
    int64_t forced_clock; /* of the last one, with ARCPROF_LAYOUT_AFTER */
} layouts;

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

/* With the current translations. */
static int64_t instructions_run(const struct thread *t) {
    return t->cpu->clock - t->heat.first_clock;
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
            instructions_run(each) > instructions_run(t) / BUSY_SHARE)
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

/* The recorder harvests every thread at a layout, and each thread looks for itself. */
static int64_t factor_for_threads(void) {
    return 1 + engine.threads_alive / THREADS_PER_TRANSLATION;
}

static int64_t price_in_instructions(void) {
    int64_t per_byte = simulates(EVENTS_CACHE) ? SIMULATED_PER_BYTE : INSTRUCTIONS_PER_BYTE;
    return per_byte * (int64_t)code_cache_code_size() * factor_for_threads();
}

static int64_t runs_of_all(const struct busy_threads *busy) {
    int64_t runs = 0;
    for (size_t i = 0; i < carried.path_ends.count; i++)
        runs += runs_of(busy, carried.path_ends.items[i].counter);
    return runs;
}

/* The instructions that the thread has run in code that is hot now, and was not laid out as such.
 */
static int64_t count_unforeseen(const struct thread *t) {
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

/* What a layout has cost shows only later: the code that was there both before it and after it. */
static int64_t spent_on_layouts(void) {
    return layouts.spent + MIN(layouts.price, price_in_instructions());
}

/* A program that has stopped meeting new code has settled down in a small part of it, and only that
 * will be translated again. After the first layout, another is for a new phase; or, if it costs
 * a trifle, for branches that may have changed their ways. */
static bool layout_pays(struct thread *t) {
    struct thread_heat before = t->heat, *now = &t->heat;
    now->clock = t->cpu->clock;
    size_t size = now->code_size = code_cache_code_size();
    if (engine.config.layout_after)
        return true;
    if (size - before.code_size >= size / SETTLED_GROWTH)
        now->growth_clock = now->clock;
    int64_t price = price_in_instructions();
    if (now->clock - now->growth_clock >= price / SETTLED_SHARE)
        price /= SETTLED_SHARE;
    int64_t all = layouts.instructions + instructions_run(t);
    bool has_grown = all >= GROWTH * layouts.instructions;
    if (instructions_run(t) < price || (!has_grown && spent_on_layouts() > all / SPENT_SHARE))
        return false;
    if (!layouts.instructions || (has_grown && instructions_run(t) / TRIFLING_SHARE > price))
        return true;
    now->unforeseen = count_unforeseen(t);
    return now->unforeseen >= MAX(price, FEWEST_BETWEEN_LOOKS) &&
           now->unforeseen - before.unforeseen >= (now->clock - before.clock) / UNFORESEEN_SHARE;
}

static int64_t clock_of_next_look(const struct thread *t) {
    /* Periodic dumps would move, and the last level's lines would lose their owners' counters. */
    if (engine.config.dump_every_blocks || engine.config.events & EVENTS_USE || !thread_is_own(t))
        return INT64_MAX;
    if (engine.config.layout_after)
        return MAX((int64_t)engine.config.layout_after, GROWTH * layouts.forced_clock);
    const struct thread_heat *heat = &t->heat;
    int64_t step = MAX(FEWEST_BETWEEN_LOOKS * factor_for_threads(),
                       (heat->clock - heat->first_clock) / LOOK_GROWTH);
    return MAX(heat->clock + step, layouts.instructions ? 0 : FIRST_INSTRUCTIONS);
}

void heat_check(struct thread *t) {
    int64_t clock = t->cpu->clock;
    if (t->heat.epoch != epoch)
        t->heat = (struct thread_heat){.epoch = epoch, .first_clock = clock, .clock = clock};
    if (clock >= clock_of_next_look(t) && !recycle_is_wanted() && layout_pays(t)) {
        layouts.spent = spent_on_layouts();
        layouts.price = price_in_instructions();
        layouts.instructions += instructions_run(t);
        layouts.forced_clock = clock;
        recycle_ask(RECYCLE_HOT_LAYOUT);
    }
    t->cpu->layout_clock = clock_of_next_look(t);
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
