/* Shares out each symbol's own cost on each of its paths among its sites. Every path keeps its sum,
 * and so does every site where the paths hold all of the symbol. The large parts are in proportion;
 * the rest fills the paths in turn from the sites in turn, so that the tree grows by the sum of
 * their numbers and not by their product. */
#include "analysis/graph/flow.h"
#include "analysis/tree/grower.h"

/* Sites that take the same way through the tree. */
struct site_group {
    const struct site *site; /* the costliest */
    int64_t site_cost, cost, left;
    bool is_guessed;
};

struct sharer {
    struct grower *g;
    struct buckets sites, arrivals; /* by func */
    int64_t grain;                  /* the least part that is given in proportion */
    VEC(struct arrival) paths;      /* of the func at hand, and its parts */
    VEC(struct site_group) parts;
    uint32_t *part_of_way; /* by way; it counts only if `keys` agrees */
    index_list keys;       /* by part: its way */
};

/* 0 for a site that stays in its symbol's own tree node. */
static uint32_t find_way(const struct grower *g, const struct site *site) {
    const struct owner *owner = g->options.owner;
    if (!owner)
        return analysis_node_at(g->a, site->func, site->frame) == holder_of(g->a, site->func) &&
                       !profile_inline(g->a->profile, site->frame)->parent.index
                   ? 0
                   : 2 * site->frame.index;
    struct level levels[MAX_LEVELS];
    size_t count = analysis_levels(g->a, site, levels);
    for (size_t i = 0; i < count; i++)
        if (owner_has_level(owner, g->a, site->func, &levels[i]) &&
            (levels[i].node != levels[count - 1].node || !grower_shows(g, site->func)))
            return 2 * site->frame.index + (i == 0);
    return 0;
}

static struct site_group *find_part(struct sharer *s, const struct site *site) {
    uint32_t key = s->g->options.by_line ? 0 : find_way(s->g, site), *part = &s->part_of_way[key];
    if (s->g->options.by_line || *part >= s->parts.count || s->keys.items[*part] != key) {
        *part = (uint32_t)s->parts.count;
        VEC_PUSH(&s->parts, (struct site_group){.site = site});
        VEC_PUSH(&s->keys, key);
    }
    return &s->parts.items[*part];
}

/* Returns the func's own cost. */
static int64_t gather_parts(struct sharer *s, uint32_t func) {
    const struct analysis *a = s->g->a;
    int64_t sum = 0;
    s->parts.count = s->keys.count = 0;
    for (size_t i = 0; i < buckets_size(&s->sites, func); i++) {
        uint32_t row = buckets_items(&s->sites, func)[i];
        int64_t cost = table_values(&a->sites, row)[s->g->options.event];
        bool is_guessed = event_set_has(site_guesses(a, row), s->g->options.event);
        if (!cost && !is_guessed)
            continue;
        struct site_group *part = find_part(s, site_at(&a->sites, row));
        part->site = cost > part->site_cost ? site_at(&a->sites, row) : part->site;
        part->site_cost = MAX(part->site_cost, cost);
        part->cost += cost;
        part->is_guessed |= is_guessed;
        sum += cost;
    }
    return sum;
}

static int compare_places(const void *left, const void *right) {
    const struct arrival *l = left, *r = right;
    int order = COMPARE(l->position.at, r->position.at);
    order = order ? order : COMPARE(r->share.cost, l->share.cost);
    return order ? order : memcmp(&l->position, &r->position, sizeof l->position);
}

static int compare_paths(const void *left, const void *right) {
    const struct arrival *l = left, *r = right;
    int order = COMPARE(r->share.cost, l->share.cost);
    return order ? order : COMPARE(l->position.at, r->position.at);
}

static int compare_parts(const void *left, const void *right) {
    const struct site_group *l = left, *r = right;
    return l->cost != r->cost ? COMPARE(r->cost, l->cost) : COMPARE(l->site, r->site);
}

static void gather_paths(struct sharer *s, uint32_t func) {
    s->paths.count = 0;
    for (size_t i = 0; i < buckets_size(&s->arrivals, func); i++)
        VEC_PUSH(&s->paths, s->g->arrivals.items[buckets_items(&s->arrivals, func)[i]]);
}

/* Joins the arrivals at one tree node, and puts the costliest first. Returns their sum. */
static int64_t join_paths(struct sharer *s) {
    size_t kept = 0;
    int64_t sum = 0;
    VEC_SORT(&s->paths, compare_places);
    for (size_t i = 0; i < s->paths.count; i++) {
        struct arrival next = s->paths.items[i], *last = &s->paths.items[kept ? kept - 1 : 0];
        sum = saturated_sum(sum, next.share.cost);
        if (kept && last->position.at == next.position.at)
            last->share = (struct share){saturated_sum(last->share.cost, next.share.cost),
                                         last->share.estimated || next.share.estimated};
        else
            s->paths.items[kept++] = next;
    }
    s->paths.count = kept;
    VEC_SORT(&s->paths, compare_paths);
    return sum;
}

static void give(struct sharer *s, struct arrival *path, struct site_group *part, int64_t cost) {
    if (cost)
        grower_add_self(s->g, path->position, part->site, (struct share){cost, true});
    path->share.cost -= cost;
    part->left -= cost;
}

/* The costliest paths lack just the small parts, so they are filled from those first. */
static void share_by_guess(struct sharer *s, int64_t placed, int64_t recorded) {
    struct splitter splitter = {.amount = placed, .whole = recorded};
    VEC_SORT(&s->parts, compare_parts);
    for (size_t i = 0; i < s->parts.count; i++)
        s->parts.items[i].left = s->parts.items[i].cost =
            splitter_take(&splitter, s->parts.items[i].cost);
    for (size_t i = 0; i < s->paths.count; i++) {
        struct arrival *path = &s->paths.items[i];
        int64_t whole = path->share.cost;
        grower_node(s->g, path->position.at)->is_split_guessed = true;
        for (struct site_group *part = s->parts.items; part < s->parts.items + s->parts.count;
             part++) {
            int64_t cost = scaled(whole, part->cost, placed);
            if (cost < s->grain)
                break;
            give(s, path, part, cost);
        }
    }
    for (size_t path = 0, part = s->parts.count; path < s->paths.count && part;) {
        give(s, &s->paths.items[path], &s->parts.items[part - 1],
             MIN(s->paths.items[path].share.cost, s->parts.items[part - 1].left));
        if (s->paths.items[path].share.cost)
            part--;
        else
            path++;
    }
}

static bool has_negatives(const struct sharer *s) {
    for (size_t i = 0; i < s->paths.count; i++)
        if (s->paths.items[i].share.cost < 0)
            return true;
    for (size_t i = 0; i < s->parts.count; i++)
        if (s->parts.items[i].cost < 0)
            return true;
    return false;
}

/* Gives the first path all the sites, and each path what then remains of its sum. */
static void share_to_first(struct sharer *s, bool is_guess) {
    struct arrival *first = s->paths.items;
    for (size_t i = 0; i < s->parts.count; i++) {
        const struct site_group *part = &s->parts.items[i];
        grower_add_self(
            s->g, first->position, part->site,
            (struct share){part->cost, is_guess || first->share.estimated || part->is_guessed});
        first->share.cost = saturated_sum(first->share.cost, -part->cost);
    }
    for (struct arrival *path = first; path < first + s->paths.count; path++)
        if (path->share.cost)
            grower_add_self(s->g, path->position, &(struct site){.func = path->func},
                            (struct share){path->share.cost, is_guess || path->share.estimated});
}

static void share_func(struct sharer *s, uint32_t func) {
    int64_t recorded = gather_parts(s, func);
    gather_paths(s, func);
    if (s->parts.count <= 1) {
        struct site whole = {.func = {func}};
        for (size_t i = 0; i < s->paths.count; i++)
            grower_add_self(s->g, s->paths.items[i].position,
                            s->parts.count ? s->parts.items->site : &whole,
                            s->paths.items[i].share);
        return;
    }
    int64_t placed = join_paths(s);
    bool is_whole = s->paths.count == 1 && placed == recorded;
    if (is_whole || has_negatives(s) || !recorded)
        share_to_first(s, !is_whole);
    else
        share_by_guess(s, placed, recorded);
}

static void choose_grain(struct sharer *s) {
    enum { MOST_PARTS = 200000 };
    const struct grower *g = s->g;
    size_t pairs = 0;
    for (size_t func = 0; func < g->a->profile->funcs.count && pairs <= MOST_PARTS; func++)
        pairs += buckets_size(&s->sites, func) * buckets_size(&s->arrivals, func);
    s->grain = MAX(pairs <= MOST_PARTS ? 0 : g->a->sizes[g->options.event] / MOST_PARTS, 1);
}

void grow_sites(struct grower *g) {
    if (!g->arrivals.count)
        return;
    const struct analysis *a = g->a;
    size_t func_count = a->profile->funcs.count;
    struct arena scratch = {0};
    uint32_t *funcs = arena_alloc(&scratch, a->sites.count, sizeof *funcs);
    for (size_t row = 0; row < a->sites.count; row++) {
        func_id func = site_at(&a->sites, row)->func;
        funcs[row] = (g->tree->from_stacks ? a->state->naming.plain[func.index] : func).index;
    }
    struct sharer s = {
        .g = g,
        .sites = buckets_make(&scratch, funcs, sizeof *funcs, a->sites.count, func_count),
        .arrivals = buckets_make(&scratch, &g->arrivals.items->func.index,
                                 sizeof *g->arrivals.items, g->arrivals.count, func_count),
        .part_of_way = arena_alloc(&scratch, 2 * a->profile->inlines.count, sizeof(uint32_t))};
    choose_grain(&s);
    for (uint32_t func = 0; func < func_count; func++)
        if (buckets_size(&s.arrivals, func))
            share_func(&s, func);
    VEC_FREE(&s.paths);
    VEC_FREE(&s.parts);
    VEC_FREE(&s.keys);
    arena_free(&scratch);
}
