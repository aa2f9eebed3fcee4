#include "analysis/graph/code_rows.h"

#include "analysis/graph/inclusive.h"

/* Every key of these tables starts with its place. */
static struct buckets index_table(const struct analysis *a, const struct table *table,
                                  struct arena *arena) {
    uint32_t *holders = xcalloc(table->count, sizeof *holders);
    for (size_t row = 0; row < table->count; row++)
        holders[row] = holder_of(a, ((const struct place *)table_key(table, row))->func);
    struct buckets rows =
        buckets_make(arena, holders, sizeof *holders, table->count, a->holder_count);
    free(holders);
    return rows;
}

struct code_rows code_rows_index(const struct analysis *a, struct arena *arena) {
    const struct profile *p = a->profile;
    return (struct code_rows){index_table(a, &p->self, arena), index_table(a, &p->arcs, arena),
                              index_table(a, &p->jumps, arena)};
}

void code_cost_by_holder(const struct analysis *a, uint32_t node, size_t event,
                         struct table *costs) {
    struct member_span span = members_of(a, node);
    for (size_t i = 0; i < span.count; i++) {
        struct item item = member_item(a, span.members[i]);
        uint32_t holder = holder_of(a, item.site->func), row = table_intern(costs, &holder);
        *table_values(costs, row) =
            saturated_sum(*table_values(costs, row), llabs(item.costs[event]));
    }
}

struct call_key {
    inline_id frame;
    str_id file;
    uint32_t line, callee;
};

struct call_sites call_sites_index(const struct analysis *a, uint32_t holder) {
    struct call_sites sites = {a, holder, .keys = table_make(sizeof(struct call_key), 0)};
    struct member_span span = members_of(a, holder);
    uint32_t *rows = xcalloc(span.count, sizeof *rows);
    for (size_t i = 0; i < span.count; i++) {
        struct item item = member_item(a, span.members[i]);
        const struct site *call = item.site;
        rows[i] =
            item.is_call
                ? table_intern(&sites.keys, &(struct call_key){call->frame, call->file, call->line,
                                                               holder_of(a, call->callee)})
                : NO_ROW;
    }
    sites.members = buckets_make(&sites.arena, rows, sizeof *rows, span.count, sites.keys.count);
    free(rows);
    return sites;
}

void call_sites_free(struct call_sites *sites) {
    table_free(&sites->keys);
    arena_free(&sites->arena);
}

bool call_sites_bound(struct call_sites *sites, const struct place *at, uint32_t callee,
                      size_t event, int64_t *cost) {
    const struct analysis *a = sites->a;
    uint32_t row;
    if (!table_find(&sites->keys,
                    &(struct call_key){at->frame, analysis_file(a, at->file), at->line, callee},
                    &row))
        return false;
    member_list group = {0};
    for (size_t i = 0; i < buckets_size(&sites->members, row); i++)
        VEC_PUSH(&group,
                 members_of(a, sites->holder).members[buckets_items(&sites->members, row)[i]]);
    struct tally tally;
    inclusive_measure(a, (struct member_span){group.items, group.count}, &tally);
    VEC_FREE(&group);
    bool estimated = event_set_has(tally.estimated, event);
    if (tally.inclusive[event] == tally.raw[event])
        return estimated;
    /* Recursion runs through the line, and other instructions on it may have a part in that. */
    estimated |= *cost != tally.raw[event];
    *cost = *cost == tally.raw[event] ? tally.inclusive[event] : MIN(*cost, tally.inclusive[event]);
    return estimated;
}
