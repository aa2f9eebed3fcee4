/* What subjects and views keep for themselves. Private to src/views. */
#pragma once

#include "analysis/control/entries.h"
#include "analysis/filter/filter.h"
#include "analysis/graph/code_rows.h"
#include "analysis/graph/lines.h"
#include "analysis/tree/tree.h"
#include "graph/cycles.h"
#include "views/groups.h"

#define FOR_EACH_SIDE(name, subject)                                                               \
    for (enum side name = (subject)->first_side; (name) < SIDES; (name)++)

/* One side's cost under a query's units, focus and ignore. */
struct narrowed {
    struct analysis *unfiltered, *analysis;
    struct analysis stages[3]; /* for those of the three that narrow anything */
    size_t stage_count;

    /* Made on first need. */
    struct filter_effect effect;
    struct line_costs lines; /* of the nodes that were asked for */
    struct line_span {
        uint32_t first, count;
        bool is_known;
    } * lines_of_node;
    struct table groups[GROUPING_COUNT];
    struct found_loops *loops;
    struct line_datum *lines_data; /* see data/data.h */
    size_t lines_data_count;
    int64_t data_misses;
    struct inlined_entries *entries;            /* by node */
    struct my_sum *charged[PROFILE_MAX_EVENTS]; /* by event and node: self cost with libraries */
};

/* What the views that differ only in their event and `my_code` share. */
struct selection {
    struct query query;
    const bool *scope_units[SIDES];
    size_t users;
    struct narrowed sides[SIDES];
    index_list ran; /* made on first need */
    struct arena arena;
};

struct subject_state {
    struct analysis wholes[SIDES];
    struct matching matching; /* of a comparison */
    struct owner lone_owner;
    const struct owner *owners[SIDES];
    uint32_t *same_numbers; /* of a lone profile, whose functions are its nodes */
    VEC(struct selection *) selections;
    VEC(char *) warnings; /* beyond those of the profiles */
    struct rate rates[SIDES][MAX_RATES];
    size_t rate_counts[SIDES];

    /* Of NEW, on first need. */
    struct code_rows code_rows;
    struct data_names *data_names;
    bool knows_of_lines, has_lines;
    struct arena arena;
};

/* Made on first need. */
struct view_side {
    struct my_code mine;
    struct call_tree tree; /* whole */
    struct call_tree top;  /* without stacks: as much as a tree of `top_rows` rows needs */
    size_t top_rows;
    struct table callbacks; /* see views/arcs.c */
    struct buckets callbacks_by_caller, callbacks_by_callee;
    bool *is_doubtful_callee; /* or NULL */
    struct level *arc_lines;  /* by arc, for the callers in `has_arc_lines` */
    bool *has_arc_lines;
};

struct view_state {
    struct selection *selection;
    struct view_side sides[SIDES];
    struct diff diff;
    uint32_t *cycles;
    VEC(const char *) warnings;
    struct arena arena;
};

struct node_list {
    const uint32_t *nodes;
    size_t count;
};

static inline uint32_t subject_function_of(const struct subject *s, enum side side, uint32_t node) {
    return subject_is_comparison(s) && node != NO_NODE
               ? s->state->matching.function_of_node[side][node]
               : node;
}

static inline struct node_list subject_nodes_of(const struct subject *s, enum side side,
                                                uint32_t function) {
    const struct buckets *nodes = &s->state->matching.nodes[side];
    return subject_is_comparison(s)
               ? (struct node_list){buckets_items(nodes, function), buckets_size(nodes, function)}
               : (struct node_list){&s->state->same_numbers[function], 1};
}

/* The chief symbol of a function that the side has. */
static inline const struct func *subject_func(const struct subject *s, enum side side,
                                              uint32_t function) {
    const struct analysis *a = &s->state->wholes[side];
    return profile_func(a->profile,
                        a->nodes.items[*subject_nodes_of(s, side, function).nodes].func);
}

/* Fills the subject's `events`. */
void events_describe(struct subject *s);

struct selection *selection_open(struct subject *s, const struct query *query);
void selection_free(struct selection *selection);
/* Accepts NULL. */
void found_loops_free(struct found_loops *found);

static inline const struct code_rows *subject_code_rows(struct subject *s) {
    if (!s->state->code_rows.self.first)
        s->state->code_rows = code_rows_index(&s->state->wholes[NEW], &s->state->arena);
    return &s->state->code_rows;
}

static inline struct narrowed *view_narrowed(const struct view *v, enum side side) {
    return &v->state->selection->sides[side];
}

static inline const struct analysis *view_analysis(const struct view *v, enum side side) {
    return view_narrowed(v, side)->analysis;
}

/* The same, with its arcs. */
const struct analysis *view_graph(struct view *v, enum side side);
struct filter_effect *view_filter_effect(struct view *v, enum side side);
const struct diff *view_diff(struct view *v);
/* Whether `my_code` is in force. */
bool view_charges_libraries(struct view *v);
/* Whatever the view's `my_code`. */
const struct my_code *view_my_code(struct view *v, enum side side);
/* Whether the node has rows. */
bool view_shows_node(struct view *v, enum side side, uint32_t node);
const struct call_tree *view_whole_tree(struct view *v, enum side side);

/* One event of a row's figures. */
struct costs view_costs(const struct view *v, enum side side, const struct figures *figures);

static inline struct figure figure_sum(struct figure left, struct figure right) {
    return (struct figure){saturated_sum(left.value, right.value),
                           left.estimated || right.estimated};
}

/* Calls are unknown if they are in either. */
struct costs costs_sum(struct costs left, struct costs right);

/* How much a row of these costs matters: the size of its inclusive cost on all sides. */
static inline int64_t costs_weight(const struct costs *in) {
    return saturated_sum(llabs(in[OLD].inclusive.value), llabs(in[NEW].inclusive.value));
}

/* The tie-break of every sorted list. */
int subject_compare_functions(const struct subject *s, uint32_t left, uint32_t right);
