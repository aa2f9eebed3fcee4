#include "analysis/graph/members.h"

static void order_by_holder(struct analysis *a, struct members *m) {
    size_t count = a->sites.count + a->calls.count;
    uint32_t *holders = xcalloc(count, sizeof *holders);
    m->site_counts = arena_alloc(&a->arena, a->holder_count, sizeof *m->site_counts);
    for (size_t row = 0; row < a->sites.count; row++) {
        holders[row] = holder_of(a, site_at(&a->sites, row)->func);
        m->site_counts[holders[row]]++;
    }
    for (size_t row = 0; row < a->calls.count; row++) {
        const struct site *call = site_at(&a->calls, row);
        holders[a->sites.count + row] =
            analysis_is_continuation(a, call) ? NO_NODE : holder_of(a, call->func);
    }
    struct buckets by_holder =
        buckets_make(&a->arena, holders, sizeof *holders, count, a->holder_count);
    m->rows = by_holder.order;
    m->item_count = by_holder.first[a->holder_count];
    free(holders);
}

/* Counts each node's members in `next`, and once there is room for them also stores them. */
static void deal_members(const struct analysis *a, struct members *m, size_t *next) {
    for (uint32_t item = 0; item < m->item_count; item++) {
        const struct site *site = member_item(a, (struct member){.item = item}).site;
        inline_id inner = {0}, frame = site->frame;
        for (size_t level = 1;; level++) {
            frame.index = level < MAX_LEVELS ? frame.index : 0;
            size_t at = next[analysis_node_at(a, site->func, frame)]++;
            if (m->all)
                m->all[at] = (struct member){item, inner};
            if (!frame.index)
                break;
            inner = frame;
            frame = profile_inline(a->profile, frame)->parent;
        }
    }
}

void members_index(struct analysis *a) {
    struct members *m = a->state->members = arena_alloc(&a->arena, 1, sizeof *m);
    size_t count = a->nodes.count;
    order_by_holder(a, m);
    size_t *next = xcalloc(count, sizeof *next);
    deal_members(a, m, next);
    m->first = arena_alloc(&a->arena, count + 1, sizeof *m->first);
    for (size_t node = 0; node < count; node++) {
        m->first[node + 1] = m->first[node] + next[node];
        next[node] = m->first[node];
    }
    m->all = arena_alloc(&a->arena, m->first[count] + 1, sizeof *m->all);
    deal_members(a, m, next);
    free(next);
}

static int compare_members(const void *left, const void *right) {
    const struct member *l = left, *r = right;
    return l->item != r->item ? COMPARE(l->item, r->item) : COMPARE(l->inner.index, r->inner.index);
}

member_list members_of_several(const struct analysis *a, const uint32_t *nodes, size_t count) {
    member_list list = {0};
    for (size_t i = 0; i < count; i++) {
        struct member_span span = members_of(a, nodes[i]);
        for (size_t n = 0; n < span.count; n++)
            VEC_PUSH(&list, span.members[n]);
    }
    if (count > 1)
        VEC_SORT(&list, compare_members);
    return list;
}

struct level member_level(const struct analysis *a, struct member member) {
    const struct site *site = member_item(a, member).site;
    if (!member.inner.index)
        return (struct level){analysis_node_at(a, site->func, site->frame), site->file, site->line};
    const struct inline_frame *inner = profile_inline(a->profile, member.inner);
    return (struct level){analysis_node_at(a, site->func, inner->parent),
                          analysis_file(a, inner->call_file), inner->call_line};
}

uint32_t member_callee(const struct analysis *a, struct member member) {
    struct item item = member_item(a, member);
    if (!member.inner.index)
        return item.is_call ? holder_of(a, item.site->callee) : NO_NODE;
    inline_id outer = profile_inline(a->profile, member.inner)->parent;
    uint32_t callee = analysis_node_at(a, item.site->func, member.inner);
    return callee == analysis_node_at(a, item.site->func, outer) ? NO_NODE : callee;
}

struct member member_inside(const struct analysis *a, struct member member) {
    inline_id inner = {0};
    for (inline_id frame = member_item(a, member).site->frame; frame.index != member.inner.index;
         frame = profile_inline(a->profile, frame)->parent)
        inner = frame;
    return (struct member){member.item, inner};
}

uint64_t member_callee_key(const struct analysis *a, struct member member) {
    uint32_t callee = member_callee(a, member);
    return callee == NO_NODE ? NO_GROUP : callee;
}

uint64_t member_line_key(const struct analysis *a, struct member member) {
    const struct site *site = member_item(a, member).site;
    if (!member.inner.index)
        return (uint64_t)site->file.index << 32 | site->line;
    const struct inline_frame *inner = profile_inline(a->profile, member.inner);
    return (uint64_t)analysis_file(a, inner->call_file).index << 32 | inner->call_line;
}

/* A few groups are quicker to search than to index. */
enum { FEW_GROUPS = 16 };

static uint32_t find_group(struct member_groups *g, uint64_t key) {
    uint32_t count = (uint32_t)g->groups.count;
    for (uint32_t group = MIN(count, FEW_GROUPS); group--;)
        if (g->groups.items[group].key == key)
            return group;
    struct hash_probe probe = hash_probe(&g->index, hash_mix(0, key));
    for (uint32_t group; hash_next(&g->index, &probe, &group);)
        if (g->groups.items[group].key == key)
            return group;
    if (count >= FEW_GROUPS)
        hash_insert(&g->index, hash_mix(0, key), count);
    VEC_PUSH(&g->groups, (struct member_group){.key = key});
    return count;
}

static int compare_groups(const void *left, const void *right) {
    return COMPARE(((const struct member_group *)left)->key,
                   ((const struct member_group *)right)->key);
}

void member_groups_fill(struct member_groups *g, const struct analysis *a, struct member_span span,
                        uint64_t (*key_of)(const struct analysis *a, struct member member)) {
    g->groups.count = g->members.count = 0;
    VEC_RESERVE(&g->group_of, span.count);
    uint32_t group = NO_ROW;
    for (size_t i = 0; i < span.count; i++) {
        uint64_t key = key_of(a, span.members[i]);
        if (key == NO_GROUP)
            group = NO_ROW;
        else if (group == NO_ROW || g->groups.items[group].key != key)
            group = find_group(g, key);
        g->group_of.items[i] = group;
        if (group != NO_ROW)
            g->groups.items[group].count++;
    }
    for (size_t i = 0; i < g->groups.count; i++)
        g->groups.items[i].first = g->members.count += g->groups.items[i].count;
    VEC_RESERVE(&g->members, g->members.count);
    for (size_t i = span.count; i--;)
        if (g->group_of.items[i] != NO_ROW)
            g->members.items[--g->groups.items[g->group_of.items[i]].first] = span.members[i];
    if (g->groups.count > 1)
        VEC_SORT(&g->groups, compare_groups);
    hash_free(&g->index);
}

void member_groups_free(struct member_groups *g) {
    VEC_FREE(&g->members);
    VEC_FREE(&g->groups);
    VEC_FREE(&g->group_of);
}
