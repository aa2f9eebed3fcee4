#include "analysis/stacks/mine.h"

#include "analysis/graph/flow.h"
#include "analysis/graph/hosts.h"
#include "base/text.h"

static const char *const system_files[] = {
    "/usr/include/*",
    "/usr/local/include/*",
    "/usr/lib*",
    "/usr/local/lib/*",
    "/usr/share/*",
    "/usr/src/debug/*",
    "/usr/local/go/*",
    "/opt/rh/*",
    "/nix/store/*",
    "*/include/c++/*",
    "*/lib/gcc/*",
    "*/lib/clang/*",
    "*/sysdeps/*",
    "/rustc/*",
    "/rust/deps/*",
    "/cargo/registry/*",
    "library/*/src/*.rs",
    "*/.cargo/registry/*",
    "*/.cargo/git/*",
    "*/lib/rustlib/*",
    "*/go/pkg/mod/*",
    "*/site-packages/*",
    "*/dist-packages/*",
    "*/lib/python*",
    "*/node_modules/*",
    "php:internal",
    "~",
    "<*>",
    "./*/./*",
    "/build/glibc-*",
    "*\\site-packages\\*",
};

static const char *const system_objects[] = {
    "/lib/*",      "/lib64/*",   "/usr/lib*",      "/bin/*",        "/sbin/*",       "/usr/bin/*",
    "/usr/sbin/*", "[*]",        "*/ld-linux*",    "*/ld-musl*",    "*/ld-2.*",      "*/libc.so*",
    "*/libc-2.*",  "*/libm.so*", "*/libpthread*",  "*/libstdc++*",  "*/libc++*",     "*/libgcc_s*",
    "*/libgomp*",  "*/libomp*",  "*/libgfortran*", "*/libstd-*.so", "*/vgpreload_*",
};

static bool matches_any(const char *const *patterns, size_t count, const char *path) {
    for (size_t i = 0; *path && i < count; i++)
        if (text_matches_wildcard(patterns[i], path))
            return true;
    return false;
}

static bool has_patterns(const struct ownership *ownership) {
    return ownership && ownership->pattern_count;
}

/* With patterns, whether they name the path; without, whether it is none of the system's. */
static bool owns_path(const struct ownership *ownership, const char *path, bool is_object) {
    if (has_patterns(ownership))
        return matches_any(ownership->patterns, ownership->pattern_count, path);
    return is_object ? !matches_any(system_objects, COUNT_OF(system_objects), path)
                     : !matches_any(system_files, COUNT_OF(system_files), path);
}

static bool owns_both(const struct ownership *ownership, bool file, bool object) {
    return has_patterns(ownership) ? file || object : file && object;
}

bool ownership_covers(const struct ownership *ownership, const char *file, const char *object) {
    return owns_both(ownership, owns_path(ownership, file, false),
                     owns_path(ownership, object, true));
}

enum verdict { UNDECIDED, THEIRS, MINE };
enum { LINE_COST, LINE_OWN, LINE_ESTIMATED, LINE_WIDTH };

#define NO_LINE UINT32_MAX

struct charger {
    const struct analysis *a;
    const struct ownership *ownership;
    size_t event;
    uint8_t *files;      /* by str_id: an enum verdict */
    bool *objects;       /* by object_id: it is the user's */
    bool *has_my_source; /* by object_id; code without a source there came from a static library */
    bool *my_hosts;      /* by host: the function is the user's */
    bool *is_implicit;   /* by node: see find_implicit() */
    struct hash_index *lines_by_node;
    struct table lines;         /* level: LINE_... */
    struct table library_costs; /* charge: the cost */
    int64_t outside;
};

/* The user's nearest line, and the node that it called, or NO_NODE for its own code. */
struct charge {
    uint32_t line, library;
};

static bool is_unknown(const struct charger *c, str_id file) {
    return !file_is_known(profile_text(c->a->profile, file));
}

static bool owns_source(struct charger *c, str_id file, object_id object) {
    if (c->files[file.index] == UNDECIDED) {
        bool is_mine = owns_path(c->ownership, profile_text(c->a->profile, file), false);
        c->files[file.index] = is_mine ? MINE : THEIRS;
    }
    return owns_both(c->ownership, c->files[file.index] == MINE, c->objects[object.index]);
}

static bool has_library_name(const char *name) {
    static const char *const prefixes[] = {
        "std::",        "core::", "alloc::", "__gnu_cxx::", "<core::",     "<alloc::",    "<std::",
        "(below main)", "_start", "__rust",  "__rdl_",      "hashbrown::", "<hashbrown::"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    return false;
}

static void judge_code(struct charger *c) {
    const struct analysis *a = c->a;
    const struct profile *p = a->profile;
    for (object_id id = {0}; id.index < p->objects.count; id.index++)
        c->objects[id.index] =
            owns_path(c->ownership, profile_text(p, profile_object(p, id)->path), true);
    for (size_t i = 0; i < a->nodes.count; i++) {
        const struct func *func = profile_func(p, a->nodes.items[i].func);
        if (!is_unknown(c, func->file) && owns_source(c, func->file, func->object))
            c->has_my_source[func->object.index] = true;
    }
    for (size_t host = 0; host < a->hosts->count; host++) {
        const struct func *func = profile_func(p, a->nodes.items[host].func);
        uint32_t object = func->object.index;
        if (!is_unknown(c, func->file))
            c->my_hosts[host] = owns_source(c, func->file, func->object);
        else
            c->my_hosts[host] = c->objects[object] && !c->has_my_source[object] &&
                                !has_library_name(a->nodes.items[host].name);
        c->my_hosts[host] |=
            c->ownership && c->ownership->also_nodes && c->ownership->also_nodes[host];
    }
    /* A function whose first instruction was inlined from a library has that library's file. */
    for (size_t row = 0; row < a->sites.count && p->inlines.count > 1; row++) {
        const struct site *site = site_at(&a->sites, row);
        if (!site->frame.index && !is_unknown(c, site->file) &&
            analysis_file(a, profile_func(p, site->func)->file).index != site->file.index &&
            owns_source(c, site->file, profile_func(p, site->func)->object))
            c->my_hosts[host_of(a, site->func)] = true;
    }
}

/* Whether the name is of a destructor, an assignment or a constructor that takes a reference. */
static bool copies_or_destroys(const char *name) {
    const char *open = strchr(name, '('), *member = NULL;
    for (const char *at = name; open && (at = strstr(at, "::")) && at < open;)
        member = at += 2;
    if (!member)
        return false;
    if (*member == '~' || text_starts_with(member, "operator=("))
        return true;
    size_t length = (size_t)(open - member);
    const char *parameter = memmem(open, strlen(open), member, length);
    return parameter && memmem(name, (size_t)(member - name), member, length) &&
           (text_ends_with(parameter, " const&)") || text_ends_with(parameter, "&&)"));
}

static void rule_out_implicit(struct charger *c, const struct table *sites) {
    for (size_t row = 0; row < sites->count; row++) {
        struct level levels[MAX_LEVELS];
        for (size_t i = analysis_levels(c->a, site_at(sites, row), levels); i--;)
            c->is_implicit[levels[i].node] &=
                !levels[i].line || levels[i].line == c->a->nodes.items[levels[i].node].line;
    }
}

/* The members that a C++ compiler writes have all their code on the line of the class, where there
 * is nothing to change. The line that copies or destroys the object takes their cost. */
static void find_implicit(struct charger *c) {
    const struct analysis *a = c->a;
    bool has_any = false;
    for (size_t i = 0; i < a->nodes.count; i++)
        has_any |= c->is_implicit[i] =
            a->nodes.items[i].line && copies_or_destroys(a->nodes.items[i].name);
    if (!has_any)
        return;
    rule_out_implicit(c, &a->sites);
    rule_out_implicit(c, &a->calls);
    for (size_t host = 0; host < a->hosts->count; host++)
        c->my_hosts[host] &= !c->is_implicit[host];
}

static uint32_t find_line(struct charger *c, const struct level *level) {
    return table_intern_grouped(&c->lines, &c->lines_by_node[level->node], level, sizeof *level);
}

/* `callee` is the node that the site calls, or NO_NODE. */
static struct charge find_charge(struct charger *c, const struct site *site, uint32_t callee) {
    uint32_t library = callee;
    struct level levels[MAX_LEVELS];
    size_t count = analysis_levels(c->a, site, levels);
    object_id object = profile_func(c->a->profile, site->func)->object;
    for (size_t i = 0; i < count; library = levels[i++].node)
        if (!is_unknown(c, levels[i].file) && owns_source(c, levels[i].file, object) &&
            !c->is_implicit[levels[i].node])
            return (struct charge){find_line(c, &levels[i]), library};
    /* Where inlined calls were not recorded, a header's line within the user's function is all
     * that is known, and the function as a whole takes the cost. */
    uint32_t host = levels[count - 1].node;
    if (!c->my_hosts[host])
        return (struct charge){NO_LINE, NO_NODE};
    struct level whole = {host, profile_func(c->a->profile, c->a->nodes.items[host].func)->file, 0};
    return (struct charge){find_line(c, &whole), count > 1 ? levels[count - 2].node : callee};
}

static void pay(struct charger *c, struct charge charge, int64_t cost, bool estimated) {
    if (charge.line == NO_LINE) {
        c->outside += cost;
        return;
    }
    int64_t *values = table_values(&c->lines, charge.line);
    values[LINE_COST] += cost;
    values[LINE_ESTIMATED] |= estimated;
    if (charge.library == NO_NODE) {
        values[LINE_OWN] += cost;
    } else {
        uint32_t row = table_intern(&c->library_costs, &charge);
        *table_values(&c->library_costs, row) += cost;
    }
}

static void charge_stacks(struct charger *c, struct arena *scratch) {
    const struct analysis *a = c->a;
    const struct profile *p = a->profile;
    const struct stacks *s = &a->hosts->stacks;
    struct charge *charges = arena_alloc(scratch, p->contexts.count, sizeof *charges);
    for (uint32_t context = 0; context < p->contexts.count; context++) {
        if (!s->live[context])
            continue;
        uint32_t parent = profile_context(p, (context_id){context})->parent.index;
        struct site call = stacks_call_into(p, context);
        struct charge charge = {NO_LINE, NO_NODE};
        if (parent && !analysis_is_continuation(a, &call))
            charge = find_charge(c, &call, host_of(a, call.callee));
        charges[context] = charge.line == NO_LINE && parent ? charges[parent] : charge;
        for (uint32_t i = s->rows.first[context]; i < s->rows.first[context + 1]; i++) {
            struct site site = stacks_site_of_row(p, s->rows.order[i]);
            charge = find_charge(c, &site, NO_NODE);
            pay(c, charge.line == NO_LINE ? charges[context] : charge,
                table_values(&p->stack_self, s->rows.order[i])[c->event],
                charge.line == NO_LINE && p->flags & PROFILE_STACKS_PARTIAL);
        }
    }
}

/* Library cost flows up the arcs until one of them starts at a line of the user's. */
static void charge_arcs(struct charger *c, struct arena *scratch) {
    const struct analysis *a = c->a;
    size_t func_count = a->profile->funcs.count;
    int64_t *unowned = arena_alloc(scratch, func_count, sizeof *unowned);
    for (size_t row = 0; row < a->sites.count; row++) {
        int64_t cost = table_values(&a->sites, row)[c->event];
        if (!cost)
            continue;
        struct charge charge = find_charge(c, site_at(&a->sites, row), NO_NODE);
        if (charge.line == NO_LINE)
            unowned[site_at(&a->sites, row)->func.index] += cost;
        else
            pay(c, charge, cost, false);
    }
    struct flow_edge *edges = arena_alloc(scratch, a->calls.count, sizeof *edges);
    struct charge *charges = arena_alloc(scratch, a->calls.count, sizeof *charges);
    for (size_t row = 0; row < a->calls.count; row++) {
        const struct site *call = site_at(&a->calls, row);
        charges[row] = find_charge(c, call, host_of(a, call->callee));
        edges[row] =
            (struct flow_edge){.from = charges[row].line == NO_LINE ? call->func.index : FLOW_SINK,
                               .to = call->callee.index,
                               .weight = table_values(&a->calls, row)[ARC_INCLUSIVE + c->event]};
    }
    struct flow flow = flow_solve(unowned, func_count, edges, a->calls.count, scratch);
    bool is_shared = a->profile->events[c->event].inclusive == ACCURACY_ESTIMATED;
    for (size_t row = 0; row < a->calls.count; row++)
        if (edges[row].from == FLOW_SINK && (edges[row].share || edges[row].estimated))
            pay(c, charges[row], edges[row].share, edges[row].estimated || is_shared);
    for (uint32_t component = 0; component < flow.components.count; component++)
        c->outside += flow.root_share[component];
    components_free(&flow.components);
}

static int compare_lines(const void *left, const void *right, void *analysis) {
    const struct my_line *l = left, *r = right;
    const struct analysis *a = analysis;
    if (l->cost != r->cost)
        return COMPARE(r->cost, l->cost);
    int order = l->file.index == r->file.index
                    ? 0
                    : strcmp(profile_text(a->profile, l->file), profile_text(a->profile, r->file));
    if (!order)
        order = COMPARE(l->line, r->line);
    return order ? order
                 : analysis_compare_nodes(&a->nodes.items[l->node], &a->nodes.items[r->node]);
}

static void list_lines(const struct charger *c, struct my_code *mine, int64_t least,
                       struct arena *scratch) {
    int64_t most = 0;
    for (size_t row = 0; row < c->lines.count; row++)
        most = MAX(most, table_values(&c->lines, row)[LINE_COST]);
    least = MIN(least, most);
    uint32_t *best = arena_alloc(scratch, c->lines.count, sizeof *best); /* a row, plus one */
    for (uint32_t row = 0; row < c->library_costs.count; row++) {
        uint32_t line = ((const struct charge *)table_key(&c->library_costs, row))->line;
        int64_t to_beat = best[line] ? *table_values(&c->library_costs, best[line] - 1) : 0;
        if (*table_values(&c->library_costs, row) > to_beat)
            best[line] = row + 1;
    }
    for (size_t row = 0; row < c->lines.count; row++) {
        const struct level *level = table_key(&c->lines, row);
        const int64_t *values = table_values(&c->lines, row);
        const struct charge *chief = best[row] ? table_key(&c->library_costs, best[row] - 1) : NULL;
        mine->line_count += values[LINE_COST] != 0;
        if (values[LINE_COST] < 0 || values[LINE_COST] >= MAX(least, 1))
            VEC_PUSH(&mine->lines,
                     (struct my_line){level->file, level->line, level->node, values[LINE_COST],
                                      values[LINE_OWN], chief ? chief->library : NO_NODE,
                                      values[LINE_ESTIMATED]});
    }
    VEC_SORT_WITH(&mine->lines, compare_lines, c->a);
}

void my_code_build(struct my_code *mine, const struct analysis *a, size_t event,
                   const struct ownership *ownership) {
    my_code_build_top(mine, a, event, ownership, 0);
}

void my_code_build_top(struct my_code *mine, const struct analysis *a, size_t event,
                       const struct ownership *ownership, int64_t least) {
    const struct profile *p = a->profile;
    struct arena scratch = {0};
    struct charger c = {.a = a,
                        .ownership = ownership,
                        .event = event,
                        .files = arena_alloc(&scratch, p->strings.texts.count, sizeof *c.files),
                        .objects = arena_alloc(&scratch, p->objects.count, sizeof(bool)),
                        .has_my_source = arena_alloc(&scratch, p->objects.count, sizeof(bool)),
                        .my_hosts = arena_alloc(&scratch, a->hosts->count, sizeof(bool)),
                        .is_implicit = arena_alloc(&scratch, a->nodes.count, sizeof(bool)),
                        .lines_by_node =
                            arena_alloc(&scratch, a->nodes.count, sizeof *c.lines_by_node),
                        .lines = table_make(sizeof(struct level), LINE_WIDTH),
                        .library_costs = table_make(sizeof(struct charge), 1)};
    judge_code(&c);
    if (!ownership || !ownership->keeps_implicit)
        find_implicit(&c);
    if (event_set_has(a->trusted_stacks, event))
        charge_stacks(&c, &scratch);
    else
        charge_arcs(&c, &scratch);
    *mine = (struct my_code){.outside = c.outside};
    list_lines(&c, mine, least, &scratch);
    hash_free_each(c.lines_by_node, a->nodes.count);
    table_free(&c.lines);
    table_free(&c.library_costs);
    arena_free(&scratch);
}

void my_code_free(struct my_code *mine) {
    VEC_FREE(&mine->lines);
}
