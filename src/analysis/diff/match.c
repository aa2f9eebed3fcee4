/* Which nodes of two profiles are one function. */
#include "analysis/diff/parts.h"

#include "base/text.h"

/* What a node can be known by. Each is an id in the matcher's strings. */
enum trait { NAME, BARE_NAME, OBJECT, FILE_PATH, FOLDER_AND_FILE, FILE_NAME, TRAITS };

struct identity {
    uint32_t traits[TRAITS];
};

/* Nodes that are still free, and agree in these traits, are one function if both sides have some.
 * The strictest rounds come first, so that namesakes stay apart wherever they can be told apart. */
static const unsigned rounds[] = {
    1 << NAME | 1 << OBJECT | 1 << FILE_PATH,
    1 << NAME | 1 << OBJECT | 1 << FOLDER_AND_FILE,
    1 << NAME | 1 << OBJECT | 1 << FILE_NAME,
    1 << NAME | 1 << FOLDER_AND_FILE,
    1 << NAME | 1 << FILE_NAME,
    1 << NAME | 1 << OBJECT,
    1 << NAME,
    1 << BARE_NAME | 1 << FILE_NAME, /* other parameters, or an inlined copy that names none */
};

struct matcher {
    struct matching *result;
    struct strings strings;
    struct identity *identities[SIDES];
    bool *is_variant[SIDES];
};

static uint32_t intern(struct matcher *m, const char *text, size_t length) {
    return strings_intern(&m->strings, text, length).index;
}

static const char *last_folder(const char *path) {
    const char *at = text_base_name(path);
    for (at -= at > path; at > path && at[-1] != '/';)
        at--;
    return at;
}

/* Where the parameters of a C++ name start, or its length. */
static size_t bare_length(const char *name) {
    const char *at = strrchr(name, ')');
    if (!at || strchr(at, ':') || strchr(at, '}'))
        return strlen(name);
    for (int depth = 0; at > name; at--)
        if (!(depth += (*at == ')') - (*at == '(')))
            return (size_t)(at - name);
    return strlen(name);
}

static bool is_nameless(const struct analysis *a, const struct node *node) {
    return profile_func(a->profile, node->func)->flags & FUNC_UNNAMED ||
           (text_starts_with(node->name, "0x") &&
            !node->name[2 + strspn(node->name + 2, "0123456789abcdef")]);
}

static bool is_named_by_line(const struct analysis *a, const struct node *node) {
    return profile_func(a->profile, node->func)->flags & FUNC_NAMED_BY_LINE;
}

static size_t length_before_line(const char *name) {
    size_t length = strlen(name);
    for (const char *at = name; (at = strstr(at, " at ")); at++)
        length = (size_t)(at - name);
    return length;
}

static int compare_by_line(const void *left, const void *right, void *analysis) {
    const struct node *nodes = ((const struct analysis *)analysis)->nodes.items;
    const struct node *a = &nodes[*(const uint32_t *)left], *b = &nodes[*(const uint32_t *)right];
    return a->line != b->line ? COMPARE(a->line, b->line) : analysis_compare_nodes(a, b);
}

/* Lines move, so "f [parallel at a.c:7]" is known as "f [parallel #1]", the first in f. Returns the
 * number of each such node. */
static uint32_t *number_by_line(struct matcher *m, const struct analysis *a) {
    uint32_t *numbers = xcalloc(a->nodes.count + 1, sizeof *numbers);
    struct table counts = table_make(2 * sizeof(uint32_t), 1);
    index_list order = {0};
    for (uint32_t i = 0; i < a->nodes.count; i++)
        if (is_named_by_line(a, &a->nodes.items[i]))
            VEC_PUSH(&order, i);
    VEC_SORT_WITH(&order, compare_by_line, a);
    for (size_t i = 0; i < order.count; i++) {
        const struct node *node = &a->nodes.items[order.items[i]];
        uint32_t key[] = {intern(m, node->name, length_before_line(node->name)),
                          intern(m, node->file, strlen(node->file))};
        numbers[order.items[i]] = (uint32_t)++ * table_values(&counts, table_intern(&counts, key));
    }
    VEC_FREE(&order);
    table_free(&counts);
    return numbers;
}

static void identify(struct matcher *m, enum side side) {
    const struct analysis *a = m->result->wholes[side];
    m->identities[side] = xcalloc(a->nodes.count + 1, sizeof(struct identity));
    m->is_variant[side] = xcalloc(a->nodes.count + 1, sizeof(bool));
    struct buffer name = {0};
    uint32_t *numbers = number_by_line(m, a);
    for (size_t i = 0; i < a->nodes.count; i++) {
        const struct node *node = &a->nodes.items[i];
        name.count = 0;
        m->is_variant[side][i] = diff_append_stable_name(&name, node->name);
        if (numbers[i]) {
            name.count = length_before_line(buffer_text(&name));
            buffer_printf(&name, " #%u]", numbers[i]);
        }
        const char *text = buffer_text(&name), *object = text_base_name(node->object);
        m->identities[side][i] = (struct identity){{
            [NAME] = intern(m, text, name.count),
            [BARE_NAME] = intern(m, text, bare_length(text)),
            [OBJECT] = intern(m, object, strlen(object)),
            [FILE_PATH] = intern(m, node->file, strlen(node->file)),
            [FOLDER_AND_FILE] = intern(m, last_folder(node->file), strlen(last_folder(node->file))),
            [FILE_NAME] = intern(m, text_base_name(node->file), strlen(text_base_name(node->file))),
        }};
        /* A variant's file is named after its CPU, and the routine may be its own selector's. */
        for (enum trait trait = FILE_PATH; m->is_variant[side][i] && trait < TRAITS; trait++)
            m->identities[side][i].traits[trait] = 0;
    }
    buffer_free(&name);
    free(numbers);
}

static struct identity masked(const struct identity *identity, unsigned traits) {
    struct identity key = {0};
    for (size_t trait = 0; trait < TRAITS; trait++)
        key.traits[trait] = traits >> trait & 1 ? identity->traits[trait] : 0;
    return key;
}

static uint32_t add_function(struct matching *result, const char *name) {
    VEC_PUSH(&result->names, name);
    return (uint32_t)result->names.count - 1;
}

static const char *stable_name(struct matcher *m, enum side side, size_t node) {
    str_id name = {m->identities[side][node].traits[NAME]};
    return arena_strdup(&m->result->arena, strings_text(&m->strings, name));
}

static void match_round(struct matcher *m, unsigned traits) {
    enum { SIDES_SEEN, FUNCTION_PLUS_ONE, BOTH = 1 << OLD | 1 << NEW };
    struct matching *result = m->result;
    struct table groups = table_make(sizeof(struct identity), 2);
    for (int pass = 0; pass < 2 * SIDES; pass++) {
        enum side side = pass % SIDES ? OLD : NEW;
        for (size_t node = 0; node < result->wholes[side]->nodes.count; node++) {
            if (result->function_of_node[side][node] != NO_FUNCTION)
                continue;
            struct identity key = masked(&m->identities[side][node], traits);
            uint32_t row = table_intern(&groups, &key);
            int64_t *group = table_values(&groups, row);
            group[SIDES_SEEN] |= 1 << side;
            if (pass < SIDES || group[SIDES_SEEN] != BOTH)
                continue;
            if (!group[FUNCTION_PLUS_ONE])
                group[FUNCTION_PLUS_ONE] = add_function(result, stable_name(m, side, node)) + 1;
            result->function_of_node[side][node] = (uint32_t)group[FUNCTION_PLUS_ONE] - 1;
        }
    }
    table_free(&groups);
}

/* The values of a table of namesakes: a function plus one, or SEVERAL, for each kind of node. */
enum { AS_SYMBOL, AS_INLINED, KINDS, SEVERAL = -1 };

static int64_t *namesakes_of(struct table *table, const struct identity *identity,
                             unsigned traits) {
    struct identity key = masked(identity, traits);
    uint32_t row = table_intern(table, &key);
    return table_values(table, row);
}

static void note_namesake(int64_t *slot, uint32_t function) {
    *slot = !*slot || *slot == function + 1 ? (int64_t)function + 1 : SEVERAL;
}

/* A build may inline a function at only some calls, or run two CPU variants of it. The node that
 * is then left over joins its namesake, if it has just one. */
static void join_namesakes(struct matcher *m, enum side side, unsigned traits) {
    const struct analysis *a = m->result->wholes[side];
    uint32_t *functions = m->result->function_of_node[side];
    struct table table = table_make(sizeof(struct identity), KINDS);
    for (size_t node = 0; node < a->nodes.count; node++)
        if (functions[node] != NO_FUNCTION)
            note_namesake(&namesakes_of(&table, &m->identities[side][node],
                                        traits)[a->nodes.items[node].inlined],
                          functions[node]);
    for (size_t node = 0; node < a->nodes.count; node++) {
        if (functions[node] != NO_FUNCTION)
            continue;
        bool kind = !a->nodes.items[node].inlined && !m->is_variant[side][node];
        int64_t namesake = namesakes_of(&table, &m->identities[side][node], traits)[kind];
        if (namesake > 0)
            functions[node] = (uint32_t)namesake - 1;
    }
    table_free(&table);
}

/* Code without a name is known by its address, which any change moves. What is left of it makes
 * one function for each object. */
static void add_leftovers(struct matcher *m, enum side side, struct table *leftovers) {
    struct matching *result = m->result;
    const struct analysis *a = result->wholes[side];
    for (size_t i = 0; i < a->nodes.count; i++) {
        if (result->function_of_node[side][i] != NO_FUNCTION)
            continue;
        bool is_pooled = is_nameless(a, &a->nodes.items[i]);
        unsigned traits = is_pooled ? 1 << OBJECT : 1 << NAME | 1 << OBJECT | 1 << FILE_PATH;
        int64_t *function = namesakes_of(leftovers, &m->identities[side][i], traits);
        const char *object = text_base_name(a->nodes.items[i].object);
        if (!*function && is_pooled)
            *function = 1 + add_function(result, arena_printf(&result->arena, "%s%s0x...", object,
                                                              *object ? "+" : ""));
        else if (!*function)
            *function = 1 + add_function(result, stable_name(m, side, i));
        result->function_of_node[side][i] = (uint32_t)*function - 1;
    }
}

static void pair_nodes(struct matching *result) {
    struct matcher m = {.result = result};
    strings_init(&m.strings);
    for (enum side side = OLD; side < SIDES; side++) {
        size_t count = result->wholes[side]->nodes.count;
        result->function_of_node[side] = arena_alloc(&result->arena, count + 1, sizeof(uint32_t));
        memset(result->function_of_node[side], 0xff, count * sizeof(uint32_t));
        identify(&m, side);
    }
    for (size_t i = 0; i < COUNT_OF(rounds); i++)
        match_round(&m, rounds[i]);
    struct table leftovers = table_make(sizeof(struct identity), 1);
    for (enum side side = OLD; side < SIDES; side++) {
        join_namesakes(&m, side, 1 << NAME | 1 << OBJECT);
        join_namesakes(&m, side, 1 << BARE_NAME | 1 << FILE_NAME);
        add_leftovers(&m, side, &leftovers);
        free(m.identities[side]);
        free(m.is_variant[side]);
    }
    table_free(&leftovers);
    strings_free(&m.strings);
}

static void judge_owner(struct matching *m, enum side side, const struct ownership *given) {
    const struct analysis *a = m->wholes[side];
    struct ownership ownership = given ? *given : (struct ownership){0};
    bool *stands_alone = arena_alloc(&m->arena, a->nodes.count, sizeof *stands_alone);
    for (uint32_t node = 0, unused; node < a->nodes.count; node++)
        stands_alone[node] =
            m->runs_other_routine[m->function_of_node[side][node]] ||
            table_find(&m->changed_libraries, &a->nodes.items[node].object, &unused);
    ownership.also_nodes = stands_alone;
    ownership.keeps_implicit = true; /* one build may spell out what the other leaves implicit */
    owner_judge(&m->owners[side], a, &ownership);
}

void matching_build(struct matching *m, const struct analysis *old, const struct analysis *current,
                    const struct ownership *ownership) {
    *m = (struct matching){.wholes = {old, current},
                           .changed_libraries = table_make(sizeof(const char *), 0)};
    pair_nodes(m);
    for (enum side side = OLD; side < SIDES; side++)
        m->nodes[side] = buckets_make(&m->arena, m->function_of_node[side], sizeof(uint32_t),
                                      m->wholes[side]->nodes.count, m->names.count);
    matching_compare_settings(m);
    judge_owner(m, OLD, ownership);
    judge_owner(m, NEW, ownership);
}

void matching_free(struct matching *m) {
    VEC_FREE(&m->names);
    VEC_FREE(&m->warnings);
    table_free(&m->changed_libraries);
    owner_free(&m->owners[OLD]);
    owner_free(&m->owners[NEW]);
    arena_free(&m->arena);
}
