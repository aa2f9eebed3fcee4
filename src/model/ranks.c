#include "model/ranks.h"

int ranks_compare(const struct profile *p, uint32_t left, uint32_t right) {
    const struct rank *a = profile_rank(p, left), *b = profile_rank(p, right);
    int order = COMPARE(a->number_plus_one, b->number_plus_one);
    return order ? order : strcmp(profile_text(p, a->origin), profile_text(p, b->origin));
}

static void add_figures(struct profile *p, int64_t *ours, const int64_t *theirs) {
    int order = COMPARE(ours[SPREAD_MAX], theirs[SPREAD_MAX]);
    if (!order)
        order =
            ranks_compare(p, (uint32_t)theirs[SPREAD_MAX_RANK], (uint32_t)ours[SPREAD_MAX_RANK]);
    if (order < 0) {
        ours[SPREAD_MAX] = theirs[SPREAD_MAX];
        ours[SPREAD_MAX_RANK] = theirs[SPREAD_MAX_RANK];
    }
    ours[SPREAD_MIN] = MIN(ours[SPREAD_MIN], theirs[SPREAD_MIN]);
    p->overflowed |=
        __builtin_add_overflow(ours[SPREAD_SUM], theirs[SPREAD_SUM], &ours[SPREAD_SUM]);
}

void ranks_add_spread(struct profile *p, const struct spread_key *key, const int64_t *values) {
    size_t known = p->spreads.count;
    uint32_t row = table_intern(&p->spreads, key);
    int64_t *ours = table_values(&p->spreads, row);
    if (row == known) {
        memcpy(ours, values, SPREAD_WIDTH * sizeof *values);
        return;
    }
    profile_add_values(p, &p->spreads, row, 0, values, SPREAD_SELF);
    add_figures(p, ours + SPREAD_SELF, values + SPREAD_SELF);
    add_figures(p, ours + SPREAD_INCLUSIVE, values + SPREAD_INCLUSIVE);
}

void ranks_forget(struct profile *p) {
    table_free(&p->ranks);
    table_free(&p->rank_costs);
    table_free(&p->spreads);
}
