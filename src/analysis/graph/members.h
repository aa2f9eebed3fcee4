/* Which sites and calls count for each node. A site inside inlined calls counts once for each level
 * of them. Every function, arc and line is a group of such members. */
#pragma once

#include "analysis/graph/internal.h"

struct member {
    uint32_t item;   /* see struct members */
    inline_id inner; /* the inlined call that this level makes on the way there; 0 for none */
};

struct members {
    /* The rows of `sites` and `calls`, holder by holder. Calls are numbered after all the sites. */
    uint32_t *rows;
    uint32_t item_count;
    uint32_t *site_counts; /* by holder */
    /* Node n has all[first[n]] to all[first[n + 1] - 1], in the order of their items. */
    struct member *all;
    size_t *first;
};

struct member_span {
    const struct member *members;
    size_t count;
};

void members_index(struct analysis *a);

static inline struct member_span members_of(const struct analysis *a, uint32_t node) {
    const struct members *m = a->state->members;
    return (struct member_span){m->all + m->first[node], m->first[node + 1] - m->first[node]};
}

typedef VEC(struct member) member_list;

/* The members of several nodes, in the order of their items. The caller frees the list. */
member_list members_of_several(const struct analysis *a, const uint32_t *nodes, size_t count);

/* A row of `sites` or of `calls`. */
struct item {
    const struct site *site;
    const int64_t *costs; /* self or inclusive */
    uint32_t row;
    bool is_call;
};

static inline struct item member_item(const struct analysis *a, struct member member) {
    uint32_t row = a->state->members->rows[member.item];
    if (row < a->sites.count)
        return (struct item){site_at(&a->sites, row), table_values(&a->sites, row), row, false};
    row -= (uint32_t)a->sites.count;
    return (struct item){site_at(&a->calls, row), table_values(&a->calls, row) + ARC_INCLUSIVE, row,
                         true};
}

/* The member's node, and its line there. */
struct level member_level(const struct analysis *a, struct member member);
/* The node that it calls, inlined or not; NO_NODE for the node's own code. A copy of a function
 * within itself is no call. */
uint32_t member_callee(const struct analysis *a, struct member member);
/* The member of the same item one level further in. `member.inner` is not 0. */
struct member member_inside(const struct analysis *a, struct member member);

struct member_group {
    uint64_t key;
    size_t first, count;
};

/* Members sorted into groups by a key. All zero is empty, and it may be filled many times. */
struct member_groups {
    VEC(struct member) members;
    VEC(struct member_group) groups; /* by key */
    index_list group_of;
    struct hash_index index;
};

#define NO_GROUP UINT64_MAX

/* Members keep their order within a group. Those whose key is NO_GROUP are left out. */
void member_groups_fill(struct member_groups *g, const struct analysis *a, struct member_span span,
                        uint64_t (*key_of)(const struct analysis *a, struct member member));
void member_groups_free(struct member_groups *g);

static inline struct member_span member_groups_span(const struct member_groups *g, size_t group) {
    return (struct member_span){g->members.items + g->groups.items[group].first,
                                g->groups.items[group].count};
}

/* Keys for member_groups_fill(): the callee; the file in the high half and the line in the low. */
uint64_t member_callee_key(const struct analysis *a, struct member member);
uint64_t member_line_key(const struct analysis *a, struct member member);
