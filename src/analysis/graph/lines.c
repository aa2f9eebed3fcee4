#include "analysis/graph/lines.h"

#include "analysis/graph/inclusive.h"

static void add_calls(struct line_costs *costs, const struct analysis *a, struct line_cost *line,
                      const struct member_groups *callees) {
    line->first_call = (uint32_t)costs->calls.count;
    line->call_count = (uint32_t)callees->groups.count;
    for (size_t i = 0; i < callees->groups.count; i++) {
        struct member_span members = member_groups_span(callees, i);
        uint32_t callee = (uint32_t)callees->groups.items[i].key;
        struct tally tally;
        inclusive_measure(a, members, &tally);
        bool is_counted = a->nodes.items[callee].calls >= 0;
        struct line_call call = {line->file,
                                 line->line,
                                 line->node,
                                 callee,
                                 is_counted ? tally.calls : -1,
                                 is_counted && tally.calls_estimated,
                                 .cost = inclusive_figures(a, &tally, &costs->arena)};
        if (a->nodes.items[callee].inlined) {
            size_t size = members.count * sizeof *members.members;
            call.members = memcpy(arena_alloc(&costs->arena, 1, size), members.members, size);
            call.member_count = members.count;
        }
        VEC_PUSH(&costs->calls, call);
    }
}

static uint32_t chief_node(const struct analysis *a, struct member_span members, size_t event) {
    size_t chief = 0;
    for (size_t i = 1; i < members.count; i++)
        if (llabs(member_item(a, members.members[i]).costs[event]) >
            llabs(member_item(a, members.members[chief]).costs[event]))
            chief = i;
    return member_level(a, members.members[chief]).node;
}

/* `node` stands for all the members; with NO_NODE each line chooses one. */
static void add_lines(struct line_costs *costs, const struct analysis *a, struct member_span all,
                      uint32_t node, size_t event) {
    struct member_groups lines = {0}, callees = {0};
    member_groups_fill(&lines, a, all, member_line_key);
    for (size_t i = 0; i < lines.groups.count; i++) {
        struct member_span members = member_groups_span(&lines, i);
        uint64_t key = lines.groups.items[i].key;
        struct tally tally;
        inclusive_measure(a, members, &tally);
        struct line_cost line = {{(uint32_t)(key >> 32)},
                                 (uint32_t)key,
                                 node == NO_NODE ? chief_node(a, members, event) : node,
                                 .cost = inclusive_figures(a, &tally, &costs->arena)};
        member_groups_fill(&callees, a, members, member_callee_key);
        add_calls(costs, a, &line, &callees);
        VEC_PUSH(&costs->lines, line);
    }
    member_groups_free(&lines);
    member_groups_free(&callees);
}

void line_costs_of_nodes(struct line_costs *costs, const struct analysis *a, const uint32_t *nodes,
                         size_t count) {
    member_list members = members_of_several(a, nodes, count);
    if (count)
        add_lines(costs, a, (struct member_span){members.items, members.count}, nodes[0], 0);
    VEC_FREE(&members);
}

void line_costs_of_call(struct line_costs *costs, const struct analysis *a,
                        const struct line_call *call) {
    member_list inside = {0};
    for (size_t i = 0; i < call->member_count; i++) {
        struct member member = call->members[i];
        /* A copy of the function within itself is a part of the outer copy. */
        while (member.inner.index) {
            member = member_inside(a, member);
            VEC_PUSH(&inside, member);
            if (member_callee(a, member) != NO_NODE)
                break;
        }
    }
    add_lines(costs, a, (struct member_span){inside.items, inside.count}, call->callee, 0);
    VEC_FREE(&inside);
}

void line_call_list_copies(const struct analysis *a, const struct line_call *call,
                           struct table *copies) {
    for (size_t i = 0; i < call->member_count; i++)
        table_intern(copies, &(struct inlined_copy){
                                 holder_of(a, member_item(a, call->members[i]).site->func),
                                 call->members[i].inner});
}

void line_costs_joined(struct line_costs *costs, const struct analysis *a, const bool *chosen,
                       size_t event) {
    size_t item_count = a->state->members->item_count;
    size_t *next = xcalloc(item_count + 1, sizeof *next);
    struct member *by_item = NULL;
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t node = (uint32_t)a->nodes.count; node--;) {
            struct member_span span = members_of(a, node);
            for (size_t i = 0; (!chosen || chosen[node]) && i < span.count; i++) {
                if (by_item)
                    by_item[next[span.members[i].item]++] = span.members[i];
                else
                    next[span.members[i].item + 1]++;
            }
        }
        for (size_t item = 0; !by_item && item < item_count; item++)
            next[item + 1] += next[item];
        by_item = by_item ? by_item : xcalloc(next[item_count], sizeof *by_item);
    }
    add_lines(costs, a, (struct member_span){by_item, next[item_count]}, NO_NODE, event);
    free(by_item);
    free(next);
}

void line_costs_free(struct line_costs *costs) {
    VEC_FREE(&costs->lines);
    VEC_FREE(&costs->calls);
    arena_free(&costs->arena);
}

static uint64_t own_line_key(const struct analysis *a, struct member member) {
    bool is_own = !member.inner.index && !member_item(a, member).is_call;
    return is_own ? member_line_key(a, member) : NO_GROUP;
}

void line_costs_add_self(line_self_list *list, const struct analysis *a, uint32_t node,
                         size_t event) {
    struct member_groups lines = {0};
    member_groups_fill(&lines, a, members_of(a, node), own_line_key);
    for (size_t i = 0; i < lines.groups.count; i++) {
        struct member_span members = member_groups_span(&lines, i);
        struct tally tally;
        inclusive_measure(a, members, &tally);
        if (tally.self[event])
            VEC_PUSH(list,
                     (struct line_self){member_level(a, members.members[0]), tally.self[event],
                                        event_set_has(tally.self_estimated, event)});
    }
    member_groups_free(&lines);
}

void line_costs_of_arcs(const struct analysis *a, uint32_t node, size_t event,
                        struct level *lines) {
    struct member_groups callees = {0}, places = {0};
    member_groups_fill(&callees, a, members_of(a, node), member_callee_key);
    for (size_t arc = 0; arc < callees.groups.count; arc++) {
        member_groups_fill(&places, a, member_groups_span(&callees, arc), member_line_key);
        int64_t most = -1;
        for (size_t place = 0; place < places.groups.count; place++) {
            struct member_span members = member_groups_span(&places, place);
            int64_t sum = 0;
            for (size_t i = 0; i < members.count; i++)
                sum = saturated_sum(sum, llabs(member_item(a, members.members[i]).costs[event]));
            if (sum > most)
                lines[a->first_out[node] + arc] = member_level(a, members.members[0]);
            most = MAX(most, sum);
        }
    }
    member_groups_free(&callees);
    member_groups_free(&places);
}
