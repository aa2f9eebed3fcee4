/* Costs by the atlas's ids. A ledger has rows only for what has a cost, so it is as small as the
 * code that ran, and a pen finds those rows without hashing. */
#pragma once

#include "record/naming/symbolizer.h"

enum ledger_page {
    PAGE_SELF,  /* by spot: a cost for each event */
    PAGE_ARCS,  /* by arc: as a row of a profile's arcs */
    PAGE_JUMPS, /* by jump: how often it was taken */
    PAGE_KINDS,
};

/* The spot stands for its whole line. */
struct stack_line {
    context_id context;
    uint32_t spot;
};

struct ledger {
    struct table pages[PAGE_KINDS]; /* the keys are uint32_t */
    struct table stack_self;        /* stack_line: a cost for each event */
    struct table stack_calls;       /* context_id: the calls that entered it */
};

struct ledger ledger_make(size_t columns);
/* Leaves it empty and fit for use. */
void ledger_free(struct ledger *ledger);
size_t ledger_rows(const struct ledger *ledger);
/* Adds the self costs to `totals`, by column. */
void ledger_sum(const struct ledger *ledger, int64_t *totals);

/* Writes in one ledger at a time. All zero is a closed pen. */
struct pen {
    struct ledger *ledger;
    VEC(uint32_t) rows[PAGE_KINDS]; /* by id: the row plus 1, or 0 */
};

/* Both take time in proportion to the ledger's rows. */
void pen_open(struct pen *pen, struct ledger *ledger);
void pen_close(struct pen *pen);
void pen_free(struct pen *pen);

/* For pen_row() alone. */
uint32_t pen_add_row(struct pen *pen, enum ledger_page page, uint32_t id);

static inline uint32_t pen_find(const struct pen *pen, enum ledger_page page, uint32_t id) {
    return id < pen->rows[page].count ? pen->rows[page].items[id] : 0;
}

/* The values under `id`, zero at first. They last until the page next grows. */
static inline int64_t *pen_row(struct pen *pen, enum ledger_page page, uint32_t id) {
    uint32_t row = pen_find(pen, page, id);
    row = row ? row : pen_add_row(pen, page, id);
    return table_values(&pen->ledger->pages[page], row - 1);
}

static inline uint32_t ledger_id(const struct ledger *ledger, enum ledger_page page, size_t row) {
    return ((const uint32_t *)(const void *)ledger->pages[page].keys)[row];
}

/* A recursive arc's raw sum can pass any bound, so sums stop at the largest value. */
static inline void add_saturating(int64_t *sums, const int64_t *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (__builtin_add_overflow(sums[i], values[i], &sums[i]))
            sums[i] = INT64_MAX;
}

/* Adds `from` into `into`, and empties it. The pen is closed before and after. */
void ledger_move(struct ledger *into, struct ledger *from, struct pen *pen);
/* Appends the ledger's rows to the namer's profile, in order of function and address. */
void ledger_publish(struct ledger *ledger, unit_id unit, const struct atlas *atlas,
                    struct namer *namer, struct pen *pen);
