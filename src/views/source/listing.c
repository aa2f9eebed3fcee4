/* A function's source, or an inlined copy's, with the lines of two profiles paired. */
#include "analysis/diff/lines.h"
#include "base/text.h"
#include "views/source/lines.h"
#include "views/state.h"

struct listing_state {
    struct line_costs costs[SIDES];
    /* By call row: each side's inlined call, as a row of its `calls` plus one. */
    VEC(struct line_pair) inlined;
    struct table copies; /* inlined_copy: those that an unfolded call stands for */
};

/* One side's line. */
struct entry {
    struct source_line at;
    const char *file_name;
    bool is_at_home; /* in the function's own file */
    struct costs costs;
    const struct line_cost *line; /* NULL if only library cost is charged there */
};

typedef VEC(struct entry) entry_list;

struct lister {
    struct view *v;
    struct listing *listing;
    entry_list entries[SIDES];
};

const char *lack_text(enum lack lack) {
    static const char *const texts[] = {
        [LACK_NOTHING] = "",
        [LACK_COST] = "It has no cost in this event.",
        [LACK_REMOVED] = "Only the old profile has it.",
        [LACK_KERNEL] =
            "It is the kernel's code or generated code, which has no source lines here.",
        [LACK_DEBUG_INFO] =
            "It has no line information: build it with -g, or install its debug package.",
        [LACK_LINES] = "This profile does not record source lines.",
    };
    return texts[lack];
}

static int compare_places(const void *left, const void *right) {
    return source_line_compare(*(const struct source_line *)left,
                               *(const struct source_line *)right);
}

/* The entries are by file id and line. */
static void charge_libraries(struct lister *l, enum side side) {
    entry_list *entries = &l->entries[side];
    const struct my_code *mine = view_my_code(l->v, side);
    struct node_list list = subject_nodes_of(l->v->subject, side, l->listing->function);
    size_t sorted = entries->count;
    for (size_t i = 0; i < sorted; i++)
        entries->items[i].costs.self = (struct figure){0};
    for (size_t n = 0; n < list.count; n++) {
        for (size_t i = 0; i < buckets_size(&mine->by_node, list.nodes[n]); i++) {
            const struct my_line *line =
                &mine->lines.items[buckets_items(&mine->by_node, list.nodes[n])[i]];
            struct source_line at = {line->at.file, line->at.line};
            struct figure cost = {line->cost, line->estimated};
            struct entry *entry =
                sorted ? bsearch(&at, entries->items, sorted, sizeof *entry, compare_places) : NULL;
            if (entry)
                entry->costs.self = figure_sum(entry->costs.self, cost);
            else
                VEC_PUSH(entries, (struct entry){at, .costs = {true, cost, cost, NO_COSTS.calls}});
        }
    }
}

static int compare_files(const struct entry *l, const struct entry *r) {
    return l->is_at_home != r->is_at_home ? r->is_at_home - l->is_at_home
                                          : strcmp(l->file_name, r->file_name);
}

static int compare_entries(const void *left, const void *right) {
    int order = compare_files(left, right);
    return order ? order : compare_places(left, right);
}

static void list_entries(struct lister *l, enum side side, bool charges_libraries) {
    const struct subject *s = l->v->subject;
    const struct line_costs *costs = &l->listing->state->costs[side];
    entry_list *entries = &l->entries[side];
    for (const struct line_cost *line = costs->lines.items;
         line < costs->lines.items + costs->lines.count; line++)
        VEC_PUSH(entries, (struct entry){{line->file, line->line},
                                         .costs = view_costs(l->v, side, &line->cost),
                                         .line = line});
    if (charges_libraries)
        charge_libraries(l, side);
    const char *home = text_base_name(s->functions.items[l->listing->function].file);
    for (struct entry *entry = entries->items; entry < entries->items + entries->count; entry++) {
        entry->file_name = text_base_name(subject_text(s, side, entry->at.file));
        entry->is_at_home = strcmp(entry->file_name, home) == 0;
    }
    VEC_SORT(entries, compare_entries);
}

static void add_calls(struct lister *l, struct line_row *row, enum side side,
                      const struct line_cost *line) {
    struct listing *listing = l->listing;
    for (uint32_t index = line->first_call; index < line->first_call + line->call_count; index++) {
        const struct line_call *call = &listing->state->costs[side].calls.items[index];
        uint32_t callee = subject_function_of(l->v->subject, side, call->callee);
        size_t at = subject_is_comparison(l->v->subject) ? row->first_call : listing->calls.count;
        while (at < listing->calls.count && listing->calls.items[at].callee != callee)
            at++;
        if (at == listing->calls.count) {
            VEC_PUSH(&listing->calls, (struct call_row){callee, .in = {NO_COSTS, NO_COSTS}});
            VEC_PUSH(&listing->state->inlined, (struct line_pair){0});
        }
        struct costs costs = view_costs(l->v, side, &call->cost);
        costs.self = (struct figure){0};
        costs.calls = (struct figure){call->calls, call->calls_estimated};
        listing->calls.items[at].in[side] = costs_sum(listing->calls.items[at].in[side], costs);
        listing->calls.items[at].unfolds |= call->member_count > 0;
        if (call->member_count)
            listing->state->inlined.items[at].in[side] = index + 1;
    }
}

struct ranked_call {
    struct call_row row;
    struct line_pair inlined;
};

static int compare_calls(const void *left, const void *right) {
    const struct call_row *l = left, *r = right;
    int order = COMPARE(costs_weight(r->in), costs_weight(l->in));
    return order ? order : COMPARE(l->callee, r->callee);
}

static void sort_calls(struct listing *listing, const struct line_row *row) {
    struct call_row *calls = listing->calls.items + row->first_call;
    struct line_pair *inlined = listing->state->inlined.items + row->first_call;
    struct ranked_call *ranked = xcalloc(row->call_count, sizeof *ranked);
    for (size_t i = 0; i < row->call_count; i++)
        ranked[i] = (struct ranked_call){calls[i], inlined[i]};
    qsort(ranked, row->call_count, sizeof *ranked, compare_calls);
    for (size_t i = 0; i < row->call_count; i++) {
        calls[i] = ranked[i].row;
        inlined[i] = ranked[i].inlined;
    }
    free(ranked);
}

/* Either entry may be NULL. */
static void add_row(struct lister *l, const struct entry *const entries[SIDES]) {
    struct listing *listing = l->listing;
    struct line_row row = {listing->function, .in = {NO_COSTS, NO_COSTS},
                           .first_call = (uint32_t)listing->calls.count};
    for (enum side side = OLD; side < SIDES; side++) {
        if (!entries[side])
            continue;
        row.at[side] = entries[side]->at;
        row.in[side] = entries[side]->costs;
        if (entries[side]->line)
            add_calls(l, &row, side, entries[side]->line);
        if (entries[side]->line && side == NEW)
            row.waste = view_waste_of_line(l->v, entries[side]->line->cost.self);
    }
    row.call_count = (uint32_t)listing->calls.count - row.first_call;
    if (row.call_count > 1)
        sort_calls(listing, &row);
    VEC_PUSH(&listing->lines, row);
}

static struct line_traits *describe_entries(struct lister *l, enum side side) {
    struct subject *s = l->v->subject;
    struct line_traits *traits = xcalloc(l->entries[side].count, sizeof *traits);
    for (size_t i = 0; i < l->entries[side].count; i++) {
        const struct entry *entry = &l->entries[side].items[i];
        const struct line_cost *line = entry->line;
        /* By its own costs, so that lines pair alike with and without `my_code`. */
        struct costs costs = line ? view_costs(l->v, side, &line->cost) : entry->costs;
        traits[i] = (struct line_traits){
            entry->at.line,
            entry->at.line
                ? sources_hash_line(&s->sources[side], entry->at.file, entry->at.line, side == NEW)
                : 0,
            0, costs.self.value, costs.inclusive.value};
        for (size_t n = 0; line && n < line->call_count; n++) {
            uint32_t node = l->listing->state->costs[side].calls.items[line->first_call + n].callee;
            traits[i].callees |= (uint64_t)1
                                 << hash_mix(0, subject_function_of(s, side, node)) % 64;
        }
    }
    return traits;
}

/* Pairs the lines of each file in turn. */
static void add_paired_rows(struct lister *l) {
    struct line_traits *traits[SIDES] = {describe_entries(l, OLD), describe_entries(l, NEW)};
    const entry_list *lists = l->entries;
    line_pair_list pairs = {0};
    for (size_t next[SIDES] = {0}; next[OLD] < lists[OLD].count || next[NEW] < lists[NEW].count;) {
        enum side lead =
            next[NEW] == lists[NEW].count ||
                    (next[OLD] < lists[OLD].count &&
                     compare_files(&lists[OLD].items[next[OLD]], &lists[NEW].items[next[NEW]]) < 0)
                ? OLD
                : NEW;
        const struct entry *file = &lists[lead].items[next[lead]];
        size_t first[SIDES] = {next[OLD], next[NEW]};
        for (enum side side = OLD; side < SIDES; side++)
            while (next[side] < lists[side].count &&
                   compare_files(&lists[side].items[next[side]], file) == 0)
                next[side]++;
        diff_pair_lines((struct line_run){traits[OLD] + first[OLD], next[OLD] - first[OLD]},
                        (struct line_run){traits[NEW] + first[NEW], next[NEW] - first[NEW]},
                        &pairs);
        for (size_t i = 0; i < pairs.count; i++) {
            const struct entry *entries[SIDES] = {0};
            for (enum side side = OLD; side < SIDES; side++)
                if (pairs.items[i].in[side] != NO_PARTNER)
                    entries[side] = &lists[side].items[first[side] + pairs.items[i].in[side]];
            add_row(l, entries);
        }
    }
    VEC_FREE(&pairs);
    free(traits[OLD]);
    free(traits[NEW]);
}

/* A line with a number comes first; then the change of its self cost, or else of its inclusive. */
static bool is_hotter(const struct line_row *row, const struct line_row *than) {
    const struct line_row *rows[] = {row, than};
    int64_t keys[2][3];
    for (size_t i = 0; i < 2; i++) {
        const struct costs *in = rows[i]->in;
        keys[i][0] = (rows[i]->at[OLD].line || rows[i]->at[NEW].line) && costs_weight(in);
        keys[i][1] = llabs(figure_change(in[OLD].self, in[NEW].self).value);
        keys[i][2] = llabs(figure_change(in[OLD].inclusive, in[NEW].inclusive).value);
    }
    for (size_t key = 0; key < 3; key++)
        if (keys[0][key] != keys[1][key])
            return keys[0][key] > keys[1][key];
    return false;
}

static bool has_any_line(const struct analysis *a) {
    for (size_t row = 0; row < a->sites.count; row++)
        if (site_at(&a->sites, row)->line)
            return true;
    return false;
}

static enum lack find_lack(struct view *v, const struct listing *listing) {
    const struct function_info *f = &v->subject->functions.items[listing->function];
    bool has_cost = false;
    for (const struct line_row *row = listing->lines.items;
         row < listing->lines.items + listing->lines.count; row++) {
        bool costs = costs_weight(row->in) || row->in[OLD].self.value || row->in[NEW].self.value;
        if (costs && (row->at[OLD].line || row->at[NEW].line))
            return LACK_NOTHING;
        has_cost |= costs;
    }
    if (!has_cost)
        return LACK_COST;
    if (!subject_nodes_of(v->subject, NEW, listing->function).count)
        return LACK_REMOVED;
    if (*f->name == '[' || *f->object == '[' ||
        text_starts_with(text_base_name(f->object), "perf-"))
        return LACK_KERNEL;
    struct subject_state *state = v->subject->state;
    if (!state->knows_of_lines)
        state->has_lines = has_any_line(&state->wholes[NEW]);
    state->knows_of_lines = true;
    /* arcprof's own profiles have every line that the build has. */
    bool is_ours = profile_fact(state->wholes[NEW].profile, "directory");
    return state->has_lines || is_ours ? LACK_DEBUG_INFO : LACK_LINES;
}

static void finish(struct view *v, struct listing *listing, bool charges_libraries) {
    struct lister l = {.v = v, .listing = listing};
    FOR_EACH_SIDE(side, v->subject)
    list_entries(&l, side, charges_libraries);
    if (subject_is_comparison(v->subject))
        add_paired_rows(&l);
    for (size_t i = 0; !subject_is_comparison(v->subject) && i < l.entries[NEW].count; i++)
        add_row(&l, (const struct entry *[]){NULL, &l.entries[NEW].items[i]});
    for (size_t i = 1; i < listing->lines.count; i++)
        if (is_hotter(&listing->lines.items[i], &listing->lines.items[listing->hottest]))
            listing->hottest = i;
    listing->lack = find_lack(v, listing);
    VEC_FREE(&l.entries[OLD]);
    VEC_FREE(&l.entries[NEW]);
}

static struct listing list_function(struct view *v, uint32_t function, bool charges_libraries) {
    struct listing listing = {.function = function, .state = xcalloc(1, sizeof *listing.state)};
    FOR_EACH_SIDE(side, v->subject) {
        struct node_list list = subject_nodes_of(v->subject, side, function);
        line_costs_of_nodes(&listing.state->costs[side], view_analysis(v, side), list.nodes,
                            list.count);
    }
    finish(v, &listing, charges_libraries);
    return listing;
}

struct listing view_source(struct view *v, uint32_t function) {
    struct function_row row = view_function(v, function);
    return list_function(
        v, function, view_charges_libraries(v) && (row.in[OLD].is_there || row.in[NEW].is_there));
}

struct listing view_own_source(struct view *v, uint32_t function) {
    return list_function(v, function, false);
}

struct listing view_unfold(struct view *v, const struct listing *outer, size_t call) {
    struct listing listing = {.function = outer->calls.items[call].callee,
                              .state = xcalloc(1, sizeof *listing.state)};
    FOR_EACH_SIDE(side, v->subject) {
        uint32_t row = outer->state->inlined.items[call].in[side];
        if (row)
            line_costs_of_call(&listing.state->costs[side], view_analysis(v, side),
                               &outer->state->costs[side].calls.items[row - 1]);
    }
    uint32_t row = outer->state->inlined.items[call].in[NEW];
    listing.state->copies = table_make(sizeof(struct inlined_copy), 0);
    if (row)
        line_call_list_copies(view_analysis(v, NEW), &outer->state->costs[NEW].calls.items[row - 1],
                              &listing.state->copies);
    finish(v, &listing, false);
    return listing;
}

struct loop_mark view_listed_loop(struct view *v, const struct listing *listing,
                                  const struct line_row *line) {
    struct table *copies = &listing->state->copies;
    return subject_is_comparison(v->subject)
               ? (struct loop_mark){0}
               : view_mark_line(v, &listing->function, 1, line->at[NEW],
                                copies->key_size ? copies : NULL);
}

void listing_free(struct listing *listing) {
    VEC_FREE(&listing->lines);
    VEC_FREE(&listing->calls);
    if (!listing->state)
        return;
    line_costs_free(&listing->state->costs[OLD]);
    line_costs_free(&listing->state->costs[NEW]);
    VEC_FREE(&listing->state->inlined);
    table_free(&listing->state->copies);
    free(listing->state);
    listing->state = NULL;
}
