#include "analysis/owner.h"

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

enum verdict { UNDECIDED, UNKNOWN, THEIRS, MINE };

static enum verdict judge_file(const struct owner *o, str_id file) {
    if (o->files[file.index] == UNDECIDED) {
        const char *path = profile_text(o->profile, file);
        o->files[file.index] = !file_is_known(path)                    ? UNKNOWN
                               : owns_path(&o->ownership, path, false) ? MINE
                                                                       : THEIRS;
    }
    return o->files[file.index];
}

static bool owns_source(const struct owner *o, str_id file, object_id object) {
    enum verdict verdict = judge_file(o, file);
    return verdict != UNKNOWN &&
           owns_both(&o->ownership, verdict == MINE, o->objects[object.index]);
}

bool owner_has_line(const struct owner *o, func_id func, const struct level *level) {
    return owns_source(o, level->file, profile_func(o->profile, func)->object) &&
           !o->is_implicit[level->node];
}

bool owner_has_level(const struct owner *o, const struct analysis *a, func_id func,
                     const struct level *level) {
    return (level->node == host_of(a, func) && o->is_mine[level->node]) ||
           owner_has_line(o, func, level);
}

/* Code that the compiler and the linker put into every program, and libraries' templates. */
static const char *const library_names[] = {
    "std::*",         "core::*",
    "alloc::*",       "__gnu_cxx::*",
    "<core::*",       "<alloc::*",
    "<std::*",        "hashbrown::*",
    "<hashbrown::*",  "__rust*",
    "__rdl_*",        "(below main)*",
    "_start",         "_start_c",
    "_init",          "_fini",
    "frame_dummy",    "register_tm_clones",
    "__libc_csu_*",   "deregister_tm_clones",
    "__gmon_start__", "__do_global_?tors_aux",
    "*@plt",          "_dl_relocate_static_pie",
};

/* Without a source file, code is the user's in an object of theirs that has no sources at all. In
 * one that has, it came from a static library. */
static void judge_nodes(struct owner *o, const struct analysis *a) {
    const struct profile *p = a->profile;
    bool *has_my_source = xcalloc(p->objects.count, sizeof *has_my_source);
    for (size_t i = 0; i < a->nodes.count; i++) {
        const struct func *func = profile_func(p, a->nodes.items[i].func);
        o->is_mine[i] = owns_source(o, func->file, func->object);
        has_my_source[func->object.index] |= o->is_mine[i];
    }
    for (size_t host = 0; host < a->host_count; host++) {
        const struct node *node = &a->nodes.items[host];
        const struct func *func = profile_func(p, node->func);
        uint32_t object = func->object.index;
        if (judge_file(o, func->file) == UNKNOWN)
            o->is_mine[host] = o->objects[object] && !has_my_source[object] &&
                               !matches_any(library_names, COUNT_OF(library_names), node->name);
        /* A symbol has the file of its first instruction, which may be inlined from elsewhere. */
        else if (node->file != profile_text(p, analysis_file(a, func->file)))
            o->is_mine[host] = ownership_covers(&o->ownership, node->file, node->object);
        o->is_mine[host] |= o->ownership.also_nodes && o->ownership.also_nodes[host];
    }
    free(has_my_source);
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

static void rule_out_implicit(struct owner *o, const struct analysis *a,
                              const struct table *sites) {
    for (size_t row = 0; row < sites->count; row++) {
        struct level levels[MAX_LEVELS];
        for (size_t i = analysis_levels(a, site_at(sites, row), levels); i--;)
            o->is_implicit[levels[i].node] &=
                !levels[i].line || levels[i].line == a->nodes.items[levels[i].node].line;
    }
}

/* The members that a C++ compiler writes have all their code on the line of the class, where there
 * is nothing to change. The line that copies or destroys the object takes their cost. */
static void find_implicit(struct owner *o, const struct analysis *a) {
    bool has_any = false;
    for (size_t i = 0; i < a->nodes.count; i++)
        has_any |= o->is_implicit[i] =
            o->is_mine[i] && a->nodes.items[i].line && copies_or_destroys(a->nodes.items[i].name);
    if (!has_any)
        return;
    rule_out_implicit(o, a, &a->sites);
    rule_out_implicit(o, a, &a->calls);
    for (size_t i = 0; i < a->nodes.count; i++)
        o->is_mine[i] &= !o->is_implicit[i];
}

void owner_judge(struct owner *o, const struct analysis *whole, const struct ownership *ownership) {
    const struct profile *p = whole->profile;
    *o = (struct owner){.profile = p, .ownership = ownership ? *ownership : (struct ownership){0}};
    o->is_mine = arena_alloc(&o->arena, whole->nodes.count, sizeof *o->is_mine);
    o->is_implicit = arena_alloc(&o->arena, whole->nodes.count, sizeof *o->is_implicit);
    o->files = arena_alloc(&o->arena, p->strings.texts.count, sizeof *o->files);
    o->objects = arena_alloc(&o->arena, p->objects.count, sizeof *o->objects);
    for (object_id id = {0}; id.index < p->objects.count; id.index++)
        o->objects[id.index] =
            owns_path(&o->ownership, profile_text(p, profile_object(p, id)->path), true);
    judge_nodes(o, whole);
    if (!o->ownership.keeps_implicit)
        find_implicit(o, whole);
}

void owner_free(struct owner *o) {
    arena_free(&o->arena);
}
