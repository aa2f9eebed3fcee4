/* The user's lines pay for their own sites. Library code pays through the contexts that it ran in,
 * and what the stacks do not place flows up the arcs until one of them starts at a line of the
 * user's. */
#include "analysis/stacks/mine.h"

#include "analysis/graph/flow.h"
#include "analysis/stacks/stacks.h"
#include "model/runtimes.h"

#define NO_LINE UINT32_MAX

/* The user's nearest line, and the node that it called, or NO_NODE for its own code. Without a
 * line, the node is the head: see `outside_by_head`. */
struct charge {
    uint32_t line, library;
};

static const struct charge no_charge = {NO_LINE, NO_NODE};

/* How far a payment is a guess. */
enum doubt { CERTAIN, DOUBTS_LINE, DOUBTS_NODE };

/* What a spot of the stacks has of code that no line of the user's pays for by itself. */
struct unowned_cost {
    int64_t unowned;
    int64_t placed_so_far, paid_so_far;
    uint32_t payer; /* the line of the first context seen, if `is_seen` */
    bool is_seen, has_owned;
    uint8_t doubt; /* an enum doubt */
};

struct charger {
    const struct analysis *a;
    const struct owner *owner;
    size_t event;
    const struct stacks *stacks; /* NULL if the event has none */
    struct my_code *mine;
    struct arena scratch;
    struct hash_index *lines_by_node;
    struct table lines;         /* level: keys for the result's lines */
    struct table library_costs; /* charge: the cost */
    struct unowned_cost *spots; /* without stacks, by func */
    struct table roles;         /* node: its roles, for those that were asked about */
    struct charge *of_context;
    bool *is_called_back; /* see find_folded_callbacks() */
    bool *is_doubtful;    /* by context: it may have another payer */
};

static uint32_t find_line(struct charger *c, const struct level *level) {
    uint32_t line =
        table_intern_grouped(&c->lines, &c->lines_by_node[level->node], level, sizeof *level);
    if (line == c->mine->lines.count)
        VEC_PUSH(&c->mine->lines, (struct my_line){.at = *level, .library = NO_NODE});
    return line;
}

/* `callee` is the node that the site calls, or NO_NODE. */
static struct charge find_charge(struct charger *c, const struct site *site, uint32_t callee) {
    uint32_t library = callee;
    struct level levels[MAX_LEVELS];
    size_t count = analysis_levels(c->a, site, levels);
    for (size_t i = 0; i < count; library = levels[i++].node) {
        if (owner_has_line(c->owner, site->func, &levels[i]))
            return (struct charge){find_line(c, &levels[i]), library};
        if (!owner_has_level(c->owner, c->a, site->func, &levels[i]))
            continue;
        /* Where inlined calls were not recorded, a header's line within the user's function is all
         * that is known, and the function as a whole takes the cost. */
        str_id file = profile_func(c->a->profile, c->a->nodes.items[levels[i].node].func)->file;
        struct level whole = {levels[i].node, analysis_file(c->a, file), 0};
        return (struct charge){find_line(c, &whole), library};
    }
    return no_charge;
}

static struct charge charge_of_call(struct charger *c, const struct site *call) {
    return analysis_is_continuation(c->a, call)
               ? no_charge
               : find_charge(c, call, holder_of(c->a, call->callee));
}

static role_set roles_of(struct charger *c, uint32_t node) {
    size_t known = c->roles.count;
    int64_t *roles = table_values(&c->roles, table_intern(&c->roles, &node));
    if (c->roles.count > known)
        *roles = runtime_roles(c->a->nodes.items[node].name, c->a->nodes.items[node].object);
    return (role_set)*roles;
}

/* The charge for a func that is called under `above`, and not by a line of the user's. */
static struct charge charge_below(struct charger *c, struct charge above, func_id func,
                                  bool is_root) {
    uint32_t node = holder_of(c->a, func);
    if (above.line != NO_LINE || node == NO_NODE ||
        (above.library != NO_NODE && (roles_of(c, above.library) & ROLE_CHORE)))
        return above;
    role_set roles = roles_of(c, node);
    /* A stripped loader's first function leads to the whole program. */
    bool is_launcher = (roles & (ROLE_LAUNCHER | ROLE_THREAD_LIBRARY)) ||
                       (is_root && (profile_func(c->a->profile, func)->flags & FUNC_UNNAMED));
    bool is_head = !is_launcher && (above.library == NO_NODE || (roles & ROLE_CHORE));
    return is_head ? (struct charge){NO_LINE, node} : above;
}

static uint32_t node_of_line(const struct charger *c, uint32_t line) {
    return line == NO_LINE ? NO_NODE : c->mine->lines.items[line].at.node;
}

static void pay(struct charger *c, struct charge charge, int64_t cost, enum doubt doubt) {
    if (charge.line == NO_LINE) {
        c->mine->outside.cost += cost;
        c->mine->outside.estimated |= doubt == DOUBTS_NODE;
        struct table *heads = &c->mine->outside_by_head;
        if (charge.library != NO_NODE && cost)
            *table_values(heads, table_intern(heads, &charge.library)) += cost;
        return;
    }
    struct my_line *line = &c->mine->lines.items[charge.line];
    line->cost += cost;
    line->estimated |= doubt != CERTAIN;
    c->mine->nodes[line->at.node].cost += cost;
    c->mine->nodes[line->at.node].estimated |= doubt == DOUBTS_NODE;
    if (charge.library == NO_NODE) {
        line->own += cost;
    } else if (cost) {
        uint32_t row = table_intern(&c->library_costs, &charge);
        *table_values(&c->library_costs, row) += cost;
    }
}

static uint32_t spot_of_site(const struct charger *c, size_t row) {
    return c->stacks ? stacks_spot_of_site(c->a, row, c->event)
                     : site_at(&c->a->sites, row)->func.index;
}

/* A filter's guess of how a holder's cost splits among its sites does not touch their sum. */
static void doubt_guessed_sites(struct charger *c, const struct charge *charges) {
    const struct analysis *a = c->a;
    uint32_t *payers = arena_alloc(&c->scratch, a->holder_count, sizeof *payers);
    uint8_t *payer_counts = arena_alloc(&c->scratch, a->holder_count, 1); /* 0, 1 or more */
    for (size_t row = 0; row < a->sites.count; row++) {
        uint32_t holder = holder_of(a, site_at(&a->sites, row)->func);
        uint32_t payer = node_of_line(c, charges[row].line);
        payer_counts[holder] =
            payer_counts[holder] && payers[holder] != payer ? 2 : MAX(payer_counts[holder], 1);
        payers[holder] = payer;
    }
    for (size_t row = 0; row < a->sites.count; row++) {
        uint32_t holder = holder_of(a, site_at(&a->sites, row)->func);
        bool is_sum_guessed =
            payer_counts[holder] > 1 || event_set_has(holder_guesses(a, holder), c->event);
        if (!event_set_has(site_guesses(a, row), c->event))
            continue;
        if (charges[row].line != NO_LINE)
            pay(c, charges[row], 0, is_sum_guessed ? DOUBTS_NODE : DOUBTS_LINE);
        else if (is_sum_guessed)
            c->spots[spot_of_site(c, row)].doubt = DOUBTS_NODE;
    }
}

static void charge_sites(struct charger *c) {
    const struct analysis *a = c->a;
    struct charge *charges = a->is_filtered ? xcalloc(a->sites.count, sizeof *charges) : NULL;
    for (size_t row = 0; row < a->sites.count; row++) {
        int64_t cost = table_values(&a->sites, row)[c->event];
        if (!cost && !charges)
            continue;
        struct charge charge = find_charge(c, site_at(&a->sites, row), NO_NODE);
        struct unowned_cost *spot = &c->spots[spot_of_site(c, row)];
        spot->has_owned |= cost && charge.line != NO_LINE;
        if (charge.line == NO_LINE)
            spot->unowned += cost;
        else
            pay(c, charge, cost, CERTAIN);
        if (charges)
            charges[row] = charge;
    }
    if (charges)
        doubt_guessed_sites(c, charges);
    free(charges);
}

static bool is_script(const struct charger *c, func_id func) {
    return profile_func(c->a->profile, func)->flags & FUNC_SCRIPT;
}

/* By func: it is a library's, and one of the user's lines calls it again within its own context.
 * That line pays for an unknown part of it. What a script calls always gets a context of its own,
 * so there only a library's script can be called again across the user's. */
static bool *find_folded_callbacks(struct charger *c) {
    const struct analysis *a = c->a;
    const struct table *calls = &c->stacks->shape->calls;
    bool *is_called_back = arena_alloc(&c->scratch, a->profile->funcs.count, sizeof(bool));
    for (size_t row = 0; row < calls->count; row++) {
        const struct site *call = site_at(calls, row);
        if (!c->stacks->unplaced_calls[row * a->event_count + c->event] ||
            !stacks_is_folded(a, call) || c->owner->is_mine[holder_of(a, call->callee)])
            continue;
        struct charge charge = charge_of_call(c, call);
        bool calls_script = is_script(c, call->callee);
        if (is_script(c, call->func) && !calls_script)
            continue;
        is_called_back[call->callee.index] |= charge.line != NO_LINE || calls_script;
        if (charge.line != NO_LINE)
            pay(c, charge, 0, DOUBTS_NODE);
    }
    return is_called_back;
}

static void charge_contexts(struct charger *c) {
    const struct stack_shape *shape = c->stacks->shape;
    struct charge *of_call = arena_alloc(&c->scratch, shape->calls.count, sizeof *of_call);
    for (size_t call = 0; call < shape->calls.count; call++)
        if (buckets_size(&shape->by_call, call))
            of_call[call] = charge_of_call(c, site_at(&shape->calls, call));
    c->of_context = arena_alloc(&c->scratch, shape->count, sizeof *c->of_context);
    c->is_doubtful = arena_alloc(&c->scratch, shape->count, sizeof *c->is_doubtful);
    c->of_context[0] = no_charge;
    const bool *is_called_back = c->is_called_back = find_folded_callbacks(c);
    for (uint32_t context = 1; context < shape->count; context++) {
        uint32_t call = shape->entered_by[context], parent = shape->parents[context];
        bool inherits = call == NO_ROW || of_call[call].line == NO_LINE;
        c->of_context[context] =
            inherits ? charge_below(c, c->of_context[parent], shape->funcs[context], !parent)
                     : of_call[call];
        bool may_lose = inherits || is_script(c, shape->funcs[parent]);
        c->is_doubtful[context] =
            is_called_back[shape->funcs[context].index] || (may_lose && c->is_doubtful[parent]);
        if (c->is_doubtful[context])
            pay(c, c->of_context[context], 0, DOUBTS_NODE);
    }
}

static int64_t spot_cost(const struct charger *c, const int64_t *costs, uint32_t spot) {
    return costs[spot * c->a->event_count + c->event];
}

/* Where stacks are by function, a library function with the user's code inlined in it has one cost
 * in each context for both. How that splits is a guess, unless all the contexts have one payer. */
static void doubt_mixed_spots(struct charger *c) {
    const struct stacks *s = c->stacks;
    for (size_t row = 0; row < s->shape->row_count; row++) {
        uint32_t context = s->shape->rows[row].context;
        if (stacks_is_unrecorded(c->a, context) ||
            !s->row_costs[row * c->a->event_count + c->event])
            continue;
        uint32_t index = stacks_spot_of_row(c->a, row, c->event),
                 payer = c->of_context[context].line;
        struct unowned_cost *spot = &c->spots[index];
        if (!spot->has_owned || !spot->unowned)
            continue;
        if (spot_cost(c, s->placed_self, index) != spot_cost(c, s->recorded_self, index) ||
            (spot->is_seen && node_of_line(c, payer) != node_of_line(c, spot->payer)))
            spot->doubt = DOUBTS_NODE;
        else if (spot->is_seen && payer != spot->payer)
            spot->doubt = MAX(spot->doubt, DOUBTS_LINE);
        spot->payer = payer;
        spot->is_seen = true;
    }
}

static void charge_rows(struct charger *c) {
    const struct analysis *a = c->a;
    const struct stacks *s = c->stacks;
    for (size_t row = 0; row < s->shape->row_count; row++) {
        uint32_t context = s->shape->rows[row].context;
        if (stacks_is_unrecorded(a, context))
            continue;
        uint32_t index = stacks_spot_of_row(a, row, c->event);
        struct unowned_cost *spot = &c->spots[index];
        int64_t cost = s->row_costs[row * a->event_count + c->event];
        bool is_guess = s->row_guesses && event_set_has(s->row_guesses[row], c->event);
        if ((!cost && !is_guess) || (spot->has_owned && !spot->unowned && !spot->doubt))
            continue;
        if (spot->has_owned) {
            spot->placed_so_far += cost;
            cost =
                scaled(spot->unowned, spot->placed_so_far, spot_cost(c, s->recorded_self, index)) -
                spot->paid_so_far;
        }
        spot->paid_so_far += cost;
        is_guess |= a->profile->flags & PROFILE_STACKS_PARTIAL;
        pay(c, c->of_context[context], cost, is_guess ? DOUBTS_NODE : spot->doubt);
    }
}

/* The graph of what is left: its vertices are funcs, and an edge from FLOW_SINK has a charge. */
struct remainder {
    int64_t *own;
    bool *own_estimated;
    bool has_guessed_weights;
    VEC(struct flow_edge) edges;
    VEC(struct charge) charges;
};

static void add_edge(struct remainder *r, struct flow_edge edge, struct charge charge) {
    VEC_PUSH(&r->edges, edge);
    VEC_PUSH(&r->charges, charge);
}

static void add_unplaced_calls(struct charger *c, struct remainder *r) {
    const struct analysis *a = c->a;
    const struct table *calls = c->stacks ? &c->stacks->shape->calls : &a->calls;
    for (size_t row = 0; row < calls->count; row++) {
        int64_t weight = c->stacks ? c->stacks->unplaced_calls[row * a->event_count + c->event]
                                   : table_values(calls, row)[ARC_INCLUSIVE + c->event];
        const struct site *call = site_at(calls, row);
        bool is_guess =
            event_set_has(c->stacks ? (a->is_filtered ? c->stacks->unplaced_guesses[row] : 0)
                                    : call_guesses(a, row),
                          c->event);
        if (c->stacks && ((!weight && !is_guess) || stacks_is_folded(a, call)))
            continue;
        r->has_guessed_weights |= is_guess;
        struct charge charge = charge_of_call(c, call);
        /* Nothing of the user's is above a launcher, so what it calls is settled too. */
        if (!c->stacks && charge.line == NO_LINE &&
            (roles_of(c, holder_of(a, call->func)) & ROLE_LAUNCHER))
            charge = charge_below(c, charge, call->callee, false);
        bool is_settled = charge.line != NO_LINE || charge.library != NO_NODE;
        add_edge(r,
                 (struct flow_edge){.from = is_settled ? FLOW_SINK : call->func.index,
                                    .to = call->callee.index,
                                    .weight = weight},
                 charge);
    }
}

/* What reaches the function above an unrecorded context goes on from that function's context. */
static void add_unrecorded(struct charger *c, struct remainder *r) {
    const struct stack_shape *shape = c->stacks->shape;
    for (uint32_t context = 1; shape->unrecorded_before && context < shape->count; context++) {
        uint32_t parent = shape->parents[context];
        if (parent && stacks_is_unrecorded(c->a, context) && !stacks_is_unrecorded(c->a, parent))
            add_edge(r,
                     (struct flow_edge){.from = FLOW_SINK,
                                        .to = shape->funcs[parent].index,
                                        .weight = spot_cost(c, c->stacks->totals, context)},
                     c->of_context[parent]);
    }
}

static bool find_unpaid(struct charger *c, struct remainder *r, size_t spot_count) {
    size_t func_count = c->a->profile->funcs.count;
    bool has_any = false;
    for (size_t i = 0; i < spot_count; i++) {
        const struct unowned_cost *spot = &c->spots[i];
        size_t func =
            i < func_count ? i : site_at(&c->stacks->shape->lines, i - func_count)->func.index;
        bool is_placed = c->stacks && spot_cost(c, c->stacks->placed_self, (uint32_t)i) ==
                                          spot_cost(c, c->stacks->recorded_self, (uint32_t)i);
        r->own[func] += spot->unowned - spot->paid_so_far;
        r->own_estimated[func] |=
            spot->doubt &&
            (!is_placed || (c->a->is_filtered && c->stacks->shape->unrecorded_before));
        r->own_estimated[func] |= c->stacks && c->is_called_back[func];
        has_any |= r->own[func] || r->own_estimated[func];
    }
    return has_any;
}

static void charge_remainder(struct charger *c, size_t spot_count) {
    const struct analysis *a = c->a;
    size_t func_count = a->profile->funcs.count;
    struct remainder r = {.own = arena_alloc(&c->scratch, func_count, sizeof *r.own),
                          .own_estimated = arena_alloc(&c->scratch, func_count, sizeof(bool))};
    if (!find_unpaid(c, &r, spot_count))
        return;
    add_unplaced_calls(c, &r);
    if (c->stacks)
        add_unrecorded(c, &r);
    struct flow flow =
        flow_solve(r.own, r.own_estimated, func_count, r.edges.items, r.edges.count, &c->scratch);
    bool is_shared = event_set_has(a->state->with_shares, c->event) || r.has_guessed_weights ||
                     (a->is_filtered && event_set_has(a->estimated_totals, c->event));
    for (size_t i = 0; i < r.edges.count; i++) {
        const struct flow_edge *edge = &r.edges.items[i];
        bool may_lack =
            is_shared && a->is_filtered && !c->owner->is_mine[holder_of(a, (func_id){edge->to})];
        if (edge->from == FLOW_SINK && (edge->share || edge->estimated || may_lack))
            pay(c, r.charges.items[i], edge->share,
                edge->estimated || is_shared ? DOUBTS_NODE : CERTAIN);
    }
    for (uint32_t i = 0; i < flow.components.count; i++)
        if (flow.root_share[i])
            pay(c,
                charge_below(c, no_charge,
                             (func_id){flow.components.members[flow.components.first[i]]}, true),
                flow.root_share[i], flow.doubtful[i] || is_shared ? DOUBTS_NODE : CERTAIN);
    components_free(&flow.components);
    VEC_FREE(&r.edges);
    VEC_FREE(&r.charges);
}

static int compare_places(const void *left, const void *right) {
    const struct level *l = left, *r = right;
    int order = COMPARE(l->node, r->node);
    order = order ? order : COMPARE(l->file.index, r->file.index);
    return order ? order : COMPARE(l->line, r->line);
}

const struct my_line *my_code_find(const struct my_code *mine, struct level at) {
    size_t count = buckets_size(&mine->by_node, at.node);
    return count ? bsearch(&at, mine->lines.items + mine->by_node.first[at.node], count,
                           sizeof *mine->lines.items, compare_places)
                 : NULL;
}

static void finish_lines(struct charger *c) {
    struct my_code *mine = c->mine;
    int64_t *most = arena_alloc(&c->scratch, mine->lines.count, sizeof *most);
    for (size_t row = 0; row < c->library_costs.count; row++) {
        const struct charge *charge = table_key(&c->library_costs, row);
        if (*table_values(&c->library_costs, row) > most[charge->line]) {
            most[charge->line] = *table_values(&c->library_costs, row);
            mine->lines.items[charge->line].library = charge->library;
        }
    }
    bool is_estimated = event_set_has(c->a->state->estimated_self, c->event);
    size_t kept = 0;
    for (size_t i = 0; i < mine->lines.count; i++) {
        struct my_line *line = &mine->lines.items[i];
        line->estimated |= is_estimated && line->cost;
        mine->nodes[line->at.node].estimated |= is_estimated;
        if (line->cost || line->estimated)
            mine->lines.items[kept++] = *line;
    }
    mine->lines.count = kept;
    VEC_SORT(&mine->lines, compare_places);
    mine->outside.estimated |= is_estimated;
    mine->by_node = buckets_make(&mine->arena, kept ? &mine->lines.items->at.node : NULL,
                                 sizeof *mine->lines.items, kept, c->a->nodes.count);
}

void my_code_build(struct my_code *mine, const struct analysis *a, size_t event,
                   const struct owner *owner) {
    *mine = (struct my_code){.outside_by_head = table_make(sizeof(uint32_t), 1)};
    mine->nodes = arena_alloc(&mine->arena, a->nodes.count, sizeof *mine->nodes);
    struct charger c = {.a = a,
                        .owner = owner,
                        .event = event,
                        .stacks = event_set_has(a->with_stacks, event) ? a->state->stacks : NULL,
                        .mine = mine,
                        .lines = table_make(sizeof(struct level), 0),
                        .roles = table_make(sizeof(uint32_t), 1),
                        .library_costs = table_make(sizeof(struct charge), 1)};
    size_t spot_count = stacks_line_spot(a, c.stacks ? (uint32_t)c.stacks->shape->lines.count : 0);
    c.lines_by_node = arena_alloc(&c.scratch, a->nodes.count, sizeof *c.lines_by_node);
    c.spots = arena_alloc(&c.scratch, spot_count, sizeof *c.spots);
    charge_sites(&c);
    if (c.stacks) {
        charge_contexts(&c);
        doubt_mixed_spots(&c);
        charge_rows(&c);
    }
    charge_remainder(&c, spot_count);
    finish_lines(&c);
    hash_free_each(c.lines_by_node, a->nodes.count);
    table_free(&c.lines);
    table_free(&c.roles);
    table_free(&c.library_costs);
    arena_free(&c.scratch);
}

void my_code_free(struct my_code *mine) {
    VEC_FREE(&mine->lines);
    table_free(&mine->outside_by_head);
    arena_free(&mine->arena);
}
