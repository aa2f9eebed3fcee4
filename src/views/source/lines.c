/* The lines of all functions in one list. */
#include "views/source/lines.h"

#include "views/changes.h"
#include "views/state.h"

static int compare_places(const struct subject *s, uint32_t left, struct source_line l,
                          uint32_t right, struct source_line r) {
    int order = l.file.index == r.file.index
                    ? 0
                    : strcmp(subject_text(s, NEW, l.file), subject_text(s, NEW, r.file));
    order = order ? order : COMPARE(l.line, r.line);
    return order ? order : subject_compare_functions(s, left, right);
}

static int compare_hot_lines(const void *left, const void *right, void *subject) {
    const struct hot_line *l = left, *r = right;
    int order = COMPARE(llabs(r->cost.value), llabs(l->cost.value));
    return order ? order : compare_places(subject, l->function, l->at, r->function, r->at);
}

struct hot_finder {
    struct view *v;
    double percent;
    struct hot_lines found;
    struct hot_line hottest;
};

static void offer(struct hot_finder *f, struct level at, struct figure cost, int64_t own,
                  uint32_t library) {
    struct subject *s = f->v->subject;
    struct hot_line line = {subject_function_of(s, NEW, at.node), {at.file, at.line},  cost, own,
                            subject_function_of(s, NEW, library), own < cost.value / 2};
    if (!cost.value)
        return;
    /* That a script runs in its interpreter goes without saying. */
    if (library != NO_NODE && (subject_func(s, NEW, line.function)->flags & FUNC_SCRIPT))
        line.is_mostly_library &= (subject_func(s, NEW, line.library)->flags & FUNC_SCRIPT) != 0;
    if (!f->found.count++ || compare_hot_lines(&line, &f->hottest, s) < 0)
        f->hottest = line;
    if (view_reaches(f->v, NEW, cost.value, f->percent))
        VEC_PUSH(&f->found.lines, line);
}

static struct hot_lines find_hot_lines(struct view *v, double percent, bool charges_libraries) {
    const struct analysis *a = view_analysis(v, NEW);
    struct hot_finder f = {.v = v, .percent = percent};
    const struct my_code *mine = charges_libraries ? view_my_code(v, NEW) : NULL;
    for (size_t i = 0; mine && i < mine->lines.count; i++) {
        const struct my_line *line = &mine->lines.items[i];
        offer(&f, line->at, (struct figure){line->cost, line->estimated}, line->own, line->library);
    }
    line_self_list lines = {0};
    for (uint32_t node = 0; !mine && node < a->nodes.count; node++) {
        lines.count = 0;
        if (a->nodes.items[node].cost.self[v->event->index[NEW]] || v->totals[NEW].has_negatives)
            line_costs_add_self(&lines, a, node, v->event->index[NEW]);
        for (const struct line_self *line = lines.items; line < lines.items + lines.count; line++)
            offer(&f, line->at, (struct figure){line->cost, line->estimated}, line->cost, NO_NODE);
    }
    VEC_FREE(&lines);
    if (f.found.count && !f.found.lines.count)
        VEC_PUSH(&f.found.lines, f.hottest);
    VEC_SORT_WITH(&f.found.lines, compare_hot_lines, v->subject);
    return f.found;
}

struct hot_lines view_hot_lines(struct view *v, double percent) {
    return find_hot_lines(v, percent, view_charges_libraries(v));
}

struct remainder_row view_other_hot_lines(struct view *v, const struct hot_lines *lines,
                                          size_t listed) {
    struct remainder_row rest = {lines->count - listed,
                                 v->totals[NEW].cost.value - view_outside(v, NEW).value};
    for (size_t i = 0; i < listed; i++)
        rest.cost -= lines->lines.items[i].cost.value;
    return rest;
}

bool view_costliest_line(struct view *v, struct hot_line *line, bool *is_mine) {
    enum { LEAST_PERCENT_OF_MINE = 5, ONLY_THE_COSTLIEST = 101 };
    for (int mine = v->subject->has_my_code; mine >= 0; mine--) {
        struct hot_lines hot = find_hot_lines(v, ONLY_THE_COSTLIEST, mine);
        bool will_do = hot.count && (!mine || view_reaches(v, NEW, hot.lines.items->cost.value,
                                                           LEAST_PERCENT_OF_MINE));
        if (will_do)
            *line = *hot.lines.items;
        VEC_FREE(&hot.lines);
        *is_mine = will_do && mine;
        if (will_do)
            return true;
    }
    return false;
}

static int compare_line_changes(const void *left, const void *right, void *subject) {
    const struct line_row *l = left, *r = right;
    int order =
        COMPARE(llabs(costs_change(r->in).self.value), llabs(costs_change(l->in).self.value));
    return order ? order
                 : compare_places(subject, l->function, l->at[NEW], r->function, r->at[NEW]);
}

static line_row_list changed_lines(struct view *v, double percent) {
    line_row_list lines = {0};
    index_list functions = view_changes_above(v, percent, SIZE_MAX);
    for (size_t i = 0; i < functions.count; i++) {
        struct listing listing = view_source(v, functions.items[i]);
        for (size_t n = 0; n < listing.lines.count; n++) {
            struct line_row line = listing.lines.items[n];
            line.first_call = line.call_count = 0;
            if (view_reaches(v, OLD, costs_change(line.in).self.value, percent))
                VEC_PUSH(&lines, line);
        }
        listing_free(&listing);
    }
    VEC_FREE(&functions);
    VEC_SORT_WITH(&lines, compare_line_changes, v->subject);
    return lines;
}

line_row_list view_leading_lines(struct view *v, double percent) {
    if (subject_is_comparison(v->subject))
        return changed_lines(v, percent);
    line_row_list lines = {0};
    struct hot_lines hot = view_hot_lines(v, percent);
    for (const struct hot_line *line = hot.lines.items; line < hot.lines.items + hot.lines.count;
         line++)
        VEC_PUSH(&lines,
                 (struct line_row){line->function, .at[NEW] = line->at,
                                   .in = {NO_COSTS, {true, line->cost, .calls = NO_COSTS.calls}}});
    VEC_FREE(&hot.lines);
    return lines;
}

/* Every event's view shares these. */
static struct line_span lines_of(struct view *v, uint32_t node) {
    struct narrowed *n = view_narrowed(v, NEW);
    if (!n->lines_of_node)
        n->lines_of_node = arena_alloc(&v->state->selection->arena, n->analysis->nodes.count,
                                       sizeof *n->lines_of_node);
    struct line_span *span = &n->lines_of_node[node];
    if (!span->is_known) {
        span->first = (uint32_t)n->lines.lines.count;
        line_costs_of_nodes(&n->lines, n->analysis, &node, 1);
        n->lines.calls.count = 0;
        span->count = (uint32_t)n->lines.lines.count - span->first;
        span->is_known = true;
    }
    return *span;
}

static int compare_line_costs(const void *key, const void *line) {
    const struct source_line *l = key;
    const struct line_cost *r = line;
    return source_line_compare(*l, (struct source_line){r->file, r->line});
}

static const struct line_cost *find_line(struct view *v, uint32_t function, struct source_line at) {
    struct line_span span = lines_of(v, function);
    return span.count ? bsearch(&at, view_narrowed(v, NEW)->lines.lines.items + span.first,
                                span.count, sizeof(struct line_cost), compare_line_costs)
                      : NULL;
}

struct costs view_line(struct view *v, uint32_t function, struct source_line at) {
    const struct line_cost *line = find_line(v, function, at);
    struct costs costs = line ? view_costs(v, NEW, &line->cost) : NO_COSTS;
    if (!view_charges_libraries(v))
        return costs;
    const struct my_line *mine =
        my_code_find(view_my_code(v, NEW), (struct level){function, at.file, at.line});
    costs.self = mine ? (struct figure){mine->cost, mine->estimated} : (struct figure){0};
    return line || !mine ? costs : (struct costs){true, costs.self, costs.self, NO_COSTS.calls};
}

double view_line_speed(struct view *v, uint32_t function, struct source_line at) {
    static const int64_t nothing[PROFILE_MAX_EVENTS];
    const struct line_cost *line = find_line(v, function, at);
    return metrics_speed(view_analysis(v, NEW)->profile, line ? line->cost.self : nothing);
}

struct line_ranking {
    const struct subject *subject;
    enum row_order order;
};

static int64_t rank_of(const struct listed_line *line, enum row_order order) {
    return llabs(order == SORT_INCLUSIVE ? line->costs.inclusive.value : line->costs.self.value);
}

static int compare_listed(const void *left, const void *right, void *ranking) {
    const struct line_ranking *by = ranking;
    const struct listed_line *l = left, *r = right;
    int order = by->order == SORT_NAME ? 0 : COMPARE(rank_of(r, by->order), rank_of(l, by->order));
    return order ? order : compare_places(by->subject, l->function, l->at, r->function, r->at);
}

static void list_line(struct view *v, struct line_table *table, struct listed_line line,
                      enum row_order order, double percent) {
    line.costs = view_line(v, line.function, line.at);
    if (view_reaches(v, NEW, rank_of(&line, order), percent)) {
        VEC_PUSH(&table->lines, line);
    } else {
        table->rest.count++;
        table->rest.cost += line.costs.self.value;
    }
}

struct line_table view_lines(struct view *v, enum row_order order, double percent, size_t most) {
    struct line_table table = {0};
    for (uint32_t node = 0; node < v->subject->functions.count; node++) {
        struct line_span span =
            view_shows_node(v, NEW, node) ? lines_of(v, node) : (struct line_span){0};
        for (size_t i = span.first; i < span.first + span.count; i++) {
            const struct line_cost *line = &view_narrowed(v, NEW)->lines.lines.items[i];
            list_line(v, &table, (struct listed_line){node, .at = {line->file, line->line}}, order,
                      percent);
        }
    }
    const struct my_code *mine = view_charges_libraries(v) ? view_my_code(v, NEW) : NULL;
    for (size_t i = 0; mine && i < mine->lines.count; i++) {
        struct level at = mine->lines.items[i].at;
        struct listed_line line = {at.node, .at = {at.file, at.line}};
        if (!find_line(v, line.function, line.at))
            list_line(v, &table, line, order, percent);
    }
    VEC_SORT_WITH(&table.lines, compare_listed, (&(struct line_ranking){v->subject, order}));
    for (; table.lines.count > most; table.rest.count++)
        table.rest.cost += table.lines.items[--table.lines.count].costs.self.value;
    return table;
}
