/* Which symbols are one source function. */
#include "analysis/stacks/stacks.h"

#include "base/rust_library.h"
#include "base/text.h"

#include <ctype.h>

static const struct suffix {
    const char *text;
    enum piece piece;
    bool needs_number;
} suffixes[] = {
    {".cold", PIECE_COLD, false},        {".part", PIECE_PART, true},
    {".isra", PIECE_CLONE, true},        {".constprop", PIECE_CLONE, true},
    {".lto_priv", PIECE_CLONE, true},    {".llvm", PIECE_CLONE, true},
    {".specialized", PIECE_CLONE, true}, {".__uniq", PIECE_CLONE, true},
    {".localalias", PIECE_CLONE, false}, {".clone", PIECE_CLONE, true},
};

static bool drop_ending(const char *name, size_t *length, const char *ending) {
    size_t size = strlen(ending);
    if (*length <= size || memcmp(name + *length - size, ending, size) != 0)
        return false;
    *length -= size;
    return true;
}

/* Shortens `*length` by one suffix such as ".isra.0" or " [clone .cold]", if it ends in one. */
static const struct suffix *drop_suffix(const char *name, size_t *length) {
    size_t end = *length;
    bool is_bracketed = drop_ending(name, &end, "]");
    size_t digits = end;
    while (digits && isdigit((unsigned char)name[digits - 1]))
        digits--;
    bool has_number = digits < end && drop_ending(name, &digits, ".");
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        size_t rest = has_number ? digits : end;
        if ((has_number || !suffixes[i].needs_number) &&
            drop_ending(name, &rest, suffixes[i].text) &&
            (!is_bracketed || drop_ending(name, &rest, " [clone "))) {
            *length = rest;
            return &suffixes[i];
        }
    }
    return NULL;
}

struct namer {
    struct analysis *a;
    const struct profile *p;
    struct strings names;
    struct table by_file;  /* node_key: the node */
    struct table by_name;  /* node_key without its file: the first holder, and how many there are */
    uint32_t *objects;     /* by object: the first that has its path or its build id */
    func_id *entered_from; /* by func: for a cold piece, a symbol of its name that jumps to it */
};

struct node_key {
    uint32_t name, object, file, inlined;
    uint32_t line; /* of a script's function, which may have namesakes in its file */
};

static void split_name(struct namer *n, uint32_t func) {
    struct naming *naming = &n->a->state->naming;
    const char *name = profile_text(n->p, profile_func(n->p, (func_id){func})->name);
    if (!*name)
        name = "???";
    size_t length = strlen(name);
    if (strchr(name, '.'))
        for (const struct suffix *s; (s = drop_suffix(name, &length));)
            naming->piece[func] = MAX(naming->piece[func], (uint8_t)s->piece);
    naming->name[func] = strings_intern(&n->names, name, length).index;
}

static bool has_extension(const char *path, const char *const *extensions) {
    const char *dot = strrchr(text_base_name(path), '.');
    for (; dot && *extensions; extensions++)
        if (strcmp(dot + 1, *extensions) == 0)
            return true;
    return false;
}

/* Whether a symbol's file tells it from others of its name. It may only be where its first
 * instruction was inlined from. */
static bool file_is_telling(const struct namer *n, const struct func *func) {
    static const char *const headers[] = {"h",   "hh",  "hpp", "hxx", "H", "tcc",
                                          "inc", "inl", "ipp", "def", NULL};
    const char *file = profile_text(n->p, func->file);
    return file_is_known(file) && !has_extension(file, headers) && !strstr(file, "/include/c++/") &&
           !is_rust_library(file);
}

static uint32_t node_for(struct namer *n, uint32_t func, const struct node_key *key) {
    struct analysis *a = n->a;
    uint32_t row = table_intern(&n->by_file, key);
    if (row < a->nodes.count)
        return row;
    const struct func *f = profile_func(n->p, (func_id){func});
    const char *name = strings_text(&n->names, (str_id){key->name});
    const char *whole = profile_text(n->p, f->name);
    VEC_PUSH(&a->nodes,
             (struct node){.name = strcmp(name, whole) == 0 ? whole : arena_strdup(&a->arena, name),
                           .file = profile_text(n->p, analysis_file(a, f->file)),
                           .object = profile_text(n->p, profile_object(n->p, f->object)->path),
                           .line = f->line,
                           .func = {func},
                           .inlined = key->inlined,
                           .ran = true,
                           .calls = -1});
    return row;
}

static uint32_t choose_holder(struct namer *n, uint32_t func, bool is_telling) {
    enum { FIRST_HOLDER, HOLDER_COUNT };
    struct analysis *a = n->a;
    const struct func *f = profile_func(n->p, (func_id){func});
    func_id parent = n->entered_from[func];
    if (parent.index && holder_of(a, parent) != NO_NODE)
        return holder_of(a, parent);
    struct node_key key = {a->state->naming.name[func], n->objects[f->object.index], 0, false, 0};
    uint32_t row = table_intern(&n->by_name, &key);
    int64_t *namesakes = table_values(&n->by_name, row);
    if (!is_telling && namesakes[HOLDER_COUNT] == 1)
        return (uint32_t)namesakes[FIRST_HOLDER];
    key.file = analysis_file(a, f->file).index;
    key.line = f->flags & FUNC_SCRIPT ? f->line : 0;
    size_t known = a->nodes.count;
    uint32_t node = node_for(n, func, &key);
    if (node == known && namesakes[HOLDER_COUNT]++ == 0)
        namesakes[FIRST_HOLDER] = node;
    return node;
}

/* Profiles that are summed or joined may know one object by two paths, or without its build id. */
static void match_objects(struct namer *n, struct arena *scratch) {
    uint32_t *first_with = arena_alloc(scratch, n->p->strings.texts.count, sizeof *first_with);
    n->objects = arena_alloc(scratch, n->p->objects.count, sizeof *n->objects);
    for (uint32_t id = 1; id < n->p->objects.count; id++) {
        const struct object *object = profile_object(n->p, (object_id){id});
        uint32_t same = first_with[object->build_id.index];
        same = same ? same : first_with[object->path.index];
        n->objects[id] = same ? same : id;
        first_with[object->build_id.index] = first_with[object->path.index] = n->objects[id];
        first_with[0] = 0;
    }
}

static void find_cold_entries(struct namer *n) {
    const struct naming *naming = &n->a->state->naming;
    for (size_t row = 0; row < n->a->calls.count; row++) {
        const struct site *call = site_at(&n->a->calls, row);
        uint32_t from = call->func.index, to = call->callee.index;
        if (naming->piece[to] == PIECE_COLD && naming->piece[from] != PIECE_COLD &&
            naming->name[from] == naming->name[to])
            n->entered_from[to] = call->func;
    }
}

/* The symbols that say most about their function go first, so that the others can join them. */
static void make_holders(struct namer *n, struct arena *scratch) {
    enum { UNTELLING = PIECE_COLD, COLD = 2 * PIECE_COLD, RANK_COUNT };
    struct naming *naming = &n->a->state->naming;
    size_t count = n->p->funcs.count;
    uint32_t *ranks = arena_alloc(scratch, count, sizeof *ranks);
    for (uint32_t func = 0; func < count; func++) {
        const struct func *f = profile_func(n->p, (func_id){func});
        uint32_t rank = naming->piece[func] == PIECE_COLD ? COLD
                        : file_is_telling(n, f)           ? naming->piece[func]
                                                          : naming->piece[func] + UNTELLING;
        ranks[func] = naming->use[func] & USED_AS_SYMBOL ? 2 * rank + (f->depth > 0) : UINT32_MAX;
    }
    struct buckets ranked = buckets_make(scratch, ranks, sizeof *ranks, count, 2 * RANK_COUNT);
    for (uint32_t i = 0; i < ranked.first[2 * RANK_COUNT]; i++) {
        uint32_t func = ranked.order[i];
        n->a->node_of_func[func] = choose_holder(n, func, ranks[func] / 2 < UNTELLING);
    }
    n->a->holder_count = (uint32_t)n->a->nodes.count;
}

static void make_inlined(struct namer *n, uint32_t func) {
    struct naming *naming = &n->a->state->naming;
    const struct func *f = profile_func(n->p, (func_id){func});
    struct node_key key = {naming->name[func], n->objects[f->object.index],
                           analysis_file(n->a, f->file).index, true,
                           f->flags & FUNC_SCRIPT ? f->line : 0};
    naming->inlined_node[func] = node_for(n, func, &key);
    if (!(naming->use[func] & USED_AS_SYMBOL))
        n->a->node_of_func[func] = naming->inlined_node[func];
}

/* Marks the funcs of the inlined calls that lead to `frame`. A copy of a function within itself
 * needs no node. `seen` holds the last symbol's name that each frame was walked for. */
static void use_frames(struct namer *n, const struct site *site, uint32_t *seen) {
    struct naming *naming = &n->a->state->naming;
    uint32_t name = naming->name[site->func.index];
    for (inline_id id = site->frame; id.index && seen[id.index] != name;) {
        const struct inline_frame *frame = profile_inline(n->p, id);
        if (naming->name[frame->func.index] != name)
            naming->use[frame->func.index] |= USED_INLINED;
        seen[id.index] = name;
        id = frame->parent;
    }
}

static void use_all_frames(struct namer *n, struct arena *scratch) {
    const struct analysis *a = n->a;
    const struct table *sites[] = {&a->sites, &a->calls};
    const struct table *places[] = {&n->p->contexts, &n->p->stack_self}; /* keys start with one */
    uint32_t *seen = arena_alloc(scratch, n->p->inlines.count, sizeof *seen);
    for (size_t i = 0; i < COUNT_OF(sites); i++)
        for (size_t row = 0; row < sites[i]->count; row++)
            use_frames(n, site_at(sites[i], row), seen);
    for (size_t i = 0; i < COUNT_OF(places); i++)
        for (size_t row = 0; row < places[i]->count; row++) {
            const struct place *at = table_key(places[i], row);
            if (at->frame.index)
                use_frames(n, &(struct site){.func = at->func, .frame = at->frame}, seen);
        }
}

void nodes_find_plain_funcs(struct analysis *a) {
    const struct profile *p = a->profile;
    func_id *plain = a->state->naming.plain = arena_alloc(&a->arena, p->funcs.count, sizeof *plain);
    struct table variants = table_make(sizeof(struct func), 1); /* the plain func, plus one */
    for (int pass = 0; pass < 2; pass++) {
        for (func_id id = {0}; id.index < p->funcs.count; id.index++) {
            struct func func = *profile_func(p, id);
            bool is_variant = func.depth || func.callers.index;
            func.depth = func.callers.index = 0;
            uint32_t row;
            plain[id.index] = id;
            if (pass == 0 && is_variant)
                table_intern(&variants, &func);
            if (pass == 0 || !variants.count || !table_find(&variants, &func, &row))
                continue;
            int64_t *first = table_values(&variants, row);
            *first = *first ? *first : id.index + 1;
            plain[id.index].index = (uint32_t)*first - 1;
        }
    }
    table_free(&variants);
}

void nodes_make(struct analysis *a) {
    struct naming *naming = &a->state->naming;
    struct arena scratch = {0};
    size_t count = a->profile->funcs.count;
    struct namer n = {.a = a,
                      .p = a->profile,
                      .by_file = table_make(sizeof(struct node_key), 0),
                      .by_name = table_make(sizeof(struct node_key), 2),
                      .entered_from = arena_alloc(&scratch, count, sizeof *n.entered_from)};
    strings_init(&n.names);
    naming->piece = arena_alloc(&a->arena, count, sizeof *naming->piece);
    naming->name = arena_alloc(&a->arena, count, sizeof *naming->name);
    naming->inlined_node = arena_alloc(&a->arena, count, sizeof *naming->inlined_node);
    a->node_of_func = arena_alloc(&a->arena, count, sizeof *a->node_of_func);
    for (uint32_t func = 0; func < count; func++) {
        a->node_of_func[func] = naming->inlined_node[func] = NO_NODE;
        split_name(&n, func);
    }
    match_objects(&n, &scratch);
    find_cold_entries(&n);
    make_holders(&n, &scratch);
    use_all_frames(&n, &scratch);
    for (uint32_t func = 0; func < count; func++)
        if (naming->use[func] & USED_INLINED)
            make_inlined(&n, func);
    strings_free(&n.names);
    table_free(&n.by_file);
    table_free(&n.by_name);
    arena_free(&scratch);
}

uint32_t analysis_node_at(const struct analysis *a, func_id func, inline_id frame) {
    if (!frame.index)
        return holder_of(a, func);
    uint32_t inlined = profile_inline(a->profile, frame)->func.index;
    if (a->state->naming.name[inlined] == a->state->naming.name[func.index])
        return holder_of(a, func);
    return a->state->naming.inlined_node[inlined];
}

bool analysis_is_continuation(const struct analysis *a, const struct site *call) {
    const uint8_t *piece = a->state->naming.piece;
    uint32_t holder = holder_of(a, call->func);
    if (holder != holder_of(a, call->callee))
        return false;
    return piece[call->callee.index] == PIECE_COLD ||
           (piece[call->callee.index] == PIECE_PART && piece[call->func.index] != PIECE_PART);
}

bool analysis_continues_inlined(const struct analysis *a, const struct site *call) {
    const struct naming *naming = &a->state->naming;
    return call->frame.index && naming->piece[call->callee.index] == PIECE_PART &&
           holder_of(a, call->func) != holder_of(a, call->callee) &&
           naming->name[profile_inline(a->profile, call->frame)->func.index] ==
               naming->name[call->callee.index];
}

size_t analysis_levels(const struct analysis *a, const struct site *site, struct level *levels) {
    struct level level = {.file = analysis_file(a, site->file), .line = site->line};
    size_t count = 0;
    for (inline_id id = site->frame; id.index && count < MAX_LEVELS - 1;) {
        const struct inline_frame *frame = profile_inline(a->profile, id);
        level.node = analysis_node_at(a, site->func, id);
        levels[count++] = level;
        level =
            (struct level){.file = analysis_file(a, frame->call_file), .line = frame->call_line};
        id = frame->parent;
    }
    level.node = holder_of(a, site->func);
    levels[count++] = level;
    return count;
}

int analysis_compare_nodes(const struct node *left, const struct node *right) {
    int order = strcmp(left->name, right->name);
    if (!order)
        order = strcmp(left->file, right->file);
    if (!order)
        order = strcmp(left->object, right->object);
    return order ? order : COMPARE(left->inlined, right->inlined);
}
