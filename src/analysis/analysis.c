#include "analysis/graph/tally.h"

#include "base/text.h"

#include <math.h>

struct site_finder {
    struct table *table;
    struct hash_index *by_func;
    uint32_t last;
};

/* Rows by instruction come in runs of one line, which spares most look-ups. */
static inline int64_t *find_site(struct site_finder *f, struct site site) {
    if (!f->table->count || memcmp(table_key(f->table, f->last), &site, sizeof site) != 0)
        f->last = table_intern_grouped(f->table, &f->by_func[site.func.index], &site, sizeof site);
    return table_values(f->table, f->last);
}

static event_set events_where_negative(const int64_t *costs, size_t count) {
    event_set set = 0;
    for (size_t event = 0; event < count; event++)
        set |= (event_set)(costs[event] < 0) << event;
    return set;
}

static void collect_sites(struct analysis *a, struct site_finder f) {
    const struct table *self = &a->profile->self;
    for (size_t row = 0; row < self->count; row++) {
        const struct self_key *key = table_key(self, row);
        const struct place *at = &key->place;
        struct site site = {at->func, at->frame, analysis_file(a, at->file), at->line, {0}};
        if (analysis_has_unit(a, key->unit))
            costs_add(find_site(&f, site), table_values(self, row), a->event_count);
    }
}

static void collect_frames(struct analysis *a, struct site_finder f) {
    for (size_t row = 0; row < a->sites.count; row++) {
        struct site frame = {.func = site_at(&a->sites, row)->func,
                             .frame = site_at(&a->sites, row)->frame};
        const int64_t *costs = table_values(&a->sites, row);
        costs_add(find_site(&f, frame), costs, a->event_count);
        costs_add(a->totals, costs, a->event_count);
        a->with_negatives |= events_where_negative(costs, a->event_count);
        a->hosts->use[frame.func.index] |= USED_AS_SYMBOL;
    }
}

static void collect_calls(struct analysis *a, struct site_finder f) {
    const struct table *arcs = &a->profile->arcs;
    for (size_t row = 0; row < arcs->count; row++) {
        const struct arc_key *key = table_key(arcs, row);
        const struct place *at = &key->site;
        const int64_t *values = table_values(arcs, row);
        for (size_t event = 0; event < a->event_count; event++)
            a->with_inclusive |= (event_set)(values[ARC_INCLUSIVE + event] != 0) << event;
        if (!analysis_has_unit(a, key->unit))
            continue;
        struct site call = {at->func, at->frame, analysis_file(a, at->file), at->line, key->callee};
        costs_add(find_site(&f, call), values, ARC_INCLUSIVE + a->event_count);
        a->with_negatives |= events_where_negative(values + ARC_INCLUSIVE, a->event_count);
        a->hosts->use[at->func.index] |= USED_AS_SYMBOL;
        a->hosts->use[key->callee.index] |= USED_AS_SYMBOL;
    }
    for (size_t event = 0; arcs->count && event < a->event_count; event++)
        a->with_inclusive |= (event_set)(a->totals[event] == 0) << event;
}

static void collect(struct analysis *a, struct table *table,
                    void (*fill)(struct analysis *, struct site_finder)) {
    struct hash_index *by_func = xcalloc(a->profile->funcs.count, sizeof *by_func);
    fill(a, (struct site_finder){table, by_func, 0});
    hash_free_each(by_func, a->profile->funcs.count);
    free(by_func);
}

static size_t group_by_inlined(const struct analysis *a, const void *context,
                               const struct site *site, bool is_call, struct membership *groups) {
    const bool *wanted = context;
    struct level levels[MAX_LEVELS];
    size_t level_count = analysis_levels(a, site, levels), count = 0;
    for (size_t i = 0; i < level_count; i++)
        if (wanted[levels[i].node])
            groups[count++] = (struct membership){{{levels[i].node}}, i == 0 && !is_call};
    return count;
}

static bool reaches(const struct analysis *a, const int64_t *costs, double fraction) {
    for (size_t event = 0; event < a->event_count; event++)
        if (costs[event] && fabs((double)costs[event]) >= fraction * fabs((double)a->totals[event]))
            return true;
    return fraction == 0;
}

/* A symbol has the line of its first instruction. Where that was inlined from elsewhere, the line
 * that made the call says better where the function is. */
static void place_hosts(struct analysis *a) {
    for (size_t row = 0; row < a->sites.count && a->profile->inlines.count > 1; row++) {
        const struct site *site = site_at(&a->sites, row);
        const struct func *func = profile_func(a->profile, site->func);
        struct node *node = &a->nodes.items[host_of(a, site->func)];
        if (!site->frame.index || site->file.index != analysis_file(a, func->file).index ||
            site->line != func->line || node->func.index != site->func.index)
            continue;
        struct level levels[MAX_LEVELS];
        size_t count = analysis_levels(a, site, levels);
        struct level outermost = levels[count - 1];
        if (outermost.file.index && outermost.file.index != site->file.index) {
            node->file = profile_text(a->profile, outermost.file);
            node->line = outermost.line;
        }
    }
}

static void measure_nodes(struct analysis *a, double least_inlined) {
    bool *wanted = xcalloc(a->nodes.count, sizeof *wanted);
    const struct table *frames = &a->hosts->frames;
    int64_t *self = arena_alloc(&a->arena, a->nodes.count * a->event_count, sizeof *self);
    for (size_t row = 0; row < frames->count; row++) {
        uint32_t node =
            analysis_node_at(a, site_at(frames, row)->func, site_at(frames, row)->frame);
        costs_add(self + node * a->event_count, table_values(frames, row), a->event_count);
    }
    for (size_t i = 0; i < a->nodes.count; i++) {
        struct node *node = &a->nodes.items[i];
        node->cost.self = self + i * a->event_count;
        if (!node->inlined)
            continue;
        node->self_with_inlined = node->cost.inclusive = node->cost.self;
        wanted[i] = reaches(a, node->cost.self, least_inlined);
        node->cost.estimated = wanted[i] ? 0 : ~(event_set)0;
    }
    struct table tally = tally_groups(a, frames, group_by_inlined, wanted);
    free(wanted);
    for (size_t row = 0; row < tally.count; row++) {
        struct node *node = &a->nodes.items[*(const uint32_t *)table_key(&tally, row)];
        node->cost.inclusive = tally_copy(a, tally_column(&tally, row, TALLY_INCLUSIVE), &a->arena);
        node->cost.estimated = (event_set)table_values(&tally, row)[TALLY_ESTIMATED];
    }
    table_free(&tally);
}

static size_t group_by_arc(const struct analysis *a, const void *context, const struct site *site,
                           bool is_call, struct membership *groups) {
    (void)context;
    struct level levels[MAX_LEVELS];
    size_t level_count = analysis_levels(a, site, levels), count = 0;
    if (is_call)
        groups[count++] = (struct membership){{{levels[0].node, host_of(a, site->callee)}}, true};
    for (size_t i = 1; i < level_count; i++)
        if (levels[i].node != levels[i - 1].node)
            groups[count++] = (struct membership){{{levels[i].node, levels[i - 1].node}}, false};
    return count;
}

static struct node_arc make_arc(struct analysis *a, const struct table *tally, size_t row) {
    const struct tally_key *key = table_key(tally, row);
    const struct node *caller = &a->nodes.items[key->words[0]];
    const struct node *callee = &a->nodes.items[key->words[1]];
    int64_t *inclusive = tally_copy(a, tally_column(tally, row, TALLY_INCLUSIVE), &a->arena);
    event_set estimated = (event_set)table_values(tally, row)[TALLY_ESTIMATED];
    for (size_t event = 0; event < a->event_count; event++)
        if (event_set_has(estimated & ~a->with_negatives, event))
            inclusive[event] = MIN(inclusive[event], MIN(caller->cost.inclusive[event],
                                                         callee->cost.inclusive[event]));
    return (struct node_arc){key->words[0],
                             key->words[1],
                             callee->calls < 0 ? -1 : table_values(tally, row)[TALLY_CALLS],
                             inclusive,
                             tally_copy(a, tally_column(tally, row, TALLY_RAW), &a->arena),
                             estimated};
}

static void measure_arcs(struct analysis *a) {
    struct arena scratch = {0};
    struct table tally = tally_groups(a, &a->hosts->frames, group_by_arc, NULL);
    size_t count = tally.count, nodes = a->nodes.count;
    struct edge *edges = arena_alloc(&scratch, count, sizeof *edges);
    for (size_t row = 0; row < count; row++)
        edges[row].to = ((const struct tally_key *)table_key(&tally, row))->words[1];
    struct buckets by_callee = buckets_make(&scratch, &edges->to, sizeof *edges, count, nodes);
    for (size_t i = 0; i < count; i++)
        edges[i].from = *(const uint32_t *)table_key(&tally, by_callee.order[i]);
    struct buckets by_caller = buckets_make(&a->arena, &edges->from, sizeof *edges, count, nodes);
    for (size_t i = 0; i < count; i++) {
        VEC_PUSH(&a->arcs, make_arc(a, &tally, by_callee.order[by_caller.order[i]]));
        edges[i].to = a->arcs.items[i].callee;
    }
    struct buckets in = buckets_make(&a->arena, &edges->to, sizeof *edges, count, nodes);
    a->first_out = by_caller.first;
    a->first_in = in.first;
    a->in_arcs = in.order;
    table_free(&tally);
    arena_free(&scratch);
}

/* 0 for any other function. Fortran and Rust call the user's main function from a C one. */
static int main_rank(const struct node *node) {
    const char *name = node->name;
    if (strcmp(name, "main") == 0 || strcmp(name, "{main}") == 0)
        return node->inlined ? 0 : 1;
    bool is_rust = text_ends_with(name, "::main") &&
                   strchr(name, ':') == name + strlen(name) - strlen("::main");
    return is_rust || strcmp(name, "MAIN__") == 0 || strcmp(name, "main.main") == 0 ? 2 : 0;
}

static void find_main(struct analysis *a) {
    int best = 0;
    a->main = NO_NODE;
    for (uint32_t i = 0; i < a->nodes.count && a->event_count; i++) {
        const struct node *node = &a->nodes.items[i];
        int rank = main_rank(node);
        if (rank > best || (rank && rank == best &&
                            node->cost.inclusive[0] > a->nodes.items[a->main].cost.inclusive[0])) {
            best = rank;
            a->main = i;
        }
    }
}

void analysis_build(struct analysis *a, const struct profile *p,
                    const struct analysis_options *options) {
    static const struct analysis_options defaults;
    options = options ? options : &defaults;
    *a =
        (struct analysis){.profile = p,
                          .units = options->units,
                          .event_count = p->event_count,
                          .sites = table_make(sizeof(struct site), p->event_count),
                          .calls = table_make(sizeof(struct site), ARC_INCLUSIVE + p->event_count)};
    a->hosts = arena_alloc(&a->arena, 1, sizeof *a->hosts);
    a->hosts->use = arena_alloc(&a->arena, p->funcs.count, sizeof *a->hosts->use);
    a->hosts->frames = table_make(sizeof(struct site), p->event_count);
    files_match(a);
    collect(a, &a->sites, collect_sites);
    collect(a, &a->hosts->frames, collect_frames);
    collect(a, &a->calls, collect_calls);
    if (p->flags & PROFILE_HAS_DEPTHS)
        a->with_depths = a->with_inclusive;
    stacks_index(a);
    a->with_inclusive |= a->with_stacks;
    nodes_make(a);
    place_hosts(a);
    hosts_measure(a);
    stacks_judge(a);
    measure_nodes(a, options->least_inlined);
    if (!options->skip_arcs)
        measure_arcs(a);
    find_main(a);
}

void analysis_free(struct analysis *a) {
    if (a->hosts) {
        components_free(&a->hosts->components);
        table_free(&a->hosts->frames);
    }
    VEC_FREE(&a->nodes);
    VEC_FREE(&a->arcs);
    table_free(&a->sites);
    table_free(&a->calls);
    arena_free(&a->arena);
    a->hosts = NULL;
}
