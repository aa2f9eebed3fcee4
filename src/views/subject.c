#include "analysis/patterns/match.h"
#include "model/folded_code.h"
#include "views/data/names.h"
#include "views/state.h"

#include <stdarg.h>
#include <stdio.h>

static void add_function(struct subject *s, const char *name, const struct node *node, bool inlined,
                         bool is_mine) {
    VEC_PUSH(&s->functions, (struct function_info){name, node->file, node->object, node->line,
                                                   inlined, is_mine, NULL});
    s->has_my_code |= is_mine;
    s->has_libraries |= !is_mine;
}

static void describe_lone(struct subject *s) {
    struct subject_state *state = s->state;
    const struct analysis *a = &state->wholes[NEW];
    owner_judge(&state->lone_owner, a, &s->options.ownership);
    state->owners[NEW] = &state->lone_owner;
    state->same_numbers = arena_alloc(&state->arena, a->nodes.count, sizeof *state->same_numbers);
    for (uint32_t i = 0; i < a->nodes.count; i++) {
        const struct node *node = &a->nodes.items[i];
        state->same_numbers[i] = i;
        add_function(s, node->name, node, node->inlined, state->lone_owner.is_mine[i]);
    }
}

/* A function has the place of its costliest node, in NEW if it is there. */
static void describe_matched(struct subject *s, uint32_t function) {
    const struct node *chief = NULL;
    bool inlined = true, is_mine = false;
    for (enum side side = SIDES; side--;) {
        struct node_list list = subject_nodes_of(s, side, function);
        bool has_place = chief;
        for (size_t i = 0; i < list.count; i++) {
            const struct node *node = &s->state->wholes[side].nodes.items[list.nodes[i]];
            if (!has_place && (!chief || node->cost.inclusive[0] > chief->cost.inclusive[0]))
                chief = node;
            inlined &= has_place || node->inlined;
            is_mine |= s->state->owners[side]->is_mine[list.nodes[i]];
        }
    }
    if (chief)
        add_function(s, s->state->matching.names.items[function], chief, inlined, is_mine);
}

static void describe_pair(struct subject *s) {
    struct subject_state *state = s->state;
    matching_build(&state->matching, &state->wholes[OLD], &state->wholes[NEW],
                   &s->options.ownership);
    state->owners[OLD] = &state->matching.owners[OLD];
    state->owners[NEW] = &state->matching.owners[NEW];
    for (uint32_t function = 0; function < state->matching.names.count; function++)
        describe_matched(s, function);
    s->sources[OLD].successor = &s->sources[NEW];
}

static void label_same_code(struct subject *s) {
    enum { LONGEST_OTHER = 16 };
    for (uint32_t function = 0; function < s->functions.count; function++) {
        struct function_info *f = &s->functions.items[function];
        size_t count;
        const char *other = subject_same_code(s, function, &count);
        if (count == 1 && strlen(other) <= LONGEST_OTHER && !strchr(other, '['))
            f->label = arena_printf(&s->state->arena, "%s" SAME_CODE_MARK "%s]", f->name, other);
        else if (count)
            f->label = arena_printf(&s->state->arena, "%s" SAME_CODE_MARK "%zu other%s]", f->name,
                                    count, count == 1 ? "" : "s");
        s->has_same_code |= count > 0;
    }
}

bool subject_open(struct subject *s, const struct subject_options *options, struct error *err) {
    const struct subject_side *sides = options->sides;
    *s = (struct subject){.options = *options, .first_side = sides[OLD].profile ? OLD : NEW};
    if (subject_is_comparison(s) && !diff_choose_event(sides[OLD].profile, sides[OLD].origin,
                                                       sides[NEW].profile, sides[NEW].origin, err))
        return false;
    s->state = xcalloc(1, sizeof *s->state);
    FOR_EACH_SIDE(side, s) {
        sources_init(&s->sources[side], sides[side].profile, &sides[side].sources);
        s->state->rate_counts[side] = metrics_rates(sides[side].profile, s->state->rates[side]);
        analysis_build(&s->state->wholes[side], sides[side].profile);
    }
    events_describe(s);
    if (subject_is_comparison(s))
        describe_pair(s);
    else
        describe_lone(s);
    label_same_code(s);
    s->main = subject_function_of(s, NEW, s->state->wholes[NEW].main);
    return true;
}

void subject_close(struct subject *s) {
    struct subject_state *state = s->state;
    if (!state)
        return;
    for (size_t i = 0; i < state->selections.count; i++)
        selection_free(state->selections.items[i]);
    VEC_FREE(&state->selections);
    for (size_t i = 0; i < state->warnings.count; i++)
        free(state->warnings.items[i]);
    VEC_FREE(&state->warnings);
    matching_free(&state->matching);
    owner_free(&state->lone_owner);
    FOR_EACH_SIDE(side, s) {
        analysis_free(&state->wholes[side]);
        sources_free(&s->sources[side]);
    }
    VEC_FREE(&s->events);
    VEC_FREE(&s->functions);
    data_names_free(state->data_names);
    arena_free(&state->arena);
    free(state);
    s->state = NULL;
}

void subject_warn(struct subject *s, const char *format, ...) {
    char *sentence;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&sentence, format, arguments) >= 0)
        VEC_PUSH(&s->state->warnings, sentence);
    va_end(arguments);
}

int subject_find_event(const struct subject *s, const char *name) {
    for (size_t i = 0; i < s->events.count; i++)
        if (strcmp(s->events.items[i].name, name) == 0)
            return (int)i;
    return -1;
}

/* `v` may be NULL. */
static bool find_functions(const struct subject *s, const struct view *v, const char *pattern,
                           index_list *found) {
    bool *is_found = xcalloc(s->functions.count, sizeof *is_found), any = false;
    FOR_EACH_SIDE(side, s) {
        const struct analysis *a = v ? view_analysis(v, side) : &s->state->wholes[side];
        bool *matched = xcalloc(a->nodes.count, sizeof *matched);
        any |= match_nodes(a, pattern, matched);
        for (uint32_t node = 0; node < a->nodes.count; node++)
            is_found[subject_function_of(s, side, node)] |= matched[node];
        free(matched);
    }
    for (uint32_t function = 0; function < s->functions.count; function++)
        if (is_found[function])
            VEC_PUSH(found, function);
    free(is_found);
    return any;
}

bool subject_find_functions(const struct subject *s, const char *pattern, index_list *found) {
    return find_functions(s, NULL, pattern, found);
}

bool view_find_functions(const struct view *v, const char *pattern, index_list *found) {
    return find_functions(v->subject, v, pattern, found);
}

const char *subject_same_code(const struct subject *s, uint32_t function, size_t *count) {
    for (enum side side = SIDES; side-- > s->first_side;) {
        struct node_list list = subject_nodes_of(s, side, function);
        const struct analysis *a = &s->state->wholes[side];
        for (size_t i = 0; i < list.count; i++) {
            const struct func *func = profile_func(a->profile, a->nodes.items[list.nodes[i]].func);
            if ((*count = func->folded_count))
                return profile_text(a->profile, func->folded_names);
        }
    }
    *count = 0;
    return "";
}

int subject_compare_functions(const struct subject *s, uint32_t left, uint32_t right) {
    const struct function_info *l = &s->functions.items[left], *r = &s->functions.items[right];
    int order = strcmp(l->name, r->name);
    order = order ? order : strcmp(l->file, r->file);
    order = order ? order : strcmp(l->object, r->object);
    order = order ? order : COMPARE(l->inlined, r->inlined);
    return order ? order : COMPARE(left, right);
}
