/* Link orders that keep callers near their callees. Arcs are taken from the busiest down, and each
 * may add a function that is still alone to the nearer end of the other's chain. Link scripts are
 * made from these lists, so every choice, however arbitrary, falls as in gprof. */
#include "compat/gprof/reports/reports.h"

#include "base/order/sort.h"

enum side { FRONT, BACK };

struct chain_link {
    uint32_t chain;   /* the function that began it */
    int64_t position; /* within the chain; only differences matter */
    uint32_t next_plus_one;
    uint32_t ends[2];      /* of the chain that this function began */
    uint32_t busy_callers; /* among the arcs that make 90% of all calls */
    bool is_placed;
};

struct orderer {
    struct gprof_subject *s;
    struct printout *printout;
    const struct call_arc *arcs;
    struct chain_link *links;
    bool *is_used;             /* by arc */
    arc_ids listed, postponed; /* `listed` is all but the self-calls */
};

static int compare_calls(const void *context, uint32_t left, uint32_t right) {
    const struct call_arc *arcs = context;
    return COMPARE(arcs[right].calls, arcs[left].calls);
}

static struct orderer orderer_make(struct gprof_subject *s, struct printout *printout) {
    const struct call_graph *g = &s->graph;
    struct orderer o = {.s = s,
                        .printout = printout,
                        .arcs = g->arcs.items,
                        .links = xcalloc((size_t)g->function_count + 1, sizeof *o.links),
                        .is_used = xcalloc(g->arcs.count + 1, sizeof *o.is_used)};
    for (uint32_t i = 0; i < g->function_count; i++)
        o.links[i] = (struct chain_link){.chain = i, .ends = {i, i}};
    for (uint32_t id = 0; id < g->arcs.count; id++)
        if (o.arcs[id].caller != o.arcs[id].callee)
            VEC_PUSH(&o.listed, id);
    return o;
}

static void orderer_free(struct orderer *o) {
    free(o->links);
    free(o->is_used);
    VEC_FREE(&o->listed);
    VEC_FREE(&o->postponed);
}

static void place(const struct orderer *o, uint32_t routine) {
    o->links[routine].is_placed = true;
    printout_put(o->printout, subject_name(o->s, routine));
    printout_put(o->printout, "\n");
}

static uint32_t *ends_of(const struct orderer *o, uint32_t routine) {
    return o->links[o->links[routine].chain].ends;
}

static bool is_alone(const struct orderer *o, uint32_t routine) {
    return ends_of(o, routine)[FRONT] == ends_of(o, routine)[BACK];
}

static void attach(const struct orderer *o, uint32_t newcomer, uint32_t member, enum side tie) {
    struct chain_link *links = o->links;
    uint32_t *ends = ends_of(o, member);
    int64_t to_front = links[member].position - links[ends[FRONT]].position;
    int64_t to_back = links[ends[BACK]].position - links[member].position;
    enum side side = to_front == to_back ? tie : to_front < to_back ? FRONT : BACK;
    links[newcomer].chain = links[member].chain;
    links[newcomer].position = links[ends[side]].position + (side == FRONT ? -1 : 1);
    if (side == FRONT)
        links[newcomer].next_plus_one = ends[FRONT] + 1;
    else
        links[ends[BACK]].next_plus_one = newcomer + 1;
    ends[side] = newcomer;
}

static bool is_open(const struct orderer *o, const struct call_arc *arc) {
    return !o->links[arc->caller].is_placed && !o->links[arc->callee].is_placed;
}

static double total_calls(const struct orderer *o, const arc_ids *ids) {
    uint64_t total = 0;
    for (size_t i = 0; i < ids->count; i++)
        total += o->arcs[ids->items[i]].calls;
    return (double)total;
}

static bool try_arc(const struct orderer *o, const struct call_arc *arc) {
    if (!is_open(o, arc))
        return false;
    if (is_alone(o, arc->caller))
        attach(o, arc->caller, arc->callee, FRONT);
    else if (is_alone(o, arc->callee))
        attach(o, arc->callee, arc->caller, BACK);
    else
        return false;
    return true;
}

/* Unless it `takes_all`, the arcs that make the last 1% of the calls are postponed. */
static void place_chains(struct orderer *o, const arc_ids *ids, bool takes_all) {
    double total = total_calls(o, ids), sum = 0;
    for (size_t i = 0; i < ids->count; i++) {
        uint32_t id = ids->items[i];
        sum += (double)o->arcs[id].calls;
        if (o->is_used[id])
            continue;
        o->is_used[id] = (takes_all || !(sum / total > 0.99)) && try_arc(o, &o->arcs[id]);
        if (!o->is_used[id])
            VEC_PUSH(&o->postponed, id);
    }
    for (size_t i = 0; i < ids->count; i++) {
        const struct call_arc *arc = &o->arcs[ids->items[i]];
        if (!is_open(o, arc) || is_alone(o, arc->caller))
            continue;
        for (uint32_t at = ends_of(o, arc->caller)[FRONT] + 1; at;
             at = o->links[at - 1].next_plus_one)
            place(o, at - 1);
    }
    for (size_t i = 0; takes_all && i < ids->count; i++)
        if (is_open(o, &o->arcs[ids->items[i]]))
            place(o, o->arcs[ids->items[i]].caller);
}

static int compare_busy_callers(const void *context, uint32_t left, uint32_t right) {
    const struct chain_link *links = context;
    return COMPARE(links[right].busy_callers, links[left].busy_callers);
}

static void claim_arcs(struct orderer *o, struct id_span arcs, arc_ids *claimed) {
    for (uint32_t i = 0; i < arcs.count; i++) {
        o->is_used[arcs.ids[i]] = true;
        if (o->arcs[arcs.ids[i]].caller != o->arcs[arcs.ids[i]].callee)
            VEC_PUSH(claimed, arcs.ids[i]);
    }
}

/* Hubs, the functions with the most busy callers, suit no one chain and come first. */
static void place_hubs(struct orderer *o, uint32_t *called, size_t count) {
    enum { FUNCTIONS_PER_HUB = 80, FEW_CALLERS = 5 };
    double total = total_calls(o, &o->listed), sum = 0;
    for (size_t i = 0; i < o->listed.count; i++) {
        const struct call_arc *arc = &o->arcs[o->listed.items[i]];
        if ((sum += (double)arc->calls) / total > 0.9)
            break;
        o->links[arc->callee].busy_callers++;
    }
    sort_ids(called, count, compare_busy_callers, o->links);
    arc_ids claimed = {0}, between = {0};
    size_t hubs = 0;
    for (; hubs < count / FUNCTIONS_PER_HUB && o->links[called[hubs]].busy_callers != FEW_CALLERS;
         hubs++) {
        claim_arcs(o, arc_list(&o->s->graph.out, called[hubs]), &claimed);
        claim_arcs(o, arc_list(&o->s->graph.in, called[hubs]), &claimed);
        o->links[called[hubs]].is_placed = true;
    }
    for (size_t i = 0; i < claimed.count; i++) {
        const struct call_arc *arc = &o->arcs[claimed.items[i]];
        if (o->links[arc->caller].is_placed && o->links[arc->callee].is_placed) {
            o->links[arc->caller].is_placed = o->links[arc->callee].is_placed = false;
            VEC_PUSH(&between, claimed.items[i]);
        }
    }
    for (size_t i = 0; i + 1 < hubs; i++)
        if (o->links[called[i]].is_placed)
            place(o, called[i]);
    sort_ids(between.items, between.count, compare_calls, o->arcs);
    place_chains(o, &between, true);
    VEC_FREE(&claimed);
    VEC_FREE(&between);
}

void print_function_order(struct gprof_subject *s, struct printout *printout) {
    const struct call_graph *g = &s->graph;
    struct orderer o = orderer_make(s, printout);
    VEC(uint32_t) called = {0};
    for (uint32_t i = 0; i < g->function_count; i++) {
        o.links[i].is_placed = !g->nodes[i].calls;
        if (g->nodes[i].calls)
            VEC_PUSH(&called, i);
    }
    sort_ids(o.listed.items, o.listed.count, compare_calls, o.arcs);
    place_hubs(&o, called.items, called.count);
    place_chains(&o, &o.listed, false);
    arc_ids rare = o.postponed;
    o.postponed = (arc_ids){0};
    place_chains(&o, &rare, true);
    for (uint32_t i = 0; i < g->function_count; i++)
        if (g->nodes[i].calls && !o.links[i].is_placed)
            place(&o, i);
    for (uint32_t i = 0; i < g->function_count; i++)
        if (!g->nodes[i].calls)
            place(&o, i);
    VEC_FREE(&rare);
    VEC_FREE(&called);
    orderer_free(&o);
}

static int compare_objects(const void *context, uint32_t left, uint32_t right) {
    const struct object_map *map = context;
    return strcmp(strings_text(&map->strings, map->objects.items[left]),
                  strings_text(&map->strings, map->objects.items[right]));
}

static void print_objects_without_code(struct gprof_subject *s, struct object_map *map,
                                       struct printout *printout) {
    bool *is_listed = xcalloc(map->strings.texts.count, sizeof *is_listed);
    for (uint32_t i = 0; i < s->graph.function_count; i++) {
        const char *name = s->routines.list.items[i].name;
        if (map->is_object[i])
            is_listed[strings_intern(&map->strings, name, strlen(name)).index] = true;
    }
    uint32_t *order = sort_range(map->objects.count, compare_objects, map);
    for (size_t i = 0; i < map->objects.count; i++) {
        str_id object = map->objects.items[order[i]];
        if (!is_listed[object.index])
            printout_printf(printout, "%s\n",
                            subject_printable(s, strings_text(&map->strings, object)));
        is_listed[object.index] = true;
    }
    free(order);
    free(is_listed);
}

void print_file_order(struct gprof_subject *s, struct object_map *map, struct printout *printout) {
    struct orderer o = orderer_make(s, printout);
    for (size_t id = 0; id < s->graph.arcs.count; id++)
        o.is_used[id] = !map->is_object[o.arcs[id].caller] || !map->is_object[o.arcs[id].callee];
    place_chains(&o, &o.listed, false);
    for (uint32_t i = 0; i < s->graph.function_count; i++)
        if (map->is_object[i] && !o.links[i].is_placed)
            place(&o, i);
    print_objects_without_code(s, map, printout);
    orderer_free(&o);
}
