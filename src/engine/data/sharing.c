#include "engine/data/sharing.h"

#include "engine/data/address_map.h"
#include "engine/runtime/recycle.h"
#include "engine/runtime/thread.h"

enum { WORDS = SHARED_LINE / 8 };

#define READ(atomic) atomic_load_explicit(&(atomic), memory_order_relaxed)

/* Others may be snooping, so it is never unmapped, but waits for a later thread. */
struct line_holder {
    struct held_line lines[1 << HELD_LINE_BITS];
    struct line_holder *next;
    _Atomic bool is_taken;
};

/* A bit for each byte of a line. */
struct used_bytes {
    uint64_t read, written;
};

static struct line_holder *_Atomic holders;
static bool has_had_threads;

bool sharing_is_watched(void) {
    return has_had_threads && engine.is_instrumenting;
}

void sharing_expect_thread(void) {
    if (engine.config.finds_sharing && !has_had_threads) {
        has_had_threads = true;
        recycle_ask(RECYCLE_SECOND_THREAD);
    }
}

static void empty(struct line_holder *holder) {
    pages_zero(holder->lines, sizeof holder->lines);
}

void sharing_create_thread(struct thread *t) {
    if (!engine.config.finds_sharing)
        return;
    struct line_holder *holder = holders;
    while (holder && holder->is_taken)
        holder = holder->next;
    if (holder) {
        empty(holder);
    } else {
        holder = pages_map(sizeof *holder);
        holder->next = holders;
        holders = holder;
    }
    holder->is_taken = true;
    t->data.holder = holder;
    t->cpu->data.held_lines = holder->lines;
}

void sharing_begin_thread(struct thread *t) {
    if (t->data.holder && t->lifetimes > 1)
        empty(t->data.holder);
}

void sharing_destroy_thread(struct thread *t) {
    if (t->data.holder)
        t->data.holder->is_taken = false;
}

static uint64_t bits_of(_Atomic uint64_t *bytes) {
    uint64_t bits = 0;
    for (int word = 0; word < WORDS; word++)
        bits |= (READ(bytes[word]) & 0x8040201008040201U) * 0x0101010101010101U >> 56 << 8 * word;
    return bits;
}

static struct used_bytes use_of(struct held_line *held) {
    return (struct used_bytes){bits_of(held->used[USE_READ]), bits_of(held->used[USE_WRITE])};
}

/* Sets the bytes of `bits`, and clears the others unless it `keeps` them. */
static void note_bytes(_Atomic uint64_t *bytes, uint64_t bits, bool keeps) {
    for (int word = 0; word < WORDS; word++, bits >>= 8) {
        uint64_t spread = (bits & 0xff) * 0x0101010101010101U & 0x8040201008040201U;
        uint64_t ones = ((spread + 0x7f7f7f7f7f7f7f7fU) >> 7 & 0x0101010101010101U) * 0xff;
        atomic_store_explicit(&bytes[word], ones | (keeps ? READ(bytes[word]) : 0),
                              memory_order_relaxed);
    }
}

static void take_permit(_Atomic uint64_t *permit, uint64_t line) {
    if (READ(*permit) == line)
        atomic_compare_exchange_strong(permit, &line, 0);
}

/* Takes from the other threads what conflicts with this use, and returns what they did with it. */
static struct used_bytes snoop(const struct line_holder *own, size_t slot, uint64_t line,
                               bool is_write) {
    struct used_bytes all = {0};
    for (struct line_holder *holder = holders; holder; holder = holder->next) {
        struct held_line *held = &holder->lines[slot];
        if (holder == own || !READ(holder->is_taken) || held->permits[USE_READ] != line)
            continue;
        struct used_bytes use = use_of(held);
        all.written |= use.written;
        take_permit(&held->permits[USE_WRITE], line);
        if (is_write) {
            all.read |= use.read;
            take_permit(&held->permits[USE_READ], line);
        }
    }
    return all;
}

enum move { MOVE_NONE, MOVE_FALSE, MOVE_TRUE };

static enum move use_line(struct line_holder *own, uint64_t line, uint64_t bits, bool is_write) {
    size_t slot = line_hash(line, SHARED_LINE, HELD_LINE_BITS);
    struct held_line *held = &own->lines[slot];
    if (READ(held->permits[is_write]) == line) {
        note_bytes(held->used[is_write], bits, true);
        return MOVE_NONE;
    }
    bool had_it = held->line == line, has_it = READ(held->permits[USE_READ]) == line;
    struct used_bytes mine = had_it ? use_of(held) : (struct used_bytes){0};
    *(is_write ? &mine.written : &mine.read) |= bits;
    note_bytes(held->used[is_write], bits, false);
    if (!has_it)
        note_bytes(held->used[!is_write], 0, false);
    held->line = line;
    /* Of two threads that come at once, at least one must see the other's claim. */
    atomic_store_explicit(&held->permits[USE_WRITE], is_write ? line : 0, memory_order_relaxed);
    held->permits[USE_READ] = line;
    struct used_bytes theirs = snoop(own, slot, line, is_write);
    if (!had_it || !(theirs.read | theirs.written))
        return MOVE_NONE;
    bool is_true = (theirs.written & (mine.read | mine.written)) | (theirs.read & mine.written);
    return is_true ? MOVE_TRUE : MOVE_FALSE;
}

void sharing_access(struct thread *t, const struct fragment *fragment, uint32_t index,
                    uint64_t address, uint64_t size, bool is_write) {
    for (uint32_t some; size && sharing_is_watched(); address += some, size -= some) {
        uint32_t offset = address % SHARED_LINE;
        some = (uint32_t)MIN(size, SHARED_LINE - offset);
        enum move move = use_line(t->data.holder, address - offset,
                                  UINT64_MAX >> (SHARED_LINE - some) << offset, is_write);
        if (move == MOVE_NONE)
            continue;
        struct data_site site = {
            .address = address, .datum = address_map_get(address), .size = some, is_write};
        int64_t *counts = data_counts_at(t, fragment, index, site);
        if (counts)
            counts[move == MOVE_TRUE ? SITE_TRUE_MOVES : SITE_FALSE_MOVES]++;
    }
}
