#include "engine/data/data.h"

#include "engine/allocations/block_table.h"
#include "engine/data/address_map.h"
#include "engine/data/sharing.h"
#include "engine/runtime/channel.h"
#include "engine/translate/code_cache.h"
#include "engine/translate/memory/objects.h"

#include <sys/mman.h>

enum { BUCKET_BITS = 16, BUCKETS_SIZE = sizeof(uint32_t) << BUCKET_BITS, LARGEST_STACK = 1 << 30 };

enum { RECENT_MISSES_SIZE = sizeof(struct recent_miss) << RECENT_MISS_BITS };

static struct recent_miss *no_misses;
static struct datum_accesses *discarded; /* by all threads that are not collecting */
static uint64_t stack_tops[FIRST_GLOBAL_ID];

void data_start(void) {
    if (!names_data())
        return;
    if (engine.address_limit != UINT64_MAX)
        engine_fail(
            "--data and --sharing reserve hundreds of GB of addresses, of which they use little; "
            "lift the limit on them (ulimit -v, ulimit -d).");
    address_map_create();
    no_misses = pages_map(RECENT_MISSES_SIZE);
    discarded = pages_map(DATUM_IDS * sizeof *discarded);
}

static struct datum_accesses *accesses_of_view(const struct thread *t) {
    return thread_is_counted(t) ? t->data.block->accesses : discarded;
}

void data_follow_view(struct thread *t) {
    if (!names_data())
        return;
    t->cpu->data.reads = &accesses_of_view(t)->reads;
    t->cpu->data.writes = &accesses_of_view(t)->writes;
    t->cpu->data.recent_misses = thread_is_counted(t) ? t->data.recent_misses : no_misses;
}

void data_forget_sites(struct thread *t) {
    if (names_data())
        pages_zero(t->data.recent_misses, RECENT_MISSES_SIZE);
}

int64_t **data_recent_miss(struct thread *t, uint32_t site, uint32_t datum) {
    datum *= sizeof(struct datum_accesses);
    struct recent_miss *recent =
        &t->data.recent_misses[(site + datum) * RECENT_MISS_MULTIPLIER >> (32 - RECENT_MISS_BITS)];
    if (recent->site != site || recent->datum != datum)
        *recent = (struct recent_miss){site, datum, NULL};
    return &recent->counts;
}

void data_create_thread(struct thread *t) {
    if (!names_data())
        return;
    t->data.block = channel_map(NULL, t->block, THREAD_DATA, sizeof *t->data.block);
    t->data.block->row_count = FIRST_DATA_ROW;
    t->data.buckets = pages_map(BUCKETS_SIZE);
    t->data.recent_misses = pages_map(RECENT_MISSES_SIZE);
    t->cpu->data.pages = (uint64_t)address_map.pages / sizeof *address_map.pages;
    t->cpu->data.cells = (uint64_t)address_map.cells / sizeof *address_map.cells;
    data_follow_view(t);
    sharing_create_thread(t);
}

void data_destroy_thread(struct thread *t) {
    if (!names_data())
        return;
    pages_unmap(t->data.block, sizeof *t->data.block);
    pages_unmap(t->data.buckets, BUCKETS_SIZE);
    pages_unmap(t->data.recent_misses, RECENT_MISSES_SIZE);
    sharing_destroy_thread(t);
}

uint32_t data_stack_id(const struct thread *t) {
    return FIRST_STACK_ID + (t->number > engine.config.separate_threads ? 0 : MAX(t->number, 1));
}

static void find_mapping_start(uint64_t start, uint64_t end, void *context) {
    uint64_t *address = context;
    if (start < *address && *address <= end)
        *address = start;
}

/* clone() tells only a stack's top. It reaches down to its guard page, or to another datum. */
static uint64_t guess_stack_low(uint64_t top) {
    uint64_t least = top, low = top;
    mappings_visit(find_mapping_start, &least);
    while (low > least && top - low < LARGEST_STACK && address_map_get(low - 1) < FIRST_GLOBAL_ID)
        low = align_down(low - 1, MAP_PAGE);
    return low;
}

void data_begin_thread(struct thread *t) {
    if (!names_data() || !t->number)
        return;
    uint64_t top = t->stack_high, low = t->stack_low < top ? t->stack_low : guess_stack_low(top);
    address_map_set(top - MIN(top - low, LARGEST_STACK), top, data_stack_id(t), SCALE_WORD);
    stack_tops[data_stack_id(t)] = top;
    sharing_begin_thread(t);
}

void data_note_object(const struct mapped_object *object) {
    struct global_table table = object->globals;
    if (!table.count)
        return;
    size_t size = table.count * sizeof(struct global_range);
    struct global_range *ranges = channel_map(NULL, table.block, 0, size);
    for (uint32_t i = 0; i < table.count; i++) {
        uint64_t start = ranges[i].address + object->bias;
        address_map_set(start, start + ranges[i].size, table.first_id + i, SCALE_BYTE);
    }
    pages_unmap(ranges, size);
}

void data_forget_range(uint64_t start, uint64_t end) {
    if (names_data() && start % page_size == 0)
        address_map_set(start, end, DATUM_NONE, SCALE_WORD);
}

void data_replace_block(const struct live_block *old, const struct live_block *made) {
    if (!names_data())
        return;
    uint64_t old_end = old->start + old->size, end = made->start + made->size;
    uint32_t id = FIRST_HEAP_ID + made->stack;
    /* A block that grows a little at a time must not cost its whole size each time. */
    if (old->start == made->start && old->stack == made->stack && old->size && old_end <= end) {
        address_map_set(align_up(old_end, sizeof(uint64_t)), end, id, SCALE_WORD);
        return;
    }
    if (old->start)
        address_map_clear(old->start, old_end, FIRST_HEAP_ID + old->stack);
    if (made->start)
        address_map_set_block(made->start, end, id);
}

void data_count_accesses(struct thread *t, uint64_t address, uint32_t size, uint64_t count,
                         bool is_write, int sign) {
    while (engine.config.counts_data && count) {
        uint64_t some = MIN(count, (address_map_span(address) + size - 1) / size);
        struct datum_accesses *accesses = &accesses_of_view(t)[address_map_get(address)];
        *(is_write ? &accesses->writes : &accesses->reads) += sign * (int64_t)some;
        address += some * size;
        count -= some;
    }
}

static int64_t offset_in_datum(uint32_t datum, uint64_t address) {
    if (datum < FIRST_GLOBAL_ID)
        return (int64_t)(address - stack_tops[datum]);
    return (int64_t)(address - address_map_start(address));
}

static bool is_same_site(const struct data_site *a, const struct data_site *b) {
    return a->pc == b->pc && a->datum == b->datum && a->address == b->address &&
           a->func == b->func && a->size == b->size && a->is_write == b->is_write;
}

static int64_t *add_row(struct thread_data *data, uint32_t *bucket, const struct data_site *site) {
    struct data_block *block = data->block;
    uint32_t id = block->row_count;
    if (id >= MOST_DATA_ROWS || (site->size && data->move_rows == MOST_MOVE_ROWS))
        return block->rows[site->size ? ROW_OF_OTHER_MOVES : ROW_OF_OTHER_MISSES].counts;
    struct data_row *row = &block->rows[id];
    row->site = *site;
    row->offset = site->size ? offset_in_datum(site->datum, site->address) : 0;
    row->earlier = *bucket;
    data->move_rows += site->size != 0;
    atomic_store_explicit(&block->row_count, (*bucket = id) + 1, memory_order_release);
    return row->counts;
}

int64_t *data_counts_at(struct thread *t, const struct fragment *fragment, uint32_t index,
                        struct data_site site) {
    if (!thread_is_counted(t))
        return NULL;
    site.pc = fragment->stub ? fragment->stub->site : fragment_address(fragment, index);
    site.func = fragment->func->id;
    uint64_t key = site.pc ^ (uint64_t)site.datum << 24 ^ site.address << 12;
    uint32_t *bucket = &t->data.buckets[key * 0x9e3779b97f4a7c15U >> (64 - BUCKET_BITS)];
    struct data_row *rows = t->data.block->rows;
    /* The program may have written over a link, but cannot make the search go on for ever. */
    for (uint32_t id = *bucket; id; id = rows[id].earlier < id ? rows[id].earlier : 0)
        if (is_same_site(&rows[id].site, &site))
            return rows[id].counts;
    return add_row(&t->data, bucket, &site);
}
