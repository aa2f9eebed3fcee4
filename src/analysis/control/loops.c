#include "analysis/control/loops.h"

#include "analysis/control/loop_copies.h"
#include "analysis/control/loop_costs.h"
#include "analysis/control/loop_source.h"
#include "analysis/graph/flow.h"

/* What the copies of one loop have in common. A loop without a line is its own only copy. */
struct loop_key {
    inline_id frame;
    str_id file;
    uint32_t line, twins, lone_plus_one;
};

struct loop_lister {
    struct loop_list *list;
    struct filter_effect *effect;
    size_t event; /* that counts instructions */
    struct control_flow flow;
    struct loop_nest nest;
    struct loop_costs costs;
    struct site *sites;    /* by machine loop */
    uint32_t *key_rows;    /* the same */
    struct table keys;     /* loop_key: its loop in the list, or NO_LOOP */
    struct buckets copies; /* by key */
};

static void group_copies(struct loop_lister *l) {
    const struct analysis *a = l->effect->after;
    size_t count = l->nest.loops.count;
    l->sites = loop_find_sites(a->profile, &l->nest, &l->flow.arena);
    l->key_rows = arena_alloc(&l->flow.arena, count, sizeof *l->key_rows);
    for (uint32_t loop = (uint32_t)count; loop--;) {
        struct site site = l->sites[loop];
        struct loop_key key = {site.frame, analysis_file(a, site.file), site.line, 0,
                               site.line ? 0 : loop + 1};
        for (uint32_t outer = loop; (outer = l->nest.loops.items[outer].parent) != NO_LOOP;)
            key.twins += memcmp(&key, table_key(&l->keys, l->key_rows[outer]),
                                offsetof(struct loop_key, twins)) == 0;
        l->key_rows[loop] = table_intern(&l->keys, &key);
    }
    l->copies =
        buckets_make(&l->flow.arena, l->key_rows, sizeof *l->key_rows, count, l->keys.count);
}

static int compare_copies(const void *left, const void *right, void *lister) {
    const struct loop_lister *l = lister;
    uint32_t loops[] = {*(const uint32_t *)left, *(const uint32_t *)right};
    size_t width = l->costs.a->event_count;
    int order = COMPARE(l->costs.tallies[loops[1] * width + l->event].with_inner,
                        l->costs.tallies[loops[0] * width + l->event].with_inner);
    return order ? order : COMPARE(loops[1], loops[0]);
}

static struct kept_part kept_of(const struct loop_lister *l, uint32_t step) {
    return filter_effect_on(l->effect, l->flow.steps.items[step].place, NULL, (int)l->event);
}

/* A filter tells how much of the cost it kept, but not in how many turns that was spent. */
static void count_turns(struct loop_lister *l, const uint32_t *copies, struct loop *loop) {
    struct loop_copy *counts = arena_alloc(&l->list->arena, loop->copy_count, sizeof *counts);
    struct kept_part part = kept_of(l, l->nest.loops.items[*copies].head);
    for (size_t i = 0; i < loop->copy_count; i++) {
        const struct machine_loop *copy = &l->nest.loops.items[copies[i]];
        int64_t iterations =
            loop_count_iterations(l->costs.a->profile, &l->nest, copies[i], &l->sites[copies[i]]);
        counts[i] = (struct loop_copy){l->flow.steps.items[copy->head].place->address,
                                       scaled(copy->entries, part.kept, part.whole),
                                       scaled(iterations, part.kept, part.whole)};
        loop->entries = saturated_sum(loop->entries, counts[i].entries);
        loop->iterations = saturated_sum(loop->iterations, counts[i].iterations);
        loop->iterations_estimated |= copy->is_broken;
    }
    int64_t handovers =
        loop_copies_count_handovers(&l->nest, copies, loop->copy_count, &loop->entries_estimated);
    loop->entries -= scaled(handovers, part.kept, part.whole);
    for (size_t i = 0; i < loop->copy_count; i++)
        loop->entries = MAX(loop->entries, counts[i].entries);
    loop->iterations_estimated |= part.kept != part.whole || part.estimated ||
                                  l->costs.a->profile->events[l->event].self != ACCURACY_EXACT;
    loop->entries_estimated |= loop->iterations_estimated;
    loop->copies = counts;
}

static void list_instructions(struct loop_lister *l, const uint32_t *copies, struct loop *loop) {
    const struct buckets *own = &l->nest.own_steps;
    for (size_t i = 0; i < loop->copy_count; i++)
        loop->instruction_count += buckets_size(own, copies[i]);
    struct loop_instruction *next =
        arena_alloc(&l->list->arena, loop->instruction_count, sizeof *next);
    loop->instructions = next;
    for (size_t i = 0; i < loop->copy_count; i++)
        for (size_t n = 0; n < buckets_size(own, copies[i]); n++) {
            uint32_t index = buckets_items(own, copies[i])[n];
            const struct control_step *step = &l->flow.steps.items[index];
            struct kept_part part = kept_of(l, index);
            *next++ =
                (struct loop_instruction){step->place, scaled(step->count, part.kept, part.whole)};
        }
}

static void add_loop(struct loop_lister *l, uint32_t key) {
    uint32_t *copies = buckets_items(&l->copies, key);
    size_t count = buckets_size(&l->copies, key);
    qsort_r(copies, count, sizeof *copies, compare_copies, l);
    struct loop loop = {l->sites[*copies], NO_LOOP,
                        ((const struct loop_key *)table_key(&l->keys, key))->twins,
                        .copy_count = count};
    loop_costs_sum(&l->costs, copies, count, &loop, &l->list->arena);
    bool is_kept = loop.self_with_inner[l->event] != 0;
    *table_values(&l->keys, key) = is_kept ? (int64_t)l->list->loops.count : NO_LOOP;
    if (!is_kept)
        return;
    count_turns(l, copies, &loop);
    list_instructions(l, copies, &loop);
    VEC_PUSH(&l->list->loops, loop);
}

/* A peeled copy may lie outside the loop that the others are in, and two loops may each have a copy
 * in the other. */
static void find_parent(struct loop_lister *l, uint32_t key) {
    struct loop *loops = l->list->loops.items;
    uint32_t own = (uint32_t)*table_values(&l->keys, key);
    for (size_t i = 0; own != NO_LOOP && i < buckets_size(&l->copies, key); i++) {
        uint32_t around = l->nest.loops.items[buckets_items(&l->copies, key)[i]].parent;
        if (around == NO_LOOP)
            continue;
        uint32_t parent = (uint32_t)*table_values(&l->keys, l->key_rows[around]), outer = parent;
        while (outer != NO_LOOP && outer != own)
            outer = loops[outer].parent;
        if (outer != own) {
            loops[own].parent = parent;
            return;
        }
    }
}

/* Most functions never go back to a lower address, which spares their graphs. */
static bool goes_back(const struct analysis *a, const struct code_rows *rows, uint32_t holder) {
    for (size_t i = 0; i < buckets_size(&rows->jumps, holder); i++) {
        const struct jump_key *jump =
            table_key(&a->profile->jumps, buckets_items(&rows->jumps, holder)[i]);
        if (jump->to.address < jump->from.address)
            return true;
    }
    for (size_t i = 0; i < buckets_size(&rows->arcs, holder); i++)
        if (control_flow_has_arc(
                a, table_key(&a->profile->arcs, buckets_items(&rows->arcs, holder)[i])))
            return true;
    return false;
}

bool loops_add_holder(struct loop_list *list, struct filter_effect *effect,
                      const struct code_rows *rows, uint32_t holder) {
    const struct profile *p = effect->after->profile;
    if (!goes_back(effect->after, rows, holder))
        return !buckets_size(&rows->self, holder) ||
               ((const struct place *)table_key(&p->self, *buckets_items(&rows->self, holder)))
                   ->address;
    size_t event = (size_t)control_flow_event(p);
    struct loop_lister l = {list, effect, event,
                            control_flow_build(effect->before, rows, holder, event),
                            .keys = table_make(sizeof(struct loop_key), 1)};
    l.nest = loop_nest_find(&l.flow);
    if (l.nest.loops.count) {
        l.costs = loop_costs_tally(&l.nest, effect, rows, holder, &l.flow.arena);
        group_copies(&l);
    }
    for (uint32_t key = 0; key < l.keys.count; key++)
        add_loop(&l, key);
    for (uint32_t key = 0; key < l.keys.count; key++)
        find_parent(&l, key);
    table_free(&l.keys);
    VEC_FREE(&l.nest.loops);
    control_flow_free(&l.flow);
    return true;
}

void loop_list_free(struct loop_list *list) {
    VEC_FREE(&list->loops);
    arena_free(&list->arena);
}
