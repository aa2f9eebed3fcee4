#include "analysis/balance.h"

#include "model/runtimes.h"

bool balance_is_mpi(const struct node *node) {
    return runtime_roles(node->name, node->object) & ROLE_MPI;
}

static bool *find_mpi(const struct analysis *a) {
    bool *is_mpi = xcalloc(a->nodes.count + 1, sizeof *is_mpi);
    for (uint32_t node = 0; node < a->nodes.count; node++)
        is_mpi[node] = balance_is_mpi(&a->nodes.items[node]);
    return is_mpi;
}

bool *balance_find_outside_mpi(const struct analysis *a) {
    bool *is_mpi = find_mpi(a), *is_outside = xcalloc(a->nodes.count + 1, sizeof *is_outside);
    index_list pending = {0};
    for (uint32_t node = 0; node < a->nodes.count; node++) {
        is_outside[node] = (node == a->main || analysis_is_root(a, node)) && !is_mpi[node];
        if (is_outside[node])
            VEC_PUSH(&pending, node);
    }
    while (pending.count) {
        uint32_t node = pending.items[--pending.count];
        for (uint32_t i = a->first_out[node]; i < a->first_out[node + 1]; i++) {
            uint32_t callee = a->arcs.items[i].callee;
            if (!is_mpi[callee] && !is_outside[callee]) {
                is_outside[callee] = true;
                VEC_PUSH(&pending, callee);
            }
        }
    }
    VEC_FREE(&pending);
    free(is_mpi);
    return is_outside;
}

static void add_within_total(const struct analysis *a, int64_t *sums, const int64_t *costs) {
    for (size_t event = 0; event < a->event_count; event++)
        sums[event] += MIN(MAX(costs[event], 0), MAX(a->totals[event], 0) - sums[event]);
}

static void sum_mpi(const struct analysis *a, const bool *is_outside, int64_t *in_mpi) {
    for (const struct node_arc *arc = a->arcs.items; arc < a->arcs.items + a->arcs.count; arc++)
        if (is_outside[arc->caller] && !is_outside[arc->callee])
            add_within_total(a, in_mpi, arc->inclusive);
    for (const struct node *node = a->nodes.items; node < a->nodes.items + a->nodes.count; node++)
        if (strcmp(node->name, MPI_THREADS) == 0)
            add_within_total(a, in_mpi, node->cost.inclusive);
}

uint32_t balance_rank_plus_one(const struct profile *p) {
    for (uint32_t i = 1; i < p->units.count; i++)
        if (profile_unit(p, (unit_id){i})->rank_plus_one)
            return profile_unit(p, (unit_id){i})->rank_plus_one;
    return 0;
}

static void add_spreads(struct profile *p, const struct analysis *a, const bool *is_outside) {
    for (size_t i = 0; i < a->nodes.count; i++) {
        const struct node *node = &a->nodes.items[i];
        struct spread_key key = {profile_string(p, node->name), profile_string(p, node->file),
                                 profile_string(p, node->object), .inlined = node->inlined};
        for (size_t event = 0; event < a->event_count; event++) {
            int64_t values[SPREAD_WIDTH] = {
                [SPREAD_RANKS] = 1, [SPREAD_OUTSIDE_MPI] = is_outside[i]};
            for (size_t figure = SPREAD_MIN; figure <= SPREAD_SUM; figure++) {
                values[SPREAD_SELF + figure] = node->cost.self[event];
                values[SPREAD_INCLUSIVE + figure] = node->cost.inclusive[event];
            }
            key.event = p->events[event].name;
            if (!node->cost.self[event] && !node->cost.inclusive[event])
                continue;
            /* Two builds of one object have nodes of the same key, which are still one rank. */
            uint32_t row = table_intern(&p->spreads, &key);
            profile_add_values(p, &p->spreads, row, 0, values, SPREAD_WIDTH);
            table_values(&p->spreads, row)[SPREAD_RANKS] = 1;
        }
    }
}

void balance_make_rank(struct profile *p, const char *origin) {
    if (p->ranks.count)
        return;
    const char *host = profile_fact(p, "host");
    struct analysis a;
    analysis_build(&a, p);
    analysis_add_arcs(&a);
    bool *is_outside = balance_find_outside_mpi(&a);
    int64_t in_mpi[PROFILE_MAX_EVENTS] = {0};
    sum_mpi(&a, is_outside, in_mpi);
    table_append(&p->ranks, &(struct rank){balance_rank_plus_one(p), profile_string(p, origin),
                                           profile_string(p, host ? host : "")});
    for (size_t event = 0; event < p->event_count; event++) {
        uint32_t row =
            table_append(&p->rank_costs, &(struct rank_cost_key){0, p->events[event].name});
        table_values(&p->rank_costs, row)[RANK_TOTAL] = p->totals[event];
        table_values(&p->rank_costs, row)[RANK_IN_MPI] = in_mpi[event];
    }
    add_spreads(p, &a, is_outside);
    free(is_outside);
    analysis_free(&a);
}

static int compare_loads(const void *left, const void *right, void *profile) {
    const struct rank_load *a = left, *b = right;
    int order = COMPARE(b->work, a->work);
    return order ? order : ranks_compare(profile, a->rank, b->rank);
}

static void widen(struct range *range, int64_t value, uint32_t rank, bool is_first) {
    if (is_first || value > range->max) {
        range->max = value;
        range->max_rank = rank;
    }
    range->min = is_first ? value : MIN(range->min, value);
    range->mean += (double)value;
}

static void list_ranks(struct balance *b, const struct profile *p, str_id event) {
    for (size_t row = 0; row < p->rank_costs.count; row++) {
        const struct rank_cost_key *key = table_key(&p->rank_costs, row);
        const int64_t *costs = table_values(&p->rank_costs, row);
        if (key->event.index == event.index)
            VEC_PUSH(&b->ranks, (struct rank_load){key->rank, costs[RANK_TOTAL], costs[RANK_IN_MPI],
                                                   costs[RANK_TOTAL] - costs[RANK_IN_MPI]});
    }
    if (!b->ranks.count)
        return;
    VEC_SORT_WITH(&b->ranks, compare_loads, p);
    for (size_t i = 0; i < b->ranks.count; i++) {
        widen(&b->work, b->ranks.items[i].work, b->ranks.items[i].rank, i == 0);
        widen(&b->in_mpi, b->ranks.items[i].in_mpi, b->ranks.items[i].rank, i == 0);
    }
    b->work.mean /= (double)b->ranks.count;
    b->in_mpi.mean /= (double)b->ranks.count;
}

static struct range read_range(const int64_t *figures, bool some_lack_it, size_t rank_count) {
    return (struct range){some_lack_it ? MIN(figures[SPREAD_MIN], 0) : figures[SPREAD_MIN],
                          some_lack_it ? MAX(figures[SPREAD_MAX], 0) : figures[SPREAD_MAX],
                          (double)figures[SPREAD_SUM] / (double)rank_count,
                          (uint32_t)figures[SPREAD_MAX_RANK]};
}

static int compare_functions(const void *left, const void *right, void *profile) {
    const struct function_load *a = left, *b = right;
    int order = COMPARE((double)b->self.max - b->self.mean, (double)a->self.max - a->self.mean);
    const str_id texts[][2] = {{a->key->name, b->key->name},
                               {a->key->file, b->key->file},
                               {a->key->object, b->key->object}};
    for (size_t i = 0; !order && i < COUNT_OF(texts); i++)
        order = strcmp(profile_text(profile, texts[i][0]), profile_text(profile, texts[i][1]));
    return order ? order : COMPARE(a->key->inlined, b->key->inlined);
}

void balance_build(struct balance *b, const struct profile *p, size_t event) {
    *b = (struct balance){0};
    list_ranks(b, p, p->events[event].name);
    for (size_t row = 0; b->ranks.count && row < p->spreads.count; row++) {
        const struct spread_key *key = table_key(&p->spreads, row);
        const int64_t *values = table_values(&p->spreads, row);
        bool some_lack_it = values[SPREAD_RANKS] < (int64_t)b->ranks.count;
        if (key->event.index == p->events[event].name.index)
            VEC_PUSH(&b->functions,
                     (struct function_load){
                         key, read_range(values + SPREAD_SELF, some_lack_it, b->ranks.count),
                         read_range(values + SPREAD_INCLUSIVE, some_lack_it, b->ranks.count),
                         b->in_mpi.max && !values[SPREAD_OUTSIDE_MPI]});
    }
    VEC_SORT_WITH(&b->functions, compare_functions, p);
}

void balance_free(struct balance *b) {
    VEC_FREE(&b->ranks);
    VEC_FREE(&b->functions);
}
