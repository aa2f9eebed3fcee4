/* Whatever a view calls exact must equal what the true stacks say, however little of them the
 * profile holds, and under any filter. And what the profile does settle must not be marked. */
#include "oracle.h"
#include "unit.h"

#include "views/source/lines.h"
#include "views/tree.h"

#include <stdio.h>

enum { SEEDS = 40, ANY = -1 };

/* One view of one random profile. */
struct trial {
    struct oracle o;
    uint64_t seed;
    struct subject subject;
    struct view *v;
    bool is_filtered;
    bool filters_inlined;
    int64_t total;
};

static int name_of(const struct trial *t, uint32_t function) {
    return (int)strtol(t->subject.functions.items[function].name + 1, NULL, 10);
}

static bool is_hidden(const struct trial *t, int name) {
    return t->v->query.my_code && oracle_is_library(name);
}

/* The steps of a stack that the view shows. */
static struct oracle_stack shown_stack(const struct trial *t, size_t index) {
    struct oracle_stack s = t->o.stacks[index];
    s.count = 0;
    for (size_t i = 0; i < t->o.stacks[index].count; i++)
        if (!is_hidden(t, s.steps[i].name))
            s.steps[s.count++] = s.steps[i];
    return s;
}

static bool passes(const struct oracle_stack *s, int name, int line, int callee) {
    for (size_t i = 0; i < s->count; i++)
        if (s->steps[i].name == name && (line == ANY || s->steps[i].line == (uint32_t)line) &&
            (callee == ANY || (i + 1 < s->count && s->steps[i + 1].name == callee)))
            return true;
    return false;
}

/* The cost of the stacks that pass `name` at `line` and go on to `callee`. */
static int64_t cost_through(const struct trial *t, int name, int line, int callee, bool as_shown) {
    int64_t cost = 0;
    for (size_t i = 0; i < STACKS; i++) {
        struct oracle_stack s = as_shown ? shown_stack(t, i) : t->o.stacks[i];
        cost += passes(&s, name, line, callee) ? s.cost : 0;
    }
    return cost;
}

static int64_t self_cost(const struct trial *t, int name, int line) {
    int64_t cost = 0;
    for (size_t i = 0; i < STACKS; i++) {
        struct oracle_stack s = shown_stack(t, i);
        const struct oracle_step *last = &s.steps[s.count - 1];
        cost += last->name == name && (line == ANY || last->line == (uint32_t)line) ? s.cost : 0;
    }
    return cost;
}

#define EXPECT(t, condition) expect(t, condition, #condition, __LINE__)

static void expect(const struct trial *t, bool holds, const char *text, int line) {
    if (!holds)
        fprintf(stderr,
                "seed %d, knowledge %d, my code %d, %zu in focus, %zu ignored, line %d: %s\n",
                (int)t->seed, t->o.knowledge, t->v->query.my_code, t->v->query.focus.count,
                t->v->query.ignore.count, line, text);
    CHECK(holds);
}

/* Exact and true, or marked as an estimate, which whole stacks by line never need. */
static bool is_right(const struct trial *t, struct figure figure, int64_t truth) {
    return figure.estimated ? t->o.knowledge != KNOWS_LINES && figure.value >= 0
                            : figure.value == truth;
}

/* Without a filter, an inclusive cost that is not settled is an upper bound. */
static bool is_bound(const struct trial *t, struct figure figure, int64_t truth) {
    return is_right(t, figure, truth) &&
           (t->is_filtered || (figure.value >= truth && figure.value <= t->total));
}

static bool settles_real_functions(const struct trial *t) {
    return t->o.knowledge <= KNOWS_FUNCTIONS && !t->filters_inlined;
}

/* Adds a random function to the filter, and takes the cost off the true stacks that this drops. */
static void choose_filter(struct trial *t, index_list *list, bool keeps_matches) {
    uint32_t function = oracle_random(&t->o, (uint32_t)t->subject.functions.count);
    VEC_PUSH(list, function);
    for (struct oracle_stack *s = t->o.stacks; s < t->o.stacks + STACKS; s++)
        s->cost = passes(s, name_of(t, function), ANY, ANY) == keeps_matches ? s->cost : 0;
    t->is_filtered = true;
    t->filters_inlined |= name_of(t, function) >= FUNCTIONS;
}

static void in_all_trials(void (*check)(struct trial *t)) {
    enum { MY_CODE = 1, FOCUSES = 2, IGNORES = 4, QUERIES = 8 };
    for (uint64_t n = 0; n < (uint64_t)SEEDS * KNOWLEDGE_COUNT * QUERIES; n++) {
        struct trial t = {.seed = n / QUERIES / KNOWLEDGE_COUNT};
        struct query query = {.my_code = n & MY_CODE};
        struct error err;
        oracle_make(&t.o, t.seed, (enum knowledge)(n / QUERIES % KNOWLEDGE_COUNT));
        CHECK(subject_open(&t.subject, &(struct subject_options){.sides[NEW].profile = &t.o.p},
                           &err));
        if (n & FOCUSES)
            choose_filter(&t, &query.focus, true);
        if (n & IGNORES)
            choose_filter(&t, &query.ignore, false);
        for (size_t i = 0; i < STACKS; i++)
            t.total += t.o.stacks[i].cost;
        t.v = view_open(&t.subject, &query);
        check(&t);
        view_close(t.v);
        VEC_FREE(&query.focus);
        VEC_FREE(&query.ignore);
        subject_close(&t.subject);
        profile_free(&t.o.p);
    }
}

static void check_functions(struct trial *t) {
    bool seen[NAMES] = {0};
    struct figure total = t->v->totals[NEW].cost;
    int64_t sum = view_outside(t->v, NEW).value;
    EXPECT(t, is_right(t, total, t->total));
    EXPECT(t, !total.estimated || !settles_real_functions(t));
    for (uint32_t function = 0; function < t->subject.functions.count; function++) {
        const struct function_info *f = &t->subject.functions.items[function];
        struct costs costs = view_function(t->v, function).in[NEW];
        int name = name_of(t, function);
        EXPECT(t, !seen[name] && *f->name == 'f' && !strchr(f->name, '.'));
        EXPECT(t, f->inlined == (name >= FUNCTIONS) && f->is_mine == !oracle_is_library(name));
        seen[name] = true;
        sum += costs.self.value;
        EXPECT(t, is_right(t, costs.self, self_cost(t, name, ANY)));
        EXPECT(t, is_bound(t, costs.inclusive, cost_through(t, name, ANY, ANY, true)));
        EXPECT(t, !costs.inclusive.estimated || f->inlined || !settles_real_functions(t));
        EXPECT(t, !costs.self.estimated || t->is_filtered || t->v->query.my_code);
        EXPECT(t, !view_self_with_inlined(t->v, function).estimated || f->inlined ||
                      !settles_real_functions(t));
    }
    EXPECT(t, sum == total.value);
}

TEST(views_functions_are_exact_or_marked) {
    in_all_trials(check_functions);
}

static void check_arcs(struct trial *t) {
    for (uint32_t function = 0; function < t->subject.functions.count; function++) {
        arc_list arcs = view_callees(t->v, function);
        for (const struct arc_row *arc = arcs.items; arc < arcs.items + arcs.count; arc++) {
            int caller = name_of(t, function), callee = name_of(t, arc->callee);
            int64_t truth = cost_through(t, caller, ANY, callee, caller != callee);
            struct figure cost = arc->in[NEW].inclusive;
            EXPECT(t, arc->through_library                    ? is_right(t, cost, truth)
                      : t->v->query.my_code && cost.estimated ? true
                                                              : is_bound(t, cost, truth));
            EXPECT(t, view_arc(t->v, function, arc->callee).in[NEW].inclusive.value == cost.value);
            EXPECT(t, !is_hidden(t, caller) && !is_hidden(t, callee));
        }
        VEC_FREE(&arcs);
    }
}

TEST(views_arcs_are_exact_or_marked) {
    in_all_trials(check_arcs);
}

/* The lines of an inlined copy are parts of the call's cost, and add up to it without recursion. */
static void check_unfolded(struct trial *t, const struct listing *outer, size_t call) {
    struct figure whole = outer->calls.items[call].in[NEW].inclusive;
    struct listing inner = view_unfold(t->v, outer, call);
    int64_t sum = 0;
    for (size_t i = 0; i < inner.lines.count; i++) {
        struct figure part = inner.lines.items[i].in[NEW].inclusive;
        EXPECT(t, part.estimated || whole.estimated || part.value <= whole.value);
        whole.estimated |= part.estimated;
        sum += part.value;
    }
    EXPECT(t, inner.lines.count && (whole.estimated || sum >= whole.value));
    listing_free(&inner);
}

static void check_lines(struct trial *t) {
    int64_t sum = view_outside(t->v, NEW).value;
    index_list functions = view_functions(t->v, SORT_NAME);
    for (size_t f = 0; f < functions.count; f++) {
        struct listing listing = view_source(t->v, functions.items[f]);
        int name = name_of(t, functions.items[f]);
        for (const struct line_row *row = listing.lines.items;
             row < listing.lines.items + listing.lines.count; row++) {
            int line = (int)row->at[NEW].line;
            struct costs same = view_line(t->v, row->function, row->at[NEW]);
            sum += row->in[NEW].self.value;
            EXPECT(t, is_right(t, row->in[NEW].self, self_cost(t, name, line)));
            EXPECT(t, is_bound(t, row->in[NEW].inclusive, cost_through(t, name, line, ANY, false)));
            EXPECT(t, same.self.value == row->in[NEW].self.value &&
                          same.inclusive.value == row->in[NEW].inclusive.value);
            for (size_t i = row->first_call; i < row->first_call + row->call_count; i++) {
                const struct call_row *call = &listing.calls.items[i];
                EXPECT(t, is_bound(t, call->in[NEW].inclusive,
                                   cost_through(t, name, line, name_of(t, call->callee), false)));
                if (call->unfolds)
                    check_unfolded(t, &listing, i);
            }
        }
        listing_free(&listing);
    }
    EXPECT(t, sum == t->v->totals[NEW].cost.value);
    VEC_FREE(&functions);
}

TEST(views_lines_are_exact_or_marked) {
    in_all_trials(check_lines);
}

/* The cost of the stacks that begin, or bottom-up end, as the row's path does. Direct recursion
 * stays in one row. With `ends_there`, only of those that go no further. */
static int64_t cost_of_path(const struct trial *t, const struct tree *tree, uint32_t at,
                            bool is_bottom_up, bool ends_there) {
    int path[256];
    size_t length = 0;
    for (; at; at = tree->rows.items[at].parent)
        path[length++] = name_of(t, tree->rows.items[at].function);
    int64_t cost = 0;
    for (size_t index = 0; index < STACKS; index++) {
        struct oracle_stack s = shown_stack(t, index);
        size_t left = length, i = 0;
        for (int last = ANY; i < s.count; i++) {
            int name = s.steps[is_bottom_up ? s.count - 1 - i : i].name;
            if (name != last && (!left || name != path[left - 1]))
                break;
            left -= name != last;
            last = name;
        }
        cost += left || (ends_there && i < s.count) ? 0 : s.cost;
    }
    return cost;
}

/* The same recursion may go through an inlined call, and then no stack by function shows it. */
static bool folds_inlined_recursion(const struct trial *t) {
    for (const struct oracle_stack *s = t->o.stacks; s < t->o.stacks + STACKS; s++)
        for (size_t i = 1, real = 0; i < s->count;
             real = s->steps[i].name < FUNCTIONS ? i : real, i++)
            if (s->steps[i].name == s->steps[real].name && real + 1 < i)
                return t->o.knowledge == KNOWS_FUNCTIONS || t->o.knowledge == KNOWS_SOME;
    return false;
}

static void check_tree_rows(struct trial *t, const struct tree *tree, bool is_bottom_up) {
    const struct tree_row *rows = tree->rows.items;
    bool is_comparable = !folds_inlined_recursion(t);
    for (uint32_t at = 0; at < tree->rows.count; at++) {
        const struct costs *costs = &rows[at].in[NEW];
        int64_t sum = costs->self.value;
        for (uint32_t child = rows[at].first_child; child; child = rows[child].next_sibling)
            sum += rows[child].in[NEW].inclusive.value;
        EXPECT(t, sum == costs->inclusive.value && costs->self.value >= 0);
        if (rows[at].kind != ROW_FUNCTION || !is_comparable)
            continue;
        int64_t truth = cost_of_path(t, tree, at, is_bottom_up, false);
        EXPECT(t, is_right(t, costs->inclusive, truth));
        if (is_bottom_up)
            continue;
        EXPECT(t, !costs->inclusive.estimated || name_of(t, rows[at].function) >= FUNCTIONS ||
                      !settles_real_functions(t));
        EXPECT(t, is_right(t, costs->self, cost_of_path(t, tree, at, false, true)));
    }
}

static void check_trees(struct trial *t) {
    struct tree down = view_tree(t->v, (struct tree_limits){0}),
                up = view_bottom_up(t->v, (struct tree_limits){0});
    check_tree_rows(t, &down, false);
    check_tree_rows(t, &up, true);
    for (uint32_t at = up.rows.items->first_child; at; at = up.rows.items[at].next_sibling) {
        const struct tree_row *row = &up.rows.items[at];
        struct figure self = row->kind == ROW_FUNCTION
                                 ? view_function(t->v, row->function).in[NEW].self
                                 : view_outside(t->v, NEW);
        EXPECT(t, row->in[NEW].inclusive.value == self.value &&
                      row->in[NEW].inclusive.estimated == self.estimated);
    }
    struct tree pruned = view_tree(t->v, (struct tree_limits){.rows = 5, .depth = 3});
    check_tree_rows(t, &pruned, false);
    EXPECT(t, pruned.rows.count <= 2 * (5 + 1));
    VEC_FREE(&down.rows);
    VEC_FREE(&up.rows);
    VEC_FREE(&pruned.rows);
}

TEST(views_trees_add_up_and_mark_guesses) {
    in_all_trials(check_trees);
}
