/* Random call stacks, with recursion, clones, cold parts and inlining, are the oracle: whatever the
 * analysis calls exact must equal what the stacks say, also when it is given only their arcs. */
#include "unit.h"

#include "analysis/graph/lines.h"
#include "analysis/stacks/filter.h"
#include "analysis/stacks/mine.h"
#include "analysis/stacks/tree.h"
#include "model/stacks.h"

#include <stdio.h>

enum { SEEDS = 300, FUNCTIONS = 7, INLINED = 3, LINES = 3, STACKS = 12, MOST_DEPTH = 6 };
enum { NAMES = FUNCTIONS + INLINED, LIBRARY_FROM = 4 };
enum knowledge { KNOWS_STACKS, KNOWS_DEPTHS, KNOWS_ARCS };

/* A source function at one of its lines. */
struct step {
    int name;
    uint32_t line;
};

struct sample {
    struct step steps[3 * MOST_DEPTH];
    size_t count;
    int64_t cost;
};

struct world {
    struct profile p;
    struct sample samples[STACKS];
    uint64_t random;
    int64_t total;
};

static uint32_t roll(struct world *w, uint32_t sides) {
    w->random = hash_mix(w->random, 0x5851f42d4c957f2d);
    return (uint32_t)(w->random >> 33) % sides;
}

static bool is_library(int name) {
    return name < FUNCTIONS ? name >= LIBRARY_FROM : name == NAMES - 1;
}

static str_id file_of(struct world *w, int name) {
    char path[40];
    snprintf(path, sizeof path, "%s/f%d.c", is_library(name) ? "/usr/include" : "/src", name);
    return profile_string(&w->p, path);
}

static func_id func_of(struct world *w, int name, const char *suffix) {
    char text[40];
    snprintf(text, sizeof text, "f%d%s", name, suffix);
    return profile_add_func(&w->p, &(struct func){.name = profile_string(&w->p, text),
                                                  .file = file_of(w, name),
                                                  .flags = name >= FUNCTIONS ? FUNC_INLINED : 0});
}

static int name_of(const struct node *node) {
    return (int)strtol(node->name + 1, NULL, 10);
}

/* Picks a line of the function, perhaps within inlined calls. */
static struct place walk_into(struct world *w, struct sample *s, int name, func_id func) {
    struct place place = {.func = func, .file = file_of(w, name), .line = 1 + roll(w, LINES)};
    s->steps[s->count++] = (struct step){name, place.line};
    for (int level = 0; level < 2 && roll(w, 3) == 0; level++) {
        int inlined = FUNCTIONS + (int)roll(w, INLINED);
        place.frame =
            profile_add_inline(&w->p, &(struct inline_frame){place.frame, func_of(w, inlined, ""),
                                                             place.file, place.line});
        place.file = file_of(w, inlined);
        place.line = 1 + roll(w, LINES);
        s->steps[s->count++] = (struct step){inlined, place.line};
    }
    return place;
}

static void add_sample(struct world *w, struct sample *s, bool recurses) {
    struct context context = {0};
    int name = 0;
    for (uint32_t depth = 1 + roll(w, MOST_DEPTH); depth && name < FUNCTIONS; depth--) {
        context.func = func_of(w, name, roll(w, 5) ? "" : ".isra.0");
        context.parent = profile_add_context(&w->p, &context);
        if (roll(w, 6) == 0) {
            context.site =
                (struct place){.func = context.func, .file = file_of(w, name), .line = 1};
            context.func = func_of(w, name, " [clone .cold]");
            context.parent = profile_add_context(&w->p, &context);
        }
        context.site = walk_into(w, s, name, context.func);
        name = recurses ? 1 + (int)roll(w, FUNCTIONS - 1) : name + 1 + (int)roll(w, 2);
    }
    s->cost = 1 + roll(w, 1000);
    w->total += s->cost;
    struct self_key key = {.place = context.site, .context = context.parent};
    *table_values(&w->p.stack_self, table_intern(&w->p.stack_self, &key)) += s->cost;
}

static void forget_depths(struct profile *p, struct table *table, size_t offset) {
    for (size_t row = 0; row < table->count; row++) {
        func_id *id = (func_id *)(void *)(table->keys + row * table->key_size + offset);
        struct func func = *profile_func(p, *id);
        func.depth = 0;
        *id = profile_add_func(p, &func);
    }
}

static void make_world(struct world *w, uint64_t seed, enum knowledge knowledge) {
    *w = (struct world){.random = seed};
    profile_init(&w->p);
    profile_add_event(&w->p, "Ir");
    for (size_t i = 0; i < STACKS; i++)
        add_sample(w, &w->samples[i], seed % 2);
    profile_derive_from_stacks(&w->p);
    if (knowledge != KNOWS_STACKS)
        w->p.flags = knowledge == KNOWS_DEPTHS ? PROFILE_HAS_DEPTHS : 0;
    if (knowledge == KNOWS_ARCS) {
        forget_depths(&w->p, &w->p.self, offsetof(struct self_key, place.func));
        forget_depths(&w->p, &w->p.arcs, offsetof(struct arc_key, site.func));
        forget_depths(&w->p, &w->p.arcs, offsetof(struct arc_key, callee));
    }
    struct error err;
    CHECK(profile_finish(&w->p, "the world", &err));
}

/* The cost of the stacks that pass `name` at `line` (0 for any) and go on to `callee` (-1 for
 * anything). An inlined copy within itself is no call. */
static int64_t cost_through(const struct world *w, int name, uint32_t line, int callee) {
    int64_t cost = 0;
    for (const struct sample *s = w->samples; s < w->samples + STACKS; s++) {
        bool passes = false;
        for (size_t i = 0; i < s->count; i++)
            passes |= s->steps[i].name == name && (!line || s->steps[i].line == line) &&
                      (callee < 0 || (i + 1 < s->count && s->steps[i + 1].name == callee));
        cost += passes ? s->cost : 0;
    }
    return cost;
}

static int64_t self_cost(const struct world *w, int name) {
    int64_t cost = 0;
    for (const struct sample *s = w->samples; s < w->samples + STACKS; s++)
        cost += s->steps[s->count - 1].name == name ? s->cost : 0;
    return cost;
}

static void check_figure(const struct world *w, int64_t figure, bool estimated, int64_t truth) {
    CHECK(estimated ? figure >= truth && figure <= w->total : figure == truth);
    CHECK(!estimated || !(w->p.flags & PROFILE_HAS_STACKS));
}

typedef void world_check(struct world *w, struct analysis *a);

static void in_all_worlds(world_check *check) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        for (enum knowledge knowledge = KNOWS_STACKS; knowledge <= KNOWS_ARCS; knowledge++) {
            struct world w;
            struct analysis a;
            make_world(&w, seed, knowledge);
            analysis_build(&a, &w.p, NULL);
            check(&w, &a);
            analysis_free(&a);
            profile_free(&w.p);
        }
    }
}

static void check_graph(struct world *w, struct analysis *a) {
    bool seen[NAMES] = {0};
    for (const struct node *node = a->nodes.items; node < a->nodes.items + a->nodes.count; node++) {
        int name = name_of(node);
        CHECK(!seen[name] && !strchr(node->name, '.') && node->inlined == (name >= FUNCTIONS));
        seen[name] = true;
        CHECK(node->cost.self[0] == self_cost(w, name));
        check_figure(w, node->cost.inclusive[0], node->cost.estimated,
                     cost_through(w, name, 0, -1));
    }
    for (size_t i = 0; i < a->arcs.count; i++) {
        const struct node_arc *arc = &a->arcs.items[i];
        check_figure(w, arc->inclusive[0], arc->estimated,
                     cost_through(w, name_of(&a->nodes.items[arc->caller]), 0,
                                  name_of(&a->nodes.items[arc->callee])));
    }
}

TEST(analysis_functions_and_arcs_are_exact_or_bounded) {
    in_all_worlds(check_graph);
}

static void check_lines(struct world *w, struct analysis *a) {
    struct line_costs costs;
    line_costs_build(&costs, a, LINES_BY_NODE, NULL);
    int64_t self = 0;
    for (size_t i = 0; i < costs.lines.count; i++) {
        const struct line_cost *line = &costs.lines.items[i];
        self += line->cost.self[0];
        check_figure(w, line->cost.inclusive[0], line->cost.estimated,
                     cost_through(w, name_of(&a->nodes.items[line->node]), line->line, -1));
    }
    CHECK(self == w->total);
    for (size_t i = 0; i < costs.calls.count; i++) {
        const struct line_call *call = &costs.calls.items[i];
        check_figure(w, call->cost.inclusive[0], call->cost.estimated,
                     cost_through(w, name_of(&a->nodes.items[call->caller]), call->line,
                                  name_of(&a->nodes.items[call->callee])));
    }
    line_costs_free(&costs);
}

TEST(analysis_lines_are_exact_or_bounded) {
    in_all_worlds(check_lines);
}

/* The cost of the stacks that begin as the tree node's path does, direct recursion aside. */
static int64_t cost_below(const struct world *w, const struct analysis *a,
                          const struct call_tree *tree, uint32_t at) {
    int path[256];
    size_t length = 0;
    for (; at; at = tree->nodes.items[at].parent)
        path[length++] = name_of(&a->nodes.items[tree->nodes.items[at].node]);
    int64_t cost = 0;
    for (const struct sample *s = w->samples; s < w->samples + STACKS; s++) {
        size_t left = length;
        for (size_t i = 0; i < s->count && left; i++) {
            if (i && s->steps[i].name == s->steps[i - 1].name)
                continue;
            if (s->steps[i].name != path[left - 1])
                break;
            left--;
        }
        cost += left ? 0 : s->cost;
    }
    return cost;
}

static void check_tree(struct world *w, struct analysis *a) {
    struct call_tree tree;
    call_tree_build(&tree, a, 0);
    CHECK(tree.nodes.items[0].total == w->total);
    CHECK(!tree.from_stacks || !tree.estimated);
    for (uint32_t at = 1; at < tree.nodes.count; at++) {
        const struct tree_node *t = &tree.nodes.items[at];
        CHECK(t->self >= 0);
        CHECK(t->estimated || t->total == cost_below(w, a, &tree, at));
    }
    call_tree_free(&tree);
}

TEST(analysis_tree_adds_up_and_marks_guesses) {
    in_all_worlds(check_tree);
}

static int64_t charged_to(const struct world *w, int name, uint32_t line) {
    int64_t cost = 0;
    for (const struct sample *s = w->samples; s < w->samples + STACKS; s++) {
        size_t at = s->count - 1;
        while (is_library(s->steps[at].name))
            at--;
        cost += s->steps[at].name == name && s->steps[at].line == line ? s->cost : 0;
    }
    return cost;
}

static void check_my_code(struct world *w, struct analysis *a) {
    struct my_code mine;
    my_code_build(&mine, a, 0, NULL);
    int64_t sum = mine.outside;
    for (size_t i = 0; i < mine.lines.count; i++) {
        const struct my_line *line = &mine.lines.items[i];
        sum += line->cost;
        CHECK(!line->estimated || !a->with_stacks);
        CHECK(line->estimated ||
              line->cost == charged_to(w, name_of(&a->nodes.items[line->node]), line->line));
    }
    CHECK(sum == w->total);
    my_code_free(&mine);
}

TEST(analysis_my_code_adds_up_and_marks_guesses) {
    in_all_worlds(check_my_code);
}

static void check_filter(struct world *w, struct analysis *a) {
    bool matched[NAMES] = {0};
    uint32_t node = roll(w, (uint32_t)a->nodes.count);
    bool focuses = roll(w, 2), has_stacks = a->with_stacks;
    int64_t below = cost_through(w, name_of(&a->nodes.items[node]), 0, -1);
    struct error err;
    matched[node] = true;
    filter_profile(&w->p, a, matched, focuses ? FILTER_FOCUS : FILTER_IGNORE);
    CHECK(profile_finish(&w->p, "the world", &err));
    if (w->p.events[0].self == ACCURACY_EXACT)
        CHECK(w->p.totals[0] == (focuses ? below : w->total - below));
    else
        CHECK(!has_stacks && w->p.totals[0] >= 0 && w->p.totals[0] <= w->total);
    analysis_build(a, &w->p, NULL);
}

TEST(analysis_filters_are_exact_or_say_so) {
    in_all_worlds(check_filter);
}

static void check_paths(struct world *w, struct analysis *a) {
    for (uint32_t node = 0; node < a->nodes.count; node++) {
        index_list path = analysis_path_to(a, node, 0);
        CHECK(name_of(&a->nodes.items[path.items[0]]) == 0 && path.items[path.count - 1] == node);
        for (size_t i = 1; i < path.count; i++)
            CHECK(cost_through(w, name_of(&a->nodes.items[path.items[i - 1]]), 0,
                               name_of(&a->nodes.items[path.items[i]])) > 0);
        VEC_FREE(&path);
    }
}

TEST(analysis_paths_lead_from_the_root) {
    in_all_worlds(check_paths);
}
