#include "analysis/diff/lines.h"

/* A line is only compared with those within this many places, which keeps the work linear. */
enum { MOST_REACH = 128 };

struct pairer {
    struct line_run old, current;
    size_t reach;
    int64_t *scores; /* a band of 2 * reach + 1 for each old line */
};

static int likeness(const struct pairer *p, size_t i, size_t j) {
    const struct line_traits *a = &p->old.lines[i], *b = &p->current.lines[j];
    if (!a->line != !b->line)
        return -1;
    bool same_from_start = a->line - p->old.lines->line == b->line - p->current.lines->line;
    bool same_from_end = p->old.lines[p->old.count - 1].line - a->line ==
                         p->current.lines[p->current.count - 1].line - b->line;
    bool same_cost = a->self == b->self && a->inclusive == b->inclusive;
    int callees = !(a->callees & b->callees) ? 0 : a->callees == b->callees ? 12 : 8;
    return 1 + same_from_end + 2 * same_from_start + 4 * same_cost + callees +
           16 * (a->text && a->text == b->text);
}

static int64_t *score_place(const struct pairer *p, size_t i, size_t j) {
    return &p->scores[i * (2 * p->reach + 1) + (j + p->reach - i)];
}

/* The best score of old lines from i on against new ones from j on; 0 outside the band. */
static int64_t score_at(const struct pairer *p, size_t i, size_t j) {
    return j + p->reach < i || j > i + p->reach ? 0 : *score_place(p, i, j);
}

void diff_pair_lines(struct line_run old, struct line_run current, line_pair_list *pairs) {
    struct pairer p = {old, current, .reach = MIN(MAX(old.count, current.count), MOST_REACH)};
    p.scores = xcalloc((old.count + 1) * (2 * p.reach + 1), sizeof *p.scores);
    for (size_t i = old.count; i--;)
        for (size_t j = MIN(current.count, i + p.reach + 1); j-- && j + p.reach >= i;) {
            int64_t paired = likeness(&p, i, j) + score_at(&p, i + 1, j + 1);
            int64_t skipped = MAX(score_at(&p, i + 1, j), score_at(&p, i, j + 1));
            *score_place(&p, i, j) = MAX(paired, skipped);
        }
    pairs->count = 0;
    for (uint32_t i = 0, j = 0; i < old.count || j < current.count;) {
        bool takes_old = i < old.count, takes_new = j < current.count;
        if (takes_old && takes_new &&
            score_at(&p, i, j) != likeness(&p, i, j) + score_at(&p, i + 1, j + 1)) {
            takes_old = score_at(&p, i + 1, j) >= score_at(&p, i, j + 1);
            takes_new = !takes_old;
        }
        VEC_PUSH(pairs,
                 (struct line_pair){{takes_old ? i : NO_PARTNER, takes_new ? j : NO_PARTNER}});
        i += takes_old;
        j += takes_new;
    }
    free(p.scores);
}
