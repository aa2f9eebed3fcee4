#include "analysis/diff/lines.h"

#include "base/text.h"

/* A line is only compared with those within this many places, which keeps the work linear. */
enum { REACH = 128, BAND = 2 * REACH + 1 };

struct entry {
    const char *file_name;
    uint64_t text;
    struct line_side side;
};

typedef VEC(struct entry) entry_list;

void diff_lines_build(struct diff_lines *lines) {
    const struct diff *d = lines->d;
    for (enum side side = OLD; side < SIDES; side++) {
        struct line_costs *costs = &lines->costs[side];
        line_costs_build(costs, d->analyses[side], LINES_BY_NODE, NULL);
        uint32_t *functions = arena_alloc(&costs->arena, costs->lines.count, sizeof *functions);
        for (size_t i = 0; i < costs->lines.count; i++)
            functions[i] = d->function_of_node[side][costs->lines.items[i].node];
        lines->by_function[side] = buckets_make(&costs->arena, functions, sizeof *functions,
                                                costs->lines.count, d->functions.count);
    }
}

void diff_lines_free(struct diff_lines *lines) {
    line_costs_free(&lines->costs[OLD]);
    line_costs_free(&lines->costs[NEW]);
}

static int compare_entries(const void *left, const void *right) {
    const struct entry *a = left, *b = right;
    int order = strcmp(a->file_name, b->file_name);
    return order ? order : COMPARE(a->side.line, b->side.line);
}

/* Sorted, with one entry a line. */
static entry_list list_entries(const struct diff_lines *lines, uint32_t function, enum side side) {
    const struct buckets *rows = &lines->by_function[side];
    size_t event = lines->d->event[side];
    entry_list list = {0};
    for (size_t i = 0; i < buckets_size(rows, function); i++) {
        const struct line_cost *c =
            &lines->costs[side].lines.items[buckets_items(rows, function)[i]];
        const char *path = profile_text(lines->d->analyses[side]->profile, c->file);
        VEC_PUSH(&list, (struct entry){text_base_name(path),
                                       lines->hash_text(lines->state, side, c->file, c->line),
                                       {true, c->file, c->line, c->cost.self[event],
                                        c->cost.inclusive[event],
                                        event_set_has(c->cost.estimated, event)}});
    }
    VEC_SORT(&list, compare_entries);
    size_t kept = 0;
    for (size_t i = 0; i < list.count; i++) {
        if (!kept || compare_entries(&list.items[kept - 1], &list.items[i]) != 0) {
            list.items[kept++] = list.items[i];
            continue;
        }
        struct line_side *sum = &list.items[kept - 1].side;
        sum->self += list.items[i].side.self;
        sum->inclusive = saturated_sum(sum->inclusive, list.items[i].side.inclusive);
        sum->estimated |= list.items[i].side.estimated;
    }
    list.count = kept;
    return list;
}

/* The entries of one file. */
struct run {
    const struct entry *entries;
    size_t count;
};

static int likeness(struct run old, size_t i, struct run current, size_t j) {
    const struct entry *a = &old.entries[i], *b = &current.entries[j];
    if (!a->side.line != !b->side.line)
        return -1;
    const struct entry *a_last = &old.entries[old.count - 1];
    const struct entry *b_last = &current.entries[current.count - 1];
    bool same_from_start =
        a->side.line - old.entries->side.line == b->side.line - current.entries->side.line;
    bool same_from_end = a_last->side.line - a->side.line == b_last->side.line - b->side.line;
    bool same_cost = a->side.self == b->side.self && a->side.inclusive == b->side.inclusive;
    return 1 + same_from_end + 2 * same_from_start + 4 * same_cost +
           16 * (a->text && a->text == b->text);
}

/* The best score of old entries from i on against new ones from j on; 0 outside the band. */
static int64_t score_at(const int64_t *scores, size_t i, size_t j) {
    return j + REACH < i || j > i + REACH ? 0 : scores[i * BAND + (j + REACH - i)];
}

static void pair_runs(struct run old, struct run current, diff_line_list *pairs) {
    int64_t *scores = xcalloc((old.count + 1) * BAND, sizeof *scores);
    for (size_t i = old.count; i--;)
        for (size_t j = MIN(current.count, i + REACH + 1); j-- && j + REACH >= i;) {
            int64_t paired = likeness(old, i, current, j) + score_at(scores, i + 1, j + 1);
            int64_t skipped = MAX(score_at(scores, i + 1, j), score_at(scores, i, j + 1));
            scores[i * BAND + (j + REACH - i)] = MAX(paired, skipped);
        }
    for (size_t i = 0, j = 0; i < old.count || j < current.count;) {
        bool takes_old = i < old.count, takes_new = j < current.count;
        if (takes_old && takes_new &&
            score_at(scores, i, j) !=
                likeness(old, i, current, j) + score_at(scores, i + 1, j + 1)) {
            takes_old = score_at(scores, i + 1, j) >= score_at(scores, i, j + 1);
            takes_new = !takes_old;
        }
        struct diff_line pair = {0};
        if (takes_old)
            pair.in[OLD] = old.entries[i++].side;
        if (takes_new)
            pair.in[NEW] = current.entries[j++].side;
        VEC_PUSH(pairs, pair);
    }
    free(scores);
}

static struct run take_run(const entry_list *list, size_t *next, const char *file_name) {
    struct run run = {*next < list->count ? &list->items[*next] : NULL, 0};
    for (; *next < list->count && strcmp(list->items[*next].file_name, file_name) == 0; ++*next)
        run.count++;
    return run;
}

diff_line_list diff_lines_of(const struct diff_lines *lines, uint32_t function) {
    entry_list old = list_entries(lines, function, OLD);
    entry_list current = list_entries(lines, function, NEW);
    diff_line_list pairs = {0};
    for (size_t i = 0, j = 0; i < old.count || j < current.count;) {
        bool old_is_first =
            j == current.count ||
            (i < old.count && compare_entries(&old.items[i], &current.items[j]) < 0);
        const char *file_name = old_is_first ? old.items[i].file_name : current.items[j].file_name;
        pair_runs(take_run(&old, &i, file_name), take_run(&current, &j, file_name), &pairs);
    }
    VEC_FREE(&old);
    VEC_FREE(&current);
    return pairs;
}
