/* A large tree is far too large for the CPU's caches, and a node's key names its parent, so looking
 * up a stack call by call would wait for memory at every step. Instead a node is hashed by its
 * whole stack. That is known for all of a draft's nodes before any has been found, so their memory
 * can be fetched well ahead. */
#include "record/costs/contexts/context_tree.h"

enum { FETCHED_AHEAD = 12, FEWEST_WORDS = 16 };

struct context_tree context_tree_make(size_t columns) {
    return (struct context_tree){.nodes =
                                     table_make(sizeof(struct context_key), NODE_SELF + columns),
                                 .lines = table_make(sizeof(struct context_line), columns)};
}

void context_tree_free(struct context_tree *tree) {
    table_free(&tree->nodes);
    table_free(&tree->lines);
    context_tree_drop_finders(tree);
    tree->has_line_twins = false;
    tree->price = 0;
}

void context_tree_drop_finders(struct context_tree *tree) {
    free(tree->node_finder.words);
    free(tree->line_finder.words);
    tree->node_finder = tree->line_finder = (struct row_finder){0};
}

static uint32_t hash_pair(uint32_t first, uint32_t second) {
    return (uint32_t)hash_mix(0, (uint64_t)first << 32 | second);
}

/* These return a hash for each row, and then zeros for fetching ahead. */
typedef uint32_t *row_hasher(const struct table *rows);

static uint32_t *allocate_hashes(const struct table *rows) {
    uint32_t *hashes = xreallocarray(NULL, rows->count + 2 * (size_t)FETCHED_AHEAD, sizeof *hashes);
    memset(hashes + rows->count, 0, 2 * sizeof *hashes * FETCHED_AHEAD);
    return hashes;
}

static uint32_t *hash_nodes(const struct table *nodes) {
    uint32_t *hashes = allocate_hashes(nodes);
    const struct context_key *keys = context_keys(nodes);
    hashes[0] = 1;
    for (size_t node = 1; node < nodes->count; node++)
        hashes[node] = hash_pair(hashes[keys[node].parent], keys[node].arc);
    return hashes;
}

static uint32_t *hash_lines(const struct table *lines) {
    uint32_t *hashes = allocate_hashes(lines);
    const struct context_line *keys = context_lines(lines);
    for (size_t row = 0; row < lines->count; row++)
        hashes[row] = hash_pair(keys[row].node, keys[row].instruction);
    return hashes;
}

static uint32_t *first_word(const struct row_finder *f, uint32_t hash) {
    return f->words + ((uint64_t)hash * f->size >> 32);
}

static uint32_t *next_word(const struct row_finder *f, uint32_t *word) {
    return word + 1 < f->words + f->size ? word + 1 : f->words;
}

static uint32_t tag_of(const struct row_finder *f, uint32_t hash) {
    return (uint32_t)((uint64_t)hash << f->row_bits);
}

/* The row that a word has, if its tag fits; otherwise a number that no row has. */
static size_t row_in(const struct row_finder *f, uint32_t word, uint32_t hash) {
    return (size_t)(word ^ tag_of(f, hash)) - 1;
}

/* For `coming` more rows. The finder is left under two thirds full. */
static void make_room(struct row_finder *f, const struct table *rows, size_t first_row,
                      size_t coming, row_hasher *hash_rows) {
    if (3 * (rows->count + coming) < 2 * f->size)
        return;
    f->size = MAX(MAX(9 * rows->count / 4 + 3 * coming / 2 + 1, 2 * f->size), FEWEST_WORDS);
    f->row_bits = 64 - (uint32_t)__builtin_clzl(f->size);
    f->words =
        memset(xreallocarray(f->words, f->size, sizeof *f->words), 0, f->size * sizeof *f->words);
    uint32_t *hashes = hash_rows(rows);
    for (size_t row = first_row; row < rows->count; row++) {
        __builtin_prefetch(first_word(f, hashes[row + 2 * (size_t)FETCHED_AHEAD]), 1);
        uint32_t *word = first_word(f, hashes[row]);
        while (*word)
            word = next_word(f, word);
        *word = tag_of(f, hashes[row]) | ((uint32_t)row + 1);
    }
    free(hashes);
}

/* Returns the row with this key, which is added if it is new. `hash` points at the key's, and those
 * of the keys that will be asked for next follow it. */
static inline size_t find_row(const struct row_finder *f, struct table *rows, const void *key,
                              const uint32_t *hash) {
    enum { KEY_SIZE = sizeof(struct context_key) };
    _Static_assert(KEY_SIZE == sizeof(struct context_line), "both are found alike");
    __builtin_prefetch(first_word(f, hash[2 * (size_t)FETCHED_AHEAD]), 1);
    size_t soon = row_in(f, *first_word(f, hash[FETCHED_AHEAD]), hash[FETCHED_AHEAD]);
    soon &= -(size_t)(soon < rows->count); /* a branch would often be mispredicted */
    if (rows->count) {
        __builtin_prefetch(rows->keys + soon * KEY_SIZE);
        __builtin_prefetch(table_values(rows, soon), 1);
    }

    uint32_t *word = first_word(f, *hash);
    for (; *word; word = next_word(f, word)) {
        size_t row = row_in(f, *word, *hash);
        if (row < rows->count && memcmp(rows->keys + row * KEY_SIZE, key, KEY_SIZE) == 0)
            return row;
    }
    table_append_sized(rows, key, KEY_SIZE);
    *word = tag_of(f, *hash) | (uint32_t)rows->count;
    return rows->count - 1;
}

/* Returns where each has gone. */
static uint32_t *add_nodes(struct context_tree *tree, const struct table *from) {
    struct table *nodes = &tree->nodes;
    if (!nodes->count)
        table_append(nodes, &(struct context_key){0});
    make_room(&tree->node_finder, nodes, 1, from->count, hash_nodes);
    const struct row_finder finder = tree->node_finder;
    uint32_t *moved = hash_nodes(from); /* each hash gives way once it has been used */
    moved[0] = 0;
    for (size_t node = 1; node < from->count; node++) {
        struct context_key key = context_keys(from)[node];
        key.parent = moved[key.parent];
        moved[node] = (uint32_t)find_row(&finder, nodes, &key, moved + node);
        const int64_t *values = table_values(from, node);
        int64_t *calls = &table_values(nodes, moved[node])[NODE_CALLS];
        *calls = saturated_sum(*calls, values[NODE_CALLS]);
        context_add_self(nodes, moved[node], values + NODE_SELF, 1);
    }
    return moved;
}

static void add_lines(struct context_tree *tree, struct table *from, const uint32_t *moved) {
    struct table *lines = &tree->lines;
    struct context_line *keys = context_lines(from);
    for (size_t row = 0; row < from->count; row++)
        keys[row].node = moved[keys[row].node];
    make_room(&tree->line_finder, lines, 0, from->count, hash_lines);
    const struct row_finder finder = tree->line_finder;
    uint32_t *hashes = hash_lines(from);
    for (size_t row = 0; row < from->count; row++) {
        size_t found = find_row(&finder, lines, &keys[row], hashes + row);
        self_costs_add(table_values(lines, found), table_values(from, row), lines->width, 1);
    }
    free(hashes);
}

/* The keys of `lines` are spoilt. */
static void add_rows(struct context_tree *tree, const struct table *nodes, struct table *lines) {
    if (nodes->count <= 1)
        return;
    uint32_t *moved = add_nodes(tree, nodes);
    if (lines->count)
        add_lines(tree, lines, moved);
    free(moved);
}

void context_tree_take_draft(struct context_tree *tree, struct context_draft *draft) {
    add_rows(tree, &draft->nodes, &draft->lines);
}

void context_tree_move(struct context_tree *into, struct context_tree *from) {
    context_tree_drop_finders(from);
    into->has_line_twins |= from->has_line_twins;
    add_rows(into, &from->nodes, &from->lines);
    context_tree_free(from);
}

/* The slack lets a new context show what it costs before it has to compete with the old ones. */
void context_tree_bound(struct context_tree *tree, size_t limit) {
    enum { LEAST_SLACK = 1 << 14 };
    if (tree->nodes.count > limit + MAX(limit / 6, LEAST_SLACK))
        context_tree_prune(tree, limit, false);
}
